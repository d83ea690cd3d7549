//! All three services in one process, and the operator's commands.

use std::process::ExitCode;

use catalog::Catalog;
use clap::{Parser, Subcommand};
use service_kit::Host;
use service_kit::host::run_service;
use service_kit::settings::SettingsFile;
use store::Database;

/// A self-hosted coupon platform for shops and marketplaces
#[derive(Parser)]
#[command(name = "couponry", version)]
struct Arguments {
    #[command(flatten)]
    settings: SettingsFile,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the admin, engine and distribution services (the default)
    Serve,
}

fn main() -> ExitCode {
    let Arguments { settings, command } = Arguments::parse();
    match command.unwrap_or(Command::Serve) {
        Command::Serve => run_service("couponry", &settings, serve),
    }
}

async fn serve(host: &mut Host) -> anyhow::Result<()> {
    let db = Database::open_for(host).await?;
    let catalog = Catalog::open_for(host, &db)?;
    engine::start(host, &db, &catalog)?;
    distribution::start(host, &db, &catalog)?;
    admin::start(host, &db, &catalog).await
}
