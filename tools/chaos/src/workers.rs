//! What befalls the workers of Citus: crashes in the middle of commits, and a rebalancing onto a new one.

use std::time::{Duration, Instant};

use sea_orm::{ConnectOptions, ConnectionTrait, Database, DbErr};
use testkit::app::{PrivateServer, citus, query};
use tokio::time::sleep;

use crate::Run;
use crate::history::Rule;

pub const KILLED_IN_COMMITS: &str = "commits cut short by a worker's crash";

const WAIT_FOR_A_COMMIT: Duration = Duration::from_secs(2);
const REBALANCING_PATIENCE: Duration = Duration::from_secs(180);
const PAUSE: Duration = Duration::from_millis(500);

/// The coordinator is made to wait for a standby that does not exist. That stops each commit after its workers have prepared
/// and before they are told, so the crash leaves transactions that the clients will hear have succeeded.
pub async fn crash_during_commits(run: &Run, worker: &PrivateServer) {
    let (coordinator, deadline) = (run.cluster.postgres(), Instant::now() + WAIT_FOR_A_COMMIT);
    let wait_for_standby = async |name: &str| {
        coordinator.execute(&format!("ALTER SYSTEM SET synchronous_standby_names = '{name}'")).await;
        coordinator.execute("SELECT pg_reload_conf()").await;
    };
    wait_for_standby("nobody").await;
    let mut stopped = 0;
    while stopped == 0 && Instant::now() < deadline {
        stopped = worker.execute("SELECT FROM pg_prepared_xacts WHERE prepared < now() - interval '0.2 s'").await;
    }
    worker.crash().await;
    wait_for_standby("").await;
    (0..stopped).for_each(|_| run.history.count(KILLED_IN_COMMITS));
}

/// Begins a third of the way through the run. The faults go on, so it starts again whenever one of them stops it.
pub async fn add_one_and_rebalance(run: &Run) {
    let Some(spare) = run.cluster.workers.last() else { return };
    sleep(run.length / 3).await;
    let deadline = Instant::now() + run.length + REBALANCING_PATIENCE;
    let rebalance = "SELECT rebalance_table_shards(rebalance_strategy := 'by_shard_count')";
    run.say("adding a worker, and rebalancing");
    for statement in [&citus::adding(&spare.address), rebalance] {
        while let Err(error) = try_on_coordinator(run, statement).await {
            if Instant::now() > deadline {
                return run.history.violated(Rule::Unfinished, format!("{statement}: {error}"));
            }
            sleep(PAUSE).await;
        }
    }
    run.say("rebalanced");
}

async fn try_on_coordinator(run: &Run, statement: &str) -> Result<(), DbErr> {
    let mut options = ConnectOptions::new(&run.cluster.postgres().address);
    options.sqlx_logging(false).connect_timeout(PAUSE);
    Database::connect(options).await?.execute_unprepared(statement).await.map(drop)
}

pub async fn check(run: &Run) {
    let (history, workers) = (&run.history, &run.cluster.workers);
    history.require(history.counted(KILLED_IN_COMMITS) > 0, Rule::TooIdle, || {
        format!("there were no {KILLED_IN_COMMITS}")
    });
    let in_use = "SELECT DISTINCT nodeport FROM citus_shards WHERE table_name = 'coupons'::regclass";
    let in_use = query::<i32>(&run.cluster.postgres().address, in_use).await.len();
    history.require(in_use == workers.len(), Rule::Unfinished, || format!("only {in_use} workers have coupons"));
}
