//! Keeps the in-process levels of many processes in step.

mod link;
mod listener;
mod notice;

pub(crate) use self::{
    link::{Link, UNPROVEN_FRESHNESS},
    listener::Listener,
    notice::{Effect, Notice},
};
