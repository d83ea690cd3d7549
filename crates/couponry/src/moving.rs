//! `couponry move`: from SQLite to PostgreSQL.

use std::process::ExitCode;

use service_kit::Settings;
use store::Config;

#[derive(clap::Args)]
pub struct Move {
    /// The URL of an empty PostgreSQL database
    #[arg(long, value_name = "URL")]
    to: String,
}

impl Move {
    pub async fn run(self, settings: &Settings) -> anyhow::Result<ExitCode> {
        let from = settings.store_config();
        let to = Config { url: Some(self.to.into()), ..from.clone() };
        // A reader that has gone is no reason to stop copying.
        let report = |table: &str, rows| drop(crate::print(&format!("Copied {rows} of the rows of {table}.\n")));
        store::upkeep::moving::move_to_postgres(&from, &to, report).await?;
        crate::print("Everything is copied. Set database.url to the new database before you start Couponry again.\n")?;
        crate::verify::verify(&to).await
    }
}
