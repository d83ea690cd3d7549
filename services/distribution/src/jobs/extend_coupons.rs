//! Lets a large campaign's unused coupons follow its end.

use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::offers::coupons::extensions;

pub struct ExtendCoupons;

#[async_trait::async_trait]
impl Job for ExtendCoupons {
    fn rules(&self) -> Rules {
        Rules { needs_trusted_clock: false, ..Rules::of(extensions::JOB) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        run.write(|txn: Txn| async move { extensions::advance(&txn, run.subject()).await.map(Next::again_if) }).await
    }
}
