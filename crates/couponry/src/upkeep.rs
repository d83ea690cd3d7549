//! The commands that look after an installation: its settings, schema, backup and secrets.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::anyhow;
use clap::Subcommand;
use domain::identity::person::Email;
use secrecy::ExposeSecret;
use service_kit::Settings;
use store::Database;

#[derive(Subcommand)]
pub enum UpkeepCommand {
    /// Print the settings in force, with secrets hidden
    Config,
    /// Create the database's tables, or upgrade those of an earlier version; every service also does this when it starts
    Migrate,
    /// Copy the SQLite database to a new file, while the services run
    Backup { file: PathBuf },
    /// Make a new operator key and print it, for when every other is lost
    NewOperatorKey,
    /// Print a one-time link with which a person chooses a new password; using it also turns their TOTP off
    ResetLink { email: String },
    /// Make every customer token void within 2 seconds, by discarding the secrets that sign them, and sign customers out
    RevokeTokens,
    /// Print the secret with which the SMS gateway checks the sign-in webhook
    SignInSecret,
}

impl UpkeepCommand {
    pub async fn run(self, settings: &Settings) -> anyhow::Result<ExitCode> {
        let config = &settings.store_config();
        let report = match self {
            Self::Config => settings.shown()?,
            Self::Migrate => {
                let (db, applied) = Database::open_migrated(config).await?;
                db.close().await;
                applied.iter().map(|name| format!("Applied {name}.\n")).collect::<String>()
                    + "The database is up to date.\n"
            }
            Self::Backup { file } => {
                store::upkeep::backup::back_up(config, &file).await?;
                format!("The backup is in {}.\n", file.display())
            }
            Self::NewOperatorKey => {
                let db = Database::open_existing(config).await?;
                let (_, secret) = admin::add_operator_key(&db, "From the command line").await?;
                db.close().await;
                format!(
                    "It is shown only this once. Revoke the lost key with it, on the console's Keys page:\n  export KEY={secret}\n"
                )
            }
            Self::ResetLink { email } => {
                let email = Email::try_from(email).map_err(|reason| anyhow!("EMAIL {reason}"))?;
                let db = Database::open_existing(config).await?;
                let base_url =
                    settings.admin.public_url().map_or(format!("http://{}", settings.admin.listen), String::from);
                let link = admin::reset_link_from_command_line(&db, &email, &base_url).await?;
                db.close().await;
                format!(
                    "The link works once. If the console is behind a proxy, put its address before /admin:\n  {link}\n"
                )
            }
            Self::RevokeTokens => {
                let db = Database::open_existing(config).await?;
                auth::tokens::revoke_all(&db).await?;
                db.close().await;
                "Every customer token is void.\n".to_owned()
            }
            Self::SignInSecret => {
                let db = Database::open_existing(config).await?;
                let secret = discovery::gateway_secret(&settings.discovery, &db).await?;
                db.close().await;
                format!("{}\n", secret.expose_secret())
            }
        };
        crate::print(&report)?;
        Ok(ExitCode::SUCCESS)
    }
}
