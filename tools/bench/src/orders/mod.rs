//! Orders, each a hold and then its confirmation.

mod automations;
pub mod batch;
mod control_groups;
mod lock_waits;
pub mod many_offers;
pub mod round_trips;
mod speed;
mod variants;

use anyhow::ensure;
use batch::Kind;
use clap::ValueEnum;
use sea_orm::{ConnectionTrait, DbBackend, Statement};
use testkit::app::Tier;

use crate::installation::Installation;
use crate::report::Report;
use crate::{Run, chosen_or_all};

const CONNECTIONS: usize = 64;

#[derive(clap::Args)]
#[command(next_help_heading = "Orders")]
pub struct Options {
    /// Only these tiers
    #[arg(long = "tier", value_name = "TIER", value_delimiter = ',')]
    tiers: Vec<TierName>,
    /// Only these kinds of order
    #[arg(long = "kind", value_name = "KIND", value_delimiter = ',')]
    kinds: Vec<Kind>,
    /// Only these measures; the embedded tier has just rate, latency, many-offers and variants
    #[arg(long = "measure", value_name = "MEASURE", value_delimiter = ',')]
    measures: Vec<Measure>,
}

#[derive(Clone, Copy, ValueEnum)]
enum TierName {
    Cluster,
    Embedded,
}

#[derive(Clone, Copy, ValueEnum)]
enum Measure {
    StoredBytes,
    Rate,
    Latency,
    RoundTrips,
    LockWaits,
    ManyOffers,
    Variants,
    Automations,
    ControlGroups,
}

pub async fn measure(run: &Run, options: &Options) -> anyhow::Result<Report> {
    let mut report = Report::new("Orders");
    for tier in chosen_or_all(&options.tiers) {
        let tier = match tier {
            TierName::Cluster => Tier::Cluster,
            TierName::Embedded => Tier::Embedded,
        };
        run.machine_lock.run_alone(&format!("Timing orders: {tier:?}"))?;
        let installation = Installation::start_with_dead_webhook(tier).await?;
        if tier == Tier::Cluster {
            require_durable_commits(&installation).await?;
        }
        let name = format!("{tier:?}").to_lowercase();
        for measure in chosen_or_all(&options.measures) {
            let (installation, report) = (&installation, &mut report);
            match (measure, tier) {
                (Measure::StoredBytes, Tier::Cluster) => many_offers::stored_bytes(installation, report).await?,
                (Measure::ManyOffers, _) => many_offers::measure(run.rounds, installation, &name, report).await?,
                (Measure::Automations, Tier::Cluster) => automations::measure(run.rounds, installation, report).await?,
                (Measure::ControlGroups, Tier::Cluster) => {
                    control_groups::measure(run.rounds, installation, report).await?
                }
                (Measure::Variants, _) => variants::measure(run.rounds, installation, &name, report).await?,
                _ => {}
            }
            for &kind in chosen_or_all(&options.kinds) {
                match (measure, tier) {
                    (Measure::Rate, _) => speed::rate(run.rounds, installation, kind, report).await?,
                    _ if kind == Kind::Automatic => {}
                    (Measure::Latency, _) => speed::latency(run.rounds, installation, kind, report).await?,
                    (Measure::RoundTrips, Tier::Cluster) => round_trips::measure(installation, kind, report).await?,
                    (Measure::LockWaits, Tier::Cluster) => lock_waits::measure(installation, kind, report).await?,
                    _ => {}
                }
            }
        }
        installation.app.verify().await;
    }
    Ok(report)
}

/// The server may be the caller's own, and set up for quick tests.
async fn require_durable_commits(installation: &Installation) -> anyhow::Result<()> {
    const DURABLE: &str =
        "SELECT 1 WHERE current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off'";
    let durable = installation.sql.query_one_raw(Statement::from_string(DbBackend::Postgres, DURABLE)).await?;
    ensure!(durable.is_some(), "PostgreSQL must have fsync and synchronous_commit on");
    Ok(())
}
