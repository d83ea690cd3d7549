//! The commands that look after an installation: its settings, schema, backup and secrets.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;
use service_kit::Settings;
use store::Database;

#[derive(Subcommand)]
pub enum UpkeepCommand {
    /// Print the settings in force, with secrets hidden
    Config,
    /// Create or upgrade the database's tables, and stop; every service also does this when it starts
    Migrate,
    /// Copy the SQLite database to a new file, while the services run
    Backup { file: PathBuf },
    /// Make a new operator key and print it, for when every other is lost
    NewOperatorKey,
    /// Make every customer token void within 2 seconds, by discarding the secrets that sign them
    RevokeTokens,
}

impl UpkeepCommand {
    pub async fn run(self, settings: &Settings) -> anyhow::Result<ExitCode> {
        let report = match self {
            Self::Config => settings.shown()?,
            Self::Migrate => {
                let (db, applied) = Database::open_migrated(settings).await?;
                db.close().await;
                applied.iter().map(|name| format!("Applied {name}.\n")).collect::<String>()
                    + "The database is up to date.\n"
            }
            Self::Backup { file } => {
                store::back_up(settings, &file).await?;
                format!("The backup is in {}.\n", file.display())
            }
            Self::NewOperatorKey => {
                let db = Database::open_existing(settings).await?;
                let (_, secret) = admin::add_operator_key(&db, "From the command line").await?;
                db.close().await;
                format!(
                    "It is shown only this once. Revoke the lost key with it, on the console's Keys page:\n  export KEY={secret}\n"
                )
            }
            Self::RevokeTokens => {
                let db = Database::open_existing(settings).await?;
                auth::tokens::revoke_all(&db).await?;
                db.close().await;
                "Every customer token is void.\n".to_owned()
            }
        };
        crate::print(&report)?;
        Ok(ExitCode::SUCCESS)
    }
}
