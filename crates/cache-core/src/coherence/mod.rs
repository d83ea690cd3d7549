//! Keeps the in-process levels of many processes in step.

mod listener;
mod notice;
mod proof;

pub(crate) use self::{
    listener::Listener,
    notice::{Effect, Notice},
    proof::{SubscriptionProof, UNPROVEN_FRESHNESS},
};
