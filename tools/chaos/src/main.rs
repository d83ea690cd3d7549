//! A fault run: two of each service under a mixed load, while processes are killed, frozen and cut off. Afterwards, what
//! the clients were told is held against what the database has.

mod check;
mod cluster;
mod completion;
mod defects;
mod faults;
mod full_disk;
mod history;
mod least_work;
mod load;
mod memory;
mod webhook;
mod workers;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use cluster::Cluster;
use history::History;
use memory::Memory;
use rand::SeedableRng;
use rand::rngs::StdRng;
use webhook::FlakyWebhook;

/// Runs Couponry under faults, and exits 1 if a promise is broken
#[derive(Parser)]
#[command(name = "scripts/chaos")]
struct Arguments {
    /// Chooses the faults and the requests; their timing still differs from run to run
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How long the faults go on
    #[arg(long, default_value = "1", value_parser = minutes)]
    minutes: Duration,
    /// Run on a Citus of its own, whose workers crash and are rebalanced; Citus must be installed
    #[arg(long, conflicts_with = "defects")]
    citus: bool,
    /// Put a defect in the database on purpose, to see the checker catch it
    #[arg(long = "defect", value_name = "DEFECT")]
    defects: Vec<defects::Defect>,
}

fn minutes(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse::<f64>()? * 60.0)?)
}

/// What the clients and the faults share.
pub struct Run {
    pub cluster: Cluster,
    pub history: History,
    pub webhook: FlakyWebhook,
    pub length: Duration,
    seed: u64,
    began: Instant,
}

impl Run {
    pub fn is_on(&self) -> bool {
        let is_short_of_work = least_work::missing(&self.history).next().is_some();
        self.began.elapsed()
            < self.length + if is_short_of_work { least_work::LONGEST_EXTENSION } else { Duration::ZERO }
    }

    /// Each actor has its own, so that its choices do not depend on how the others are scheduled.
    pub fn random(&self, actor: u64) -> StdRng {
        StdRng::seed_from_u64(self.seed.wrapping_mul(1000).wrapping_add(actor))
    }

    pub fn say(&self, what: impl std::fmt::Display) {
        println!("{:>7.1} s  {what}", self.began.elapsed().as_secs_f64());
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<ExitCode> {
    tokio::select! {
        outcome = run(Arguments::parse()) => outcome,
        // Dropping the run stops every process that it started.
        _ = tokio::signal::ctrl_c() => Ok(ExitCode::from(130)),
    }
}

async fn run(Arguments { seed, minutes, citus, defects }: Arguments) -> anyhow::Result<ExitCode> {
    let cluster = Cluster::start(citus).await;
    defects::install(&cluster.sql().await, &defects).await?;
    full_disk::install(&cluster.sql().await).await?;
    let webhook = FlakyWebhook::add(&cluster, StdRng::seed_from_u64(seed), minutes).await;
    let run = &Run { cluster, history: History::default(), webhook, length: minutes, seed, began: Instant::now() };

    let ((), (), memory) = tokio::join!(load::drive(run), faults::inject(run), Memory::follow(run));
    run.say("the faults and the load have stopped");
    completion::wait(run).await;
    run.say("checking");
    check::check(run).await?;
    memory.report(run);

    let is_sound = run.history.report();
    if !is_sound && defects.is_empty() {
        let kept = run.cluster.keep_logs()?;
        std::fs::write(kept.join("violations.txt"), run.history.all_violations())?;
        println!("All violations, the services' logs and a dump of the database go to {}", kept.display());
        run.cluster.dump_database(&kept.join("database.dump"))?;
    }
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
