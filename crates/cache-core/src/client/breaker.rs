//! Keeps one working connection on offer, or says that there is none.
//!
//! The breaker opens on a failed probe rather than on a count of failed calls: a burst of timeouts in a starved process
//! says little about Redis, and no reader should pay to find out whether Redis is back.

use std::{sync::Arc, time::Duration};

use tokio::{sync::watch, time::sleep};

use super::{Topology, connection::Connection, dialer::Dialer, sentinel::Sentinels};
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

pub(super) async fn supervise(dialer: Arc<Dialer>, breaker: watch::Sender<Breaker>) {
    let mut sentinels = match &dialer.config.topology {
        Topology::Sentinel { master_name } => Some(Sentinels::new(&dialer, master_name)),
        _ => None,
    };
    loop {
        match connect(&dialer, sentinels.as_mut()).await {
            Ok(connection) => {
                let connection = Arc::new(connection);
                if !matches!(breaker.send_replace(Breaker::Closed(connection.clone())), Breaker::Closed(_)) {
                    tracing::info!("connected to Redis");
                }
                let fault = tokio::select! {
                    fault = watch_over(&connection, &dialer) => fault,
                    () = replaced(sentinels.as_mut(), &connection) => Some(Error::redis("the primary was replaced")),
                };
                if let Some(fault) = fault {
                    open(&breaker, fault);
                }
            }
            Err(fault) => {
                let offered = breaker.borrow().clone();
                if !matches!(offered, Breaker::Closed(old) if old.probe(&dialer).await.is_ok()) {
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

async fn connect(dialer: &Dialer, sentinels: Option<&mut Sentinels<'_>>) -> Result<Connection, Error> {
    if let Some(sentinels) = sentinels {
        return Connection::to_server(dialer, sentinels.primary().await?).await;
    }
    if dialer.config.topology == Topology::Cluster {
        return Connection::to_cluster(dialer).await;
    }
    let mut outcome = Err(Error::redis("no server is configured"));
    for seed in &dialer.seeds {
        outcome = Connection::to_server(dialer, seed.clone()).await;
        if outcome.is_ok() {
            break;
        }
    }
    outcome
}

/// Returns when the connection should be replaced: with a fault if it is of no use meanwhile.
async fn watch_over(connection: &Connection, dialer: &Dialer) -> Option<Error> {
    loop {
        sleep(LEAST_PROBE_PAUSE).await;
        let _ = tokio::time::timeout(PROBE_EVERY, connection.trouble.notified()).await;
        if dialer.config.topology != Topology::Cluster {
            if let Err(fault) = connection.probe(dialer).await {
                return Some(fault);
            }
        } else if connection.ping(dialer).await.is_err() {
            // A hung primary sends no redirection, so only a new connection learns who took its slots.
            return connection.probe(dialer).await.err();
        }
    }
}

async fn replaced(sentinels: Option<&mut Sentinels<'_>>, connection: &Connection) {
    match (sentinels, connection.servers.first()) {
        (Some(sentinels), Some(primary)) => sentinels.replaced(primary).await,
        _ => std::future::pending().await,
    }
}
