//! Template lookups, against constant bytes and against the textbook cache.

mod capacity;
mod cold_key;
mod ids;
mod rates;
mod stage;

use stage::Stage;

use crate::Run;
use crate::machine::Pinned;
use crate::report::Report;

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Lookups");
    run.turns.share("Seeding templates")?;
    let stage = Stage::set(if run.skip_large { rates::ZIPF_TEMPLATES } else { capacity::TEMPLATES }).await?;

    run.turns.run_alone("Timing lookups")?;
    let servers = stage.start_servers().await?;
    let pinned = Pinned::to_load_core()?;
    rates::one_hot_template(run.rounds.brief(), &stage, &servers, &mut report).await?;
    // While Redis holds little else, so that whatever it gains is the unknown ids' doing.
    rates::unknown_ids(run.rounds.brief(), &stage, &servers, &mut report).await?;
    rates::zipf(run.rounds.brief(), &stage, &servers, &mut report).await?;
    cold_key::measure(run.rounds, &stage, &servers, &mut report).await?;
    drop((pinned, servers));

    if !run.skip_large {
        run.turns.share("Reading a million templates")?;
        capacity::measure(&stage, &mut report).await?;
    }
    Ok(report)
}
