//! Template lookups, against nginx, constant bytes and the textbook cache.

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
    let to_nginx = rates::one_hot_template(run.rounds.brief(), &setup, &servers, &mut report).await?;
    run.draw("lookups.svg", "Lookups of one template on one core, as a multiple of nginx", &to_nginx)?;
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
