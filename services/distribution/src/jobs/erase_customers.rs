//! Erases a customer who has asked for it.

use jobs::{Committed, Job, Next, Rules, Run};
use serde::{Deserialize, Serialize};
use store::Txn;
use store::customers::erasure;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Done {
    CouponsAndOrders,
}

pub struct EraseCustomers;

#[async_trait::async_trait]
impl Job for EraseCustomers {
    fn rules(&self) -> Rules {
        Rules { needs_trusted_clock: false, ..Rules::of(erasure::JOB) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let Some(erasure) = &erasure::find_unfinished(&run.db, run.subject()).await? else {
            return run.leave(Next::Done).await;
        };
        // Files come first, since they turn into coupons. Coupons and orders come before what is written about them.
        match run.cursor()? {
            None => {
                erasure.rewrite_files().await?;
                run.set_cursor(&Done::CouponsAndOrders)?;
                run.write(|txn: Txn| async move { erasure.take_coupons_and_orders(&txn).await.map(|()| Next::Again) })
                    .await
            }
            Some(Done::CouponsAndOrders) => {
                erasure.rewrite_records().await?;
                run.write(|txn: Txn| async move { erasure.finish(&txn).await.map(|()| Next::Done) }).await
            }
        }
    }
}
