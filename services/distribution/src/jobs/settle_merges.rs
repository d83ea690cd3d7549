//! Merges each guest a second time, shortly after the first, for what was being written under their id meanwhile.

use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::customers::merging;

pub struct SettleMerges;

#[async_trait::async_trait]
impl Job for SettleMerges {
    fn rules(&self) -> Rules {
        Rules::of(merging::JOB)
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        run.write(|txn: Txn| async move { merging::settle_next(&txn).await.map(Next::at_or_done) }).await
    }
}
