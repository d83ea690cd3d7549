//! Sends Kafka the entries of the log that it has yet to get.

use chrono::TimeDelta;
use events::Kafka;
use jobs::{Committed, Job, Kind, Next, Rules, Run};
use store::Txn;
use store::events::event_log::kafka as position;

use crate::batches::{MAX_ROWS, first_batch};

pub struct SendEventsToKafka(pub Kafka);

#[async_trait::async_trait]
impl Job for SendEventsToKafka {
    fn rules(&self) -> Rules {
        let (every, after_events) = (Some(TimeDelta::minutes(10)), Some((TimeDelta::zero(), [""].as_slice())));
        Rules { needs_trusted_clock: false, every, after_events, ..Rules::of(Kind("send_events_to_kafka")) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let (ids, batch_is_full) = first_batch(position::unsent(&run.db, MAX_ROWS).await?);
        let Some((&first, &last)) = ids.first().zip(ids.last()) else { return run.leave(Next::Done).await };
        self.0.send_events(&position::read(&run.db, first, last).await?).await?;
        run.write(
            |txn: Txn| async move { position::mark_sent(&txn, last).await.map(|()| Next::again_if(batch_is_full)) },
        )
        .await
    }
}
