//! Works out what each order, refund and amendment means for the automations and the control groups.

use chrono::TimeDelta;
use domain::events::event_log::EventCursor;
use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::automations::following;
use store::reporting::uplift;

/// Letting orders gather makes each step worth its statements.
const PAUSE: TimeDelta = TimeDelta::milliseconds(500);

pub struct FollowOrders;

#[async_trait::async_trait]
impl Job for FollowOrders {
    fn rules(&self) -> Rules {
        // After events of any name, since the log is not cleared past its mark.
        let (every, after_events) = (Some(TimeDelta::minutes(10)), Some((PAUSE, &[""][..])));
        Rules { every, after_events, needs_trusted_clock: false, ..Rules::of(following::JOB) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        if following::should_stand_back(&run.db).await? {
            return run.leave(Next::At(run.db.now() + PAUSE)).await;
        }
        let from: Option<EventCursor> = run.cursor()?;
        run.write(|txn: Txn| async move {
            let has_experiments = uplift::has_any(&txn).await?;
            let following::Followed { next, has_more, order_ids } =
                following::advance(&txn, from, has_experiments).await?;
            if has_experiments {
                uplift::follow(&txn, &order_ids).await?;
            }
            run.set_cursor(&next)?;
            Ok(Next::again_if(has_more))
        })
        .await
    }
}
