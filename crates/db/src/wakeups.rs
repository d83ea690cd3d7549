//! Tells background work that there is something to do, so that it need not keep asking.
//!
//! A wake-up is only a hint. It is sent after the commit, since PostgreSQL lets one transaction at a time commit with a
//! `NOTIFY`, and so a process that dies can lose one. Whoever listens must also look now and then.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use crate::clock::Clock;

/// The clock may jump, so a wait for a time of day looks at it this often.
const CLOCK_PAUSE: Duration = Duration::from_millis(250);

/// A kind of work that may be waiting. Its name is one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Topic(pub &'static str);

impl Topic {
    /// The database wakes it, in this process alone, when PostgreSQL has said that it is read-only.
    pub const WRITE_REFUSED: Self = Self("write_refused");
}

#[derive(Default)]
pub(crate) struct Wakeups {
    listeners: Mutex<HashMap<&'static str, watch::Sender<()>>>,
    unsent: Mutex<BTreeSet<&'static str>>,
    has_unsent: Notify,
}

impl Wakeups {
    pub fn listen(&self, topic: Topic, clock: Clock) -> Listener {
        Listener { wakeups: self.listeners.lock().entry(topic.0).or_default().subscribe(), clock }
    }

    pub fn wake_everywhere(&self, topic: Topic) {
        self.wake_here(|name| name == topic.0);
        if self.unsent.lock().insert(topic.0) {
            self.has_unsent.notify_one();
        }
    }

    pub fn wake_here(&self, is_meant: impl Fn(&str) -> bool) {
        for (_, listeners) in self.listeners.lock().iter().filter(|(name, _)| is_meant(name)) {
            listeners.send_replace(());
        }
    }

    /// Waits for topics that the other processes have yet to be told of.
    pub async fn take_unsent(&self) -> BTreeSet<&'static str> {
        self.has_unsent.notified().await;
        std::mem::take(&mut self.unsent.lock())
    }
}

pub struct Listener {
    wakeups: watch::Receiver<()>,
    clock: Clock,
}

impl Listener {
    /// Returns when the topic has been woken since the last return, when the clock reaches `due_at`, or after `longest`.
    pub async fn wait(&mut self, due_at: Option<DateTime<Utc>>, longest: Duration) {
        let Self { wakeups, clock } = self;
        let until_due = async {
            let Some(due_at) = due_at else { return std::future::pending().await };
            while let Ok(left) = (due_at - clock.now()).to_std() {
                sleep(left.min(CLOCK_PAUSE)).await;
            }
        };
        tokio::select! {
            _ = timeout(longest, wakeups.changed()) => {}
            () = until_due => {}
        }
        wakeups.mark_unchanged();
    }
}
