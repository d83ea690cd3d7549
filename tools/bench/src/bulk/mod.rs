//! Bulk work, from its request to its last row, beside one bare `INSERT … SELECT` of the same rows.

mod codes;
mod files;
mod imports;

use std::time::{Duration, Instant};

pub use files::{memory_for_a_million_rows, report_memory};
use sea_orm::ConnectionTrait;
use serde_json::Value;
use testkit::app::Tier;

use crate::Run;
use crate::installation::Installation;
use crate::report::Report;

/// Seldom enough that asking takes nothing from the work.
const POLL_PAUSE: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy)]
enum Contender {
    BareInsert,
    Couponry,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Bulk work")]
#[group(id = "bulk_options")]
pub struct Options {
    /// Only these kinds of work
    #[arg(long = "work", value_name = "WORK", value_delimiter = ',')]
    works: Vec<Work>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Work {
    Codes,
    Imports,
    Files,
}

pub async fn measure(run: &Run, options: &Options) -> anyhow::Result<Report> {
    let mut report = Report::new("Bulk work");
    let installation = Installation::start(Tier::Cluster, &[]).await?;
    for work in crate::chosen_or_all(&options.works) {
        match work {
            Work::Codes => codes::measure(run, &installation, &mut report).await?,
            Work::Imports => imports::measure(run, &installation, &mut report).await?,
            Work::Files => files::measure(run, &installation, &mut report).await?,
        }
    }
    Ok(report)
}

impl Installation {
    /// Gives each round an empty table, and a database with nothing left to write.
    async fn empty(&self, table: &str) -> anyhow::Result<()> {
        self.wait_until_idle().await;
        self.sql.execute_unprepared(&format!("TRUNCATE {table}")).await?;
        self.sql.execute_unprepared("CHECKPOINT").await?;
        Ok(())
    }

    async fn seconds_to_run(&self, sql: &str, template_id: &str, rows: usize) -> anyhow::Result<f64> {
        let (sql, began) =
            (sql.replace("{template_id}", template_id).replace("{rows}", &rows.to_string()), Instant::now());
        self.sql.execute_unprepared(&sql).await?;
        Ok(began.elapsed().as_secs_f64())
    }

    /// Waits for a distribution or a batch of codes to complete, and checks that its `field` is `rows`.
    async fn completion(&self, path: &str, field: &str, rows: usize) -> anyhow::Result<()> {
        let began = Instant::now();
        loop {
            let work: Value = self.app.admin.get(path).await.is(200);
            if work["status"] != "running" || began.elapsed() > PATIENCE {
                anyhow::ensure!(work["status"] == "completed" && work[field] == rows, "it did not complete: {work}");
                return Ok(());
            }
            tokio::time::sleep(POLL_PAUSE).await;
        }
    }
}
