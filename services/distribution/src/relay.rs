//! Moves events from the outbox to the log, and enqueues the jobs that follow them.
//!
//! It is no job itself, since every change would then have to lock that job's one row until it had committed.

use std::time::Duration;

use jobs::EventFollowers;
use service_kit::Host;
use service_kit::repeat::{Backlog, Pace};
use store::events::event_log;
use store::events::webhooks::rounds;
use store::platform::outbox;
use store::platform::outbox::relay;
use store::{Database, Txn};

use crate::batches::{MAX_ROWS, first_batch};

/// Letting events gather keeps the relay from adding a commit to every one of the writers'.
const PAUSE: Duration = Duration::from_millis(100);
/// How soon an event is noticed whose writer died just after its commit.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Clone)]
struct Relay {
    db: Database,
    followers: EventFollowers,
    has_kafka: bool,
}

pub fn start(host: &mut Host, db: &Database, followers: EventFollowers, has_kafka: bool) {
    let pace = Pace::when_woken(db, outbox::WRITTEN, PAUSE, LONGEST_PAUSE);
    host.repeat("relay_events", pace, Relay { db: db.clone(), followers, has_kafka }, Relay::pass);
}

impl Relay {
    async fn pass(self) -> store::Result<Backlog> {
        let (ids, batch_is_full) = first_batch(relay::available(&self.db, MAX_ROWS).await?);
        if !ids.is_empty() {
            for id in self.db.write(|txn| self.append(txn, &ids)).await? {
                tracing::error!(row = id.0, "an outbox row cannot be read, and is set aside");
            }
        }
        Ok(Backlog::remains_if(batch_is_full))
    }

    /// Gives the rows that cannot be read.
    async fn append(&self, txn: Txn, ids: &[relay::MessageId]) -> store::Result<Vec<relay::MessageId>> {
        let appended = event_log::append(&txn, ids, self.has_kafka).await?;
        if !appended.names.is_empty() {
            self.followers.enqueue_for(&txn, &appended.names).await?;
            rounds::enqueue_hearers(&txn, appended.shop_ids).await?;
        }
        Ok(appended.unreadable)
    }
}
