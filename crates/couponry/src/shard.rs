//! `couponry shard`: spreads the large tables over the workers of a Citus coordinator.

use std::fmt::Write;
use std::process::ExitCode;

use anyhow::Context;
use service_kit::Settings;
use store::placement::ON_THE_COORDINATOR;
use store::upkeep::shards::conversion::Conversion;

#[derive(clap::Args)]
pub struct Shard {
    /// Do it; without this, the command only says what it would do
    #[arg(long)]
    yes: bool,
    /// How many shards each table gets, which is the most workers that can ever share it
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..=4096))]
    shards: u16,
}

impl Shard {
    pub async fn run(self, settings: &Settings) -> anyhow::Result<ExitCode> {
        let config = settings.store_config();
        let conversion = Conversion::plan(&config, self.shards).await?;
        if conversion.is_finished() {
            let (shards, workers) = (conversion.shards, conversion.workers.join(", "));
            crate::print(&format!("The database is sharded already, with {shards} shards a table on {workers}.\n"))?;
            return Ok(ExitCode::SUCCESS);
        }
        crate::print(&explain(&conversion)?)?;
        if !conversion.obstacles.is_empty() {
            return Ok(ExitCode::FAILURE);
        } else if !self.yes {
            crate::print("\nNothing has changed. Stop Couponry, take a backup, and run this again with --yes.\n")?;
            return Ok(ExitCode::SUCCESS);
        }
        // A reader that has gone is no reason to stop.
        let outcome = conversion.carry_out(|table| drop(crate::print(&format!("Spread {table}.\n")))).await;
        outcome.context("nothing is lost, and this command goes on from here once the cause is put right")?;
        crate::print("The database is sharded. Couponry can be started again.\n")?;
        crate::verify::verify(&config).await
    }
}

fn explain(conversion: &Conversion) -> Result<String, std::fmt::Error> {
    let Conversion { left, unknown_tables, workers, shards, obstacles, .. } = conversion;
    let workers = if workers.is_empty() { "the workers".to_owned() } else { workers.join(", ") };
    let mut text = format!("Each of these tables will be cut into {shards} shards, and moved to {workers}:\n");
    for placed in left {
        writeln!(text, "  {:<22}by {}", placed.table, placed.column)?;
    }
    text += "Their unique keys gain that column, and their foreign keys to the tables below are dropped. \
             This cannot be undone.\n\nThese tables stay on the coordinator.\n";
    for (bound, tables) in ON_THE_COORDINATOR {
        writeln!(text, "  {bound}: {}.", tables.join(", "))?;
    }
    if !unknown_tables.is_empty() {
        writeln!(text, "  They are unknown to this version: {}.", unknown_tables.join(", "))?;
    }
    if !obstacles.is_empty() {
        writeln!(
            text,
            "\nNothing has changed, because of what must be put right first:\n  {}",
            obstacles.join("\n  ")
        )?;
    }
    Ok(text)
}
