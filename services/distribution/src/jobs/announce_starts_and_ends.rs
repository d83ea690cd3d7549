//! Announces that the clock has passed a template's start or end.

use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::offers::templates::alarms;

pub struct AnnounceStartsAndEnds;

#[async_trait::async_trait]
impl Job for AnnounceStartsAndEnds {
    fn rules(&self) -> Rules {
        Rules { at_once: 2, ..Rules::of(alarms::JOB) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let announce = |txn: Txn| async move {
            alarms::announce_due(&txn, run.subject()).await?;
            alarms::next_due_at(&txn, run.subject()).await.map(Next::at_or_done)
        };
        run.write(announce).await
    }
}
