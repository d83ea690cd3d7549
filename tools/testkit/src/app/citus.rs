//! Citus: the cluster that `COUPONRY_TEST_CITUS_URL` names, and clusters that belong to one run.

use reqwest::Url;
use sea_orm::{ConnectionTrait, TransactionTrait};
use uuid::Uuid;

use super::database::{migrate, with_database};
use super::process::build_number;
use super::{Postgres, PrivateServer, connect, execute, query};

const URL_VARIABLE: &str = "COUPONRY_TEST_CITUS_URL";
/// Two for each worker, so that statements meet several shards on one server as well as several servers.
const SHARDS_IN_TESTS: u16 = 4;

/// A copy of a sharded database with no rows, if the tests are to run on Citus.
pub(super) async fn sharded_database() -> Option<Postgres> {
    let servers = servers(&std::env::var(URL_VARIABLE).ok()?).await;
    let template = format!("sharded_{}", build_number());
    let turn = connect(&servers[0]).await.begin().await.expect("a transaction");
    turn.execute_unprepared("SELECT pg_advisory_xact_lock(0)").await.expect("the lock");
    let is_closed = format!("SELECT FROM pg_database WHERE datname = '{template}' AND NOT datallowconn");
    if execute(&servers[0], &is_closed).await == 0 {
        make_template(&servers, &template).await;
    }
    turn.commit().await.expect("the lock is given back");
    Some(Postgres::copy(&template, servers).await)
}

/// An empty database on every node, in which the coordinator knows its workers.
pub async fn unsharded_database() -> Postgres {
    let database = Postgres::copy("template1", servers(&super::stack_setting(URL_VARIABLE)).await).await;
    join(database.url(), &database.urls_of_workers()).await;
    database
}

/// The coordinator, and then its workers, which have its user and password.
async fn servers(coordinator: &str) -> Vec<String> {
    let mut servers = vec![coordinator.to_owned()];
    let workers = "SELECT nodename, nodeport FROM pg_dist_node WHERE groupid > 0 ORDER BY nodeid";
    for (host, port) in query::<(String, i32)>(coordinator, workers).await {
        let mut url = Url::parse(coordinator).expect("a URL");
        url.set_host(Some(&host)).expect("a host");
        url.set_port(port.try_into().ok()).expect("a URL with a host");
        servers.push(url.into());
    }
    servers
}

async fn make_template(servers: &[String], name: &str) {
    for server in servers {
        execute(server, &format!("DROP DATABASE IF EXISTS {name} WITH (FORCE)")).await;
        execute(server, &format!("CREATE DATABASE {name}")).await;
    }
    let urls: Vec<String> = servers.iter().map(|server| with_database(server, name)).collect();
    join(&urls[0], &urls[1..]).await;
    create_sharded_schema(&urls[0], SHARDS_IN_TESTS).await;
    // A database can only be copied while nobody is connected, and Citus keeps a process in each.
    for server in servers.iter().rev() {
        execute(server, &format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false")).await;
        execute(
            server,
            &format!("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"),
        )
        .await;
    }
}

async fn join(coordinator: &str, workers: &[String]) {
    execute(coordinator, "CREATE EXTENSION citus").await;
    for worker in workers {
        execute(worker, "CREATE EXTENSION citus").await;
        execute(coordinator, &adding(worker)).await;
    }
}

/// The statement that gives a coordinator one more worker.
pub fn adding(worker: &str) -> String {
    let url = Url::parse(worker).expect("a URL");
    format!("SELECT citus_add_node('{}', {})", url.host_str().expect("a host"), url.port().unwrap_or(5432))
}

async fn create_sharded_schema(url: &str, shards: u16) {
    let backing = migrate(url).await;
    backing.output(&["shard", "--yes", "--shards", &shards.to_string()]).await;
}

/// A coordinator with a sharded database, and its workers, all of which may be crashed. Citus must be installed here.
pub async fn start_private(workers: usize, shards: u16) -> (PrivateServer, Vec<PrivateServer>) {
    let password = Uuid::new_v4().simple().to_string();
    let nodes = (0..=workers).map(|_| PrivateServer::start_citus_node(&password));
    let mut workers = futures_util::future::join_all(nodes).await;
    let coordinator = workers.remove(0);
    join(&coordinator.address, &Vec::from_iter(workers.iter().map(|worker| worker.address.clone()))).await;
    create_sharded_schema(&coordinator.address, shards).await;
    (coordinator, workers)
}

/// A node that the coordinator can be told of with [`adding`].
pub async fn start_spare_worker(coordinator: &PrivateServer) -> PrivateServer {
    let worker = PrivateServer::start_citus_node(&coordinator.read("password")).await;
    execute(&worker.address, "CREATE EXTENSION citus").await;
    worker
}
