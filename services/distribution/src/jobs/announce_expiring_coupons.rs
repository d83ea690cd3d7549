//! Announces that unused coupons are about to expire.

use chrono::TimeDelta;
use jobs::{Committed, Job, Kind, Next, Rules, Run};
use store::Txn;
use store::offers::coupons::reminders;

pub struct AnnounceExpiringCoupons;

#[async_trait::async_trait]
impl Job for AnnounceExpiringCoupons {
    fn rules(&self) -> Rules {
        // These are the events after which a coupon may have a new reminder, so issuing pays nothing for the job.
        let after_events = Some((TimeDelta::seconds(1), ["coupon.", "redemption."].as_slice()));
        Rules { every: Some(TimeDelta::minutes(10)), after_events, ..Rules::of(Kind("announce_expiring_coupons")) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let due_at = reminders::next_due_at(&run.db).await?;
        if due_at.is_none_or(|due_at| due_at > run.db.now()) {
            return run.leave(Next::at_or_done(due_at)).await;
        }
        let announce = |txn: Txn| async move {
            Ok(if reminders::announce_due(&txn).await? { Next::Again } else { Next::At(txn.now()) })
        };
        run.write(announce).await
    }
}
