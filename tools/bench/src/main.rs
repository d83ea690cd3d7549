//! Measures the real binaries against their baselines, and prints Markdown tables. `scripts/bench` runs it.

mod baselines;
mod bulk;
mod calendar;
mod cart;
mod chart;
mod checkout;
mod claims;
mod discovery;
mod events;
mod footprint;
mod installation;
mod load;
mod lookups;
mod machine;
mod neighbours;
mod orders;
mod report;
mod results;
mod rounds;
mod shards;
mod sql_proxy;
mod templates;
mod upgrade;

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};
use machine::MachineLock;
use rounds::Rounds;

/// Benchmarks Couponry against its baselines
#[derive(Parser)]
#[command(name = "scripts/bench", args_conflicts_with_subcommands = true)]
struct Arguments {
    /// [default: all but shards]
    suites: Vec<Suite>,
    #[command(flatten)]
    rounds: Rounds,
    /// Leave out the million templates, and the millions of coupons, codes, locations and rows
    #[arg(long)]
    skip_large: bool,
    /// Lock this file exclusively while timing, and shared while preparing, so that builds under `flock -s` keep away
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// Draw the README's charts in this folder
    #[arg(long, value_name = "FOLDER")]
    charts: Option<PathBuf>,
    #[command(flatten)]
    orders: orders::Options,
    #[command(flatten)]
    bulk: bulk::Options,
    #[command(flatten)]
    neighbours: neighbours::Options,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Suite {
    Lookups,
    Claims,
    Checkout,
    /// It needs the real invoices, in the folder that COUPONRY_TEST_DATA names
    Calendar,
    Orders,
    Events,
    Bulk,
    Neighbours,
    Discovery,
    Results,
    Footprint,
    Upgrade,
    /// It needs Citus to be installed
    Shards,
}

#[derive(Subcommand)]
enum Command {
    /// How the benchmarks start a baseline in a process of its own
    #[command(subcommand, hide = true)]
    Baseline(baselines::Baseline),
}

/// How this run was asked to measure.
struct Run {
    rounds: Rounds,
    machine_lock: MachineLock,
    skip_large: bool,
    charts: Option<PathBuf>,
}

impl Run {
    fn draw(&self, file: &str, title: &str, bars: &[(&str, f64)]) -> std::io::Result<()> {
        self.charts.iter().try_for_each(|folder| std::fs::write(folder.join(file), chart::draw(title, bars)))
    }
}

fn main() -> anyhow::Result<()> {
    let Arguments { suites, rounds, skip_large, lock, charts, orders, bulk, neighbours, command } = Arguments::parse();
    if let Some(Command::Baseline(baseline)) = command {
        return actix_web::rt::System::new().block_on(baseline.serve());
    }
    let run = Run { rounds, machine_lock: MachineLock::new(lock.as_deref())?, skip_large, charts };
    let by_default = Suite::value_variants().iter().copied().filter(|suite| !matches!(suite, Suite::Shards));
    let suites = if suites.is_empty() { by_default.collect() } else { suites };
    // One thread, so that the load never takes more than one core from what it measures.
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        println!("{}; {rounds}.", machine::describe()?);
        for suite in suites {
            let report = match suite {
                Suite::Lookups => lookups::measure(&run).await?,
                Suite::Claims => claims::measure(&run).await?,
                Suite::Events => events::measure(&run).await?,
                Suite::Bulk => bulk::measure(&run, &bulk).await?,
                Suite::Neighbours => neighbours::measure(&run, &neighbours).await?,
                Suite::Discovery => discovery::measure(&run).await?,
                Suite::Results => results::measure(&run).await?,
                Suite::Footprint => footprint::measure(&run).await?,
                Suite::Upgrade => upgrade::measure(&run).await?,
                Suite::Shards => shards::measure(&run).await?,
                Suite::Checkout => checkout::measure(&run).await?,
                Suite::Calendar => calendar::measure(&run).await?,
                Suite::Orders => orders::measure(&run, &orders).await?,
            };
            print!("{report}");
        }
        Ok(())
    })
}

fn chosen_or_all<T: clap::ValueEnum>(chosen: &[T]) -> &[T] {
    if chosen.is_empty() { T::value_variants() } else { chosen }
}
