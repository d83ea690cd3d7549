//! Adds the ledger up into results.

use chrono::TimeDelta;
use jobs::{Committed, Job, Next, Rules, Run};
use store::reporting::results::roll_up;
use store::reporting::results::roll_up::Step;

const PAUSE: TimeDelta = TimeDelta::seconds(2);

pub struct AddUpResults;

#[async_trait::async_trait]
impl Job for AddUpResults {
    fn rules(&self) -> Rules {
        Rules {
            every: Some(TimeDelta::minutes(10)),
            after_events: Some((PAUSE, &["redemption.", "refund.", "amendment."])),
            ..Rules::of(roll_up::JOB)
        }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let next = match roll_up::add_batch(&run.db).await? {
            Some(Step::Finished) => Next::Done,
            Some(Step::MoreToAdd) => Next::Again,
            Some(Step::TakenByAnother) | None => Next::At(run.db.now() + PAUSE),
        };
        run.leave(next).await
    }
}
