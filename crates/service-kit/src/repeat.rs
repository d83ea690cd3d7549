//! Loops that look after one process, such as its caches and its metrics. Work that the installation owes is a job.

use std::fmt::Display;
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::FutureExt;
use store::{Database, Listener, Topic};
use tokio::time::sleep;

use crate::host::Host;
use crate::outage::Outage;

const SHORTEST_PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// So that a loop which runs seldom does not leave its work undone until its next turn.
const LONGEST_PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

/// What a pass has left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backlog {
    Cleared,
    /// The next pass follows at once.
    Remains,
    /// For a loop that waits to be woken: after its pause, it waits no longer than until then.
    DueAt(DateTime<Utc>),
}

impl Backlog {
    /// Another pass follows after the pause.
    pub const SOON: Self = Self::DueAt(DateTime::UNIX_EPOCH);

    pub fn remains_if(more: bool) -> Self {
        if more { Self::Remains } else { Self::Cleared }
    }
}

/// What lies between two passes. A `Duration` is a plain pause.
pub struct Pace {
    pause: Duration,
    wakeup: Option<(Database, Listener, Duration)>,
}

impl From<Duration> for Pace {
    fn from(pause: Duration) -> Self {
        Self { pause, wakeup: None }
    }
}

impl Pace {
    /// After the pause, it waits until the topic is woken, but no longer than `longest` in all.
    pub fn when_woken(db: &Database, topic: Topic, pause: Duration, longest: Duration) -> Self {
        Self { pause, wakeup: Some((db.clone(), db.listen(topic), longest.saturating_sub(pause))) }
    }

    async fn wait(&mut self, due_at: Option<DateTime<Utc>>) {
        sleep(self.pause).await;
        if let Some((_, listener, longest)) = self.wakeup.as_mut().filter(|(db, ..)| !db.misses_wakeups()) {
            listener.wait(due_at, *longest).await;
        }
    }
}

impl Host {
    /// Runs a pass now, and again after each wait. A pass must be safe to abandon at any await.
    pub fn repeat<State, Pass, Error>(
        &mut self,
        name: &'static str,
        pace: impl Into<Pace>,
        state: State,
        pass: impl Fn(State) -> Pass + Send + 'static,
    ) where
        State: Clone + Send + 'static,
        Pass: Future<Output = Result<Backlog, Error>> + Send,
        Error: Display + Send,
    {
        let (mut pace, mut outage) = (pace.into(), Outage::of(name));
        let passes = async move {
            loop {
                let outcome = pass(state.clone()).await;
                outage.note(&outcome);
                match outcome {
                    Ok(Backlog::Remains) => {}
                    Ok(Backlog::Cleared) => pace.wait(None).await,
                    Ok(Backlog::DueAt(time)) => pace.wait(Some(time)).await,
                    Err(_) => sleep(pace.pause.clamp(SHORTEST_PAUSE_AFTER_FAILURE, LONGEST_PAUSE_AFTER_FAILURE)).await,
                }
            }
        };
        self.spawn(self.stopping().run_until_cancelled_owned(passes).map(drop));
    }
}
