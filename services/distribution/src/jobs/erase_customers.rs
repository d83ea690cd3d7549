//! Erases the customers who have asked for it. All who are waiting share one pass through the files, the log and the records.

use chrono::TimeDelta;
use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::customers::erasure;

pub struct EraseCustomers;

#[async_trait::async_trait]
impl Job for EraseCustomers {
    fn rules(&self) -> Rules {
        Rules { needs_trusted_clock: false, every: Some(TimeDelta::days(1)), ..Rules::of(erasure::JOB) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let (db, waiting) = (&run.db, erasure::unfinished(&run.db).await?);
        if waiting.is_empty() {
            return run.leave(Next::Done).await;
        }
        // Files come first, since they turn into coupons. Coupons and orders come before what is written about them.
        erasure::rewrite_files(db, &waiting).await?;
        let (mut taken, mut failure) = (Vec::new(), None);
        for erasure in waiting {
            let customer = &erasure;
            match db.write(|txn: Txn| async move { customer.take_coupons_and_orders(&txn).await }).await {
                Ok(()) => taken.push(erasure),
                // It holds up none of the others.
                Err(error) => failure = Some(error),
            }
        }
        if !taken.is_empty() {
            erasure::rewrite_records(db, &taken).await?;
        }
        for erasure in &taken {
            db.write(|txn: Txn| async move { erasure.finish(&txn).await }).await?;
        }
        match failure {
            Some(error) => Err(error.into()),
            None => run.leave(Next::Again).await,
        }
    }
}
