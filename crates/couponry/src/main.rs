//! All the services in one process, and the operator's commands.

mod cache;
mod dead_letters;
mod demo;
mod distribute;
mod file_reading;
mod moving;
mod shard;
mod upkeep;
mod verify;

use std::io::Write;
use std::process::ExitCode;

use catalog::Catalog;
use clap::{Parser, Subcommand};
use service_kit::Host;
use service_kit::host::{run_command, run_service};
use service_kit::settings::SettingsFile;

/// A self-hosted coupon platform for shops and marketplaces
#[derive(Parser)]
#[command(name = NAME, version)]
struct Arguments {
    #[command(flatten)]
    settings: SettingsFile,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the admin, engine and distribution services, and discovery if discovery.listen is set (the default)
    Serve {
        /// Fill an empty database with sample shops, print how to sign in, and turn discovery on
        #[arg(long)]
        demo: bool,
    },
    /// Grant a coupon to each customer in a file, through the admin API
    Distribute(Box<distribute::Distribute>),
    /// Recount every counter from the coupons and the ledger; exits 1 on a difference
    Verify,
    /// Copy everything from SQLite to an empty PostgreSQL database, and verify the copy
    Move(moving::Move),
    /// Spread the large tables over the workers of a Citus coordinator; it first says what it would do
    Shard(shard::Shard),
    #[command(flatten)]
    Upkeep(upkeep::UpkeepCommand),
    /// Look after the template cache and its Bloom filter
    #[command(subcommand)]
    Cache(cache::CacheCommand),
    /// List and replay the Kafka messages that could not be served
    #[command(subcommand)]
    DeadLetters(dead_letters::DeadLetterCommand),
}

const NAME: &str = "couponry";

fn main() -> ExitCode {
    let Arguments { settings: mut file, command } = Arguments::parse();
    match command.unwrap_or(Command::Serve { demo: false }) {
        Command::Serve { demo } => {
            file.with_discovery = demo;
            run_service(NAME, &file, async |host| serve(host, demo).await)
        }
        Command::Distribute(command) => run_command(NAME, &file, async |settings| command.run(&settings).await),
        Command::Verify => run_command(NAME, &file, async |settings| verify::verify(&settings.store_config()).await),
        Command::Move(command) => run_command(NAME, &file, async |settings| command.run(&settings).await),
        Command::Shard(command) => run_command(NAME, &file, async |settings| command.run(&settings).await),
        Command::Upkeep(command) => run_command(NAME, &file, async |settings| command.run(&settings).await),
        Command::Cache(command) => run_command(NAME, &file, async |settings| command.run(&settings).await),
        Command::DeadLetters(command) => run_command(NAME, &file, async |settings| command.run(&settings).await),
    }
}

async fn serve(host: &mut Host, with_demo: bool) -> anyhow::Result<()> {
    let db = host.open_database().await?;
    let catalog = Catalog::open_for(host, &db).await?;
    let engine_url = engine::start(host, &db, &catalog)?;
    distribution::start(host, &db, &catalog)?;
    let admin_url = admin::start(host, &db, &catalog).await?;
    let is_new_sample = with_demo && demo::is_empty(&db).await?;
    if host.settings().discovery.listen.is_some() {
        // The demo lets anybody sign in as anybody, so a stray --demo on real data must not turn that on.
        let is_demo = is_new_sample || (with_demo && store::discovery::settings::is_sample(&db).await?);
        let options = discovery::Options { engine_url: Some(engine_url.clone()), is_demo };
        let discovery_url = discovery::start(host, &db, &catalog, options).await?;
        if is_new_sample {
            host.hint(demo::fill(&db, [&admin_url, &engine_url, &discovery_url]).await?);
        }
    }
    if with_demo && !is_new_sample {
        host.hint("There is data already, so --demo added none. For a new sample, set COUPONRY_DATA_DIR to an empty directory.".to_owned());
    }
    Ok(())
}

/// Unlike `print!`, this does not panic when the reader has gone.
fn print(text: &str) -> std::io::Result<()> {
    std::io::stdout().write_all(text.as_bytes())
}
