//! Revokes a leaked code's unused coupons.

use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::offers::codes::revocations;

pub struct RevokeCouponsOfCodes;

#[async_trait::async_trait]
impl Job for RevokeCouponsOfCodes {
    fn rules(&self) -> Rules {
        Rules { needs_trusted_clock: false, ..Rules::of(revocations::JOB) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        run.write(|txn: Txn| async move { revocations::advance(&txn, run.subject()).await.map(Next::again_if) }).await
    }
}
