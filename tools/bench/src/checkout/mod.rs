//! Quotes on the cluster tier.

mod quotes;

use testkit::app::Tier;

use crate::Run;
use crate::installation::Installation;
use crate::report::Report;

const CONNECTIONS: usize = 32;

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Checkout");
    run.machine_lock.run_alone("Timing checkout")?;
    let installation = Installation::start(Tier::Cluster, &[]).await?;
    quotes::measure(run.rounds.brief(), &installation, &mut report).await?;
    installation.app.verify().await;
    Ok(report)
}
