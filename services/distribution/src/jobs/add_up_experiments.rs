//! Adds up both sides of an offer that has a control group.

use std::time::Instant;

use chrono::{DateTime, TimeDelta, Utc};
use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::offers::experiments;
use store::reporting::uplift;

/// After a large one, it rests so many times as long as that took.
const REST: i32 = 30;
/// A turn may have been long only because the database stalled. A rest that ends later was set by a clock that ran ahead.
const LONGEST_REST: TimeDelta = TimeDelta::seconds(60);

pub struct AddUpExperiments;

#[async_trait::async_trait]
impl Job for AddUpExperiments {
    fn rules(&self) -> Rules {
        Rules { needs_trusted_clock: false, ..Rules::of(experiments::JOB) }
    }

    /// It is run again while the figures keep changing, and its cursor has them, with the end of its rest.
    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let before: Option<(String, DateTime<Utc>)> = run.cursor()?;
        if let Some((_, rested_at)) = &before
            && (TimeDelta::zero()..=LONGEST_REST).contains(&(*rested_at - run.db.now()))
        {
            return run.leave(Next::At(*rested_at)).await;
        }
        let began = Instant::now();
        let sides = &uplift::add_up(&run.db, run.subject()).await?;
        let rest = LONGEST_REST.min(TimeDelta::from_std(began.elapsed())? * REST);
        let (figures, rested_at) = (serde_json::to_string(sides)?, run.db.now() + rest);
        let next = if before.is_some_and(|(before, _)| before == figures) { Next::Done } else { Next::At(rested_at) };
        run.set_cursor(&(figures, rested_at))?;
        run.write(|txn: Txn| async move { uplift::save(&txn, run.subject(), sides).await.map(|()| next) }).await
    }
}
