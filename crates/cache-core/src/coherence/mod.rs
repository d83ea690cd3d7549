//! Keeps the in-process levels of many processes in step.

mod listener;
mod notice;
mod proof;

pub(crate) use self::listener::Listener;
pub(crate) use self::notice::{Effect, Notice};
pub(crate) use self::proof::{SubscriptionProof, UNPROVEN_FRESHNESS};
