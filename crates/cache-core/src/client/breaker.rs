//! Keeps one working connection on offer, or says that there is none.
//!
//! The breaker opens on a failed probe rather than on a count of failed calls: a burst of timeouts in a starved process
//! says little about Redis, and no reader should pay to find out whether Redis is back.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;

use super::Topology;
use super::connection::Connection;
use super::connector::Connector;
use super::sentinel::Sentinels;
use crate::Error;

const PROBE_EVERY: Duration = Duration::from_millis(250);
const LEAST_PROBE_PAUSE: Duration = Duration::from_millis(10);
const RECONNECT_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub(super) enum Breaker {
    /// The first attempt to connect has not ended.
    Starting,
    Closed(Arc<Connection>),
    Open(Error),
}

pub(super) async fn supervise(connector: Arc<Connector>, breaker: watch::Sender<Breaker>) {
    let mut sentinels = match &connector.config.topology {
        Topology::Sentinel { master_name } => Some(Sentinels::new(&connector, master_name)),
        _ => None,
    };
    loop {
        match connect(&connector, sentinels.as_mut()).await {
            Ok(connection) => {
                let connection = Arc::new(connection);
                if !matches!(breaker.send_replace(Breaker::Closed(connection.clone())), Breaker::Closed(_)) {
                    tracing::info!("connected to Redis");
                }
                let fault = tokio::select! {
                    fault = probe_until_failure(&connection, &connector) => fault,
                    () = replaced(sentinels.as_mut(), &connection) => Some(Error::redis("the primary was replaced")),
                };
                if let Some(fault) = fault {
                    open(&breaker, fault);
                }
            }
            Err(fault) => {
                let offered = breaker.borrow().clone();
                if !matches!(offered, Breaker::Closed(old) if old.probe(&connector).await.is_ok()) {
                    open(&breaker, fault);
                }
                sleep(RECONNECT_EVERY).await;
            }
        }
    }
}

fn open(breaker: &watch::Sender<Breaker>, fault: Error) {
    if !matches!(breaker.send_replace(Breaker::Open(fault.clone())), Breaker::Open(_)) {
        tracing::warn!(%fault, "Redis is unavailable; reads go to the source until it is back");
    }
}

async fn connect(connector: &Connector, sentinels: Option<&mut Sentinels<'_>>) -> Result<Connection, Error> {
    if let Some(sentinels) = sentinels {
        return Connection::to_server(connector, sentinels.primary().await?).await;
    }
    if connector.config.topology == Topology::Cluster {
        return Connection::to_cluster(connector).await;
    }
    let mut outcome = Err(Error::redis("no server is configured"));
    for seed in &connector.seeds {
        outcome = Connection::to_server(connector, seed.clone()).await;
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

/// Returns when the connection should be replaced: with a fault if it is of no use meanwhile.
async fn probe_until_failure(connection: &Connection, connector: &Connector) -> Option<Error> {
    loop {
        sleep(LEAST_PROBE_PAUSE).await;
        let _ = tokio::time::timeout(PROBE_EVERY, connection.call_failed.notified()).await;
        if connector.config.topology != Topology::Cluster {
            if let Err(fault) = connection.probe(connector).await {
                return Some(fault);
            }
        } else if connection.ping(connector).await.is_err() {
            // A hung primary sends no redirection, so only a new connection learns who took its slots.
            return connection.probe(connector).await.err();
        }
    }
}

async fn replaced(sentinels: Option<&mut Sentinels<'_>>, connection: &Connection) {
    match (sentinels, connection.servers.first()) {
        (Some(sentinels), Some(primary)) => sentinels.replaced(primary).await,
        _ => std::future::pending().await,
    }
}
