//! Sends events to webhooks, at least once each, in the Standard Webhooks format.

mod addresses;
mod round;
mod sender;
mod signing;

use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
pub use sender::Sender;
use service_kit::Host;
use service_kit::host::Backlog;
pub use signing::{is_secret, new_secret, signed};
use store::webhooks::rounds;
use store::{Database, Txn};
use tokio::sync::Semaphore;

const POLL_PAUSE: Duration = Duration::from_millis(100);
/// How many webhooks one process serves at a time.
const ROUNDS_AT_ONCE: usize = 64;

#[derive(Clone)]
struct Worker {
    db: Database,
    sender: Sender,
    /// How long a failure may last.
    patience: TimeDelta,
    rounds: Arc<Semaphore>,
}

pub fn start_delivering(host: &mut Host, db: &Database) -> anyhow::Result<()> {
    let settings = host.settings();
    let (sender, patience) = (
        Sender::new(&settings.webhooks, db.clock().clone())?,
        TimeDelta::seconds(settings.webhooks.retry_seconds.get().into()),
    );
    let worker = Worker { db: db.clone(), sender, patience, rounds: Arc::new(Semaphore::new(ROUNDS_AT_ONCE)) };
    host.repeat("deliver_webhooks", POLL_PAUSE, worker, Worker::start_due_rounds);
    Ok(())
}

impl Worker {
    async fn start_due_rounds(self) -> store::Result<Backlog> {
        for id in rounds::due_ids(&self.db, self.rounds.available_permits() as u64).await? {
            let Ok(permit) = self.rounds.clone().try_acquire_owned() else { break };
            let Some(webhook) = self.db.write(|txn: Txn| async move { rounds::take(&txn, id).await }).await? else {
                continue;
            };
            let worker = self.clone();
            // If a round is cut short, what it has not recorded is sent again once its lease has passed.
            tokio::spawn(async move {
                if let Err(error) = round::Round::new(worker, webhook).run().await {
                    tracing::warn!(webhook = %id, %error, "a round of deliveries failed");
                }
                drop(permit);
            });
        }
        Ok(Backlog::remains_if(false))
    }
}
