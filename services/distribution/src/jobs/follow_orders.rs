//! Works out what each order, refund and amendment means for the automations.

use chrono::TimeDelta;
use domain::events::event_log::EventCursor;
use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::automations::following;

/// Letting orders gather makes each step worth its statements.
const PAUSE: TimeDelta = TimeDelta::milliseconds(500);

pub struct FollowOrders;

#[async_trait::async_trait]
impl Job for FollowOrders {
    fn rules(&self) -> Rules {
        let (every, after_events) = (Some(TimeDelta::minutes(10)), Some((PAUSE, following::EVENTS)));
        Rules { every, after_events, needs_trusted_clock: false, ..Rules::of(following::JOB) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let from: Option<EventCursor> = run.cursor()?;
        run.write(|txn: Txn| async move {
            let (next, has_more) = following::advance(&txn, from).await?;
            run.set_cursor(&next)?;
            Ok(Next::again_if(has_more))
        })
        .await
    }
}
