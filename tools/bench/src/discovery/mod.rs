//! Nearby against Redis's `GEOSEARCH`, and feeds, views and likes against the engine's nearest work.

mod engagement;
mod nearby;

use crate::Run;
use crate::report::Report;

const CONNECTIONS: usize = 64;

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Discovery");
    run.machine_lock.run_alone("Timing discovery")?;
    engagement::measure(run.rounds, &mut report).await?;
    if !run.skip_large {
        nearby::measure(run.rounds, &mut report).await?;
    }
    Ok(report)
}
