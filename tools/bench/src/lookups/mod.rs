//! Template lookups, against constant bytes and against the textbook cache.

mod capacity;
mod cold_key;
mod ids;
mod rates;
mod setup;

use setup::Setup;

use crate::Run;
use crate::machine::Pinned;
use crate::report::Report;

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Lookups");
    run.machine_lock.share("Seeding templates")?;
    let setup = Setup::prepare(if run.skip_large { rates::ZIPF_TEMPLATES } else { capacity::TEMPLATES }).await?;

    run.machine_lock.run_alone("Timing lookups")?;
    let servers = setup.start_servers().await?;
    let pinned = Pinned::to_load_core()?;
    rates::one_hot_template(run.rounds.brief(), &setup, &servers, &mut report).await?;
    // While Redis holds little else, so that whatever it gains is the unknown ids' doing.
    rates::unknown_ids(run.rounds.brief(), &setup, &servers, &mut report).await?;
    rates::zipf(run.rounds.brief(), &setup, &servers, &mut report).await?;
    cold_key::measure(run.rounds, &setup, &servers, &mut report).await?;
    drop((pinned, servers));

    if !run.skip_large {
        run.machine_lock.share("Reading a million templates")?;
        capacity::measure(&setup, &mut report).await?;
    }
    Ok(report)
}
