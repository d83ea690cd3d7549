//! Sends a webhook its new events, and those that are due to be tried again.

use chrono::TimeDelta;
use jobs::{Committed, Job, Next, Rules, Run};
use service_kit::Settings;
use store::{Error, ShopScope};
use tokio::sync::Semaphore;
use webhooks::{Round, Sender};

/// A receiver that hangs keeps its round for the 15 seconds of a delivery, so there is room for many such.
const ROUNDS_AT_ONCE: usize = 512;

pub struct DeliverWebhooks {
    sender: Sender,
    patience: TimeDelta,
    /// It only counts, so that a long round can tell whether others may be waiting.
    rounds: Semaphore,
}

#[async_trait::async_trait]
impl Job for DeliverWebhooks {
    fn rules(&self) -> Rules {
        Rules { at_once: ROUNDS_AT_ONCE, needs_trusted_clock: false, ..Rules::of(store::events::webhooks::JOB) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let _counted = self.rounds.try_acquire();
        let webhook = match store::events::webhooks::find(&run.db, ShopScope::Everything, run.subject()).await {
            Err(Error::NotFound(_)) => return run.leave(Next::Done).await,
            found => found?,
        };
        let round = Round::new(&run.db, &self.sender, self.patience, webhook);
        run.leave(Next::at_or_done(round.run(|| self.rounds.available_permits() == 0).await?)).await
    }
}

impl DeliverWebhooks {
    pub fn new(Settings { webhooks, clock, .. }: &Settings) -> anyhow::Result<Self> {
        Ok(Self {
            sender: Sender::new(webhooks, clock.clone())?,
            patience: TimeDelta::seconds(webhooks.retry_seconds.get().into()),
            rounds: Semaphore::new(ROUNDS_AT_ONCE),
        })
    }
}
