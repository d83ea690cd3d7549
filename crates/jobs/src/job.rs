//! What a kind of job must say and do.

use chrono::TimeDelta;
use store::platform::jobs::Kind;

use crate::run::{Committed, Run};

#[async_trait::async_trait]
pub trait Job: Send + Sync + 'static {
    fn rules(&self) -> Rules;

    /// Does a short piece of the work. It may be called early or needlessly, and abandoned at any await.
    async fn step(&self, run: &Run) -> anyhow::Result<Committed>;
}

#[derive(Clone, Copy)]
pub struct Rules {
    pub kind: Kind,
    /// How many of them one process runs at a time.
    pub at_once: usize,
    /// Whether it waits while this process's clock is far ahead of the database's. That is needed if it could then do what
    /// cannot be undone, such as deleting or announcing too early.
    pub needs_trusted_clock: bool,
    /// For a job of the whole installation: it runs when a runner starts, and this long after each time that it is done.
    pub every: Option<TimeDelta>,
    /// For a job of the whole installation: it runs this long after an event whose name has one of these beginnings.
    pub after_events: Option<(TimeDelta, &'static [&'static str])>,
}

impl Rules {
    pub const fn of(kind: Kind) -> Self {
        Self { kind, at_once: 1, needs_trusted_clock: true, every: None, after_events: None }
    }
}
