//! The sockets to one primary, cluster or proxy, which are replaced together.

use std::{collections::HashMap, time::Duration};

use deadpool_redis::{Manager, Pool};
use futures_util::future::select_ok;
use parking_lot::Mutex;
use redis::{
    ConnectionInfo,
    cluster_routing::{RoutingInfo, SingleNodeRoutingInfo},
};
use tokio::sync::Notify;

use super::{
    Topology,
    dialer::Dialer,
    wire::{Wire, within},
};
use crate::Error;

const POOL_SIZE: usize = 8;

/// The least deadline for a call of warm-up or filter upkeep, and for the wait for a connection to make it on.
const BULK_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Connection {
    pub wire: Wire,
    /// The one server, or the seeds of a cluster.
    pub servers: Vec<ConnectionInfo>,
    /// Rung by a failed call, so that the next probe comes at once.
    pub trouble: Notify,
    bulk: Bulk,
}

/// Where large commands go, so that they do not hold up lookups.
enum Bulk {
    Pool(Pool),
    /// For a cluster, and for a proxy, which would refuse the pool's health check.
    Spare(Mutex<Option<Wire>>),
}

impl Connection {
    pub async fn to_server(dialer: &Dialer, server: ConnectionInfo) -> Result<Self, Error> {
        let wire = Wire::Node(dialer.node(&server).await?);
        let bulk = if dialer.config.topology == Topology::Proxy {
            Bulk::Spare(Mutex::default())
        } else {
            let manager = Manager::new_with_config(server.clone(), dialer.node_settings()).map_err(Error::redis)?;
            Bulk::Pool(Pool::builder(manager).max_size(POOL_SIZE).build().map_err(Error::redis)?)
        };
        Self { wire, servers: vec![server], trouble: Notify::new(), bulk }.probed(dialer).await
    }

    pub async fn to_cluster(dialer: &Dialer) -> Result<Self, Error> {
        let wire = Wire::Cluster(dialer.cluster(dialer.config.timeout).await?);
        let bulk = Bulk::Spare(Mutex::default());
        Self { wire, servers: dialer.seeds.clone(), trouble: Notify::new(), bulk }.probed(dialer).await
    }

    async fn probed(self, dialer: &Dialer) -> Result<Self, Error> {
        self.probe(dialer).await.map(|()| self)
    }

    /// Checks that the server answers and is a primary; of a cluster, that some node answers.
    pub async fn probe(&self, dialer: &Dialer) -> Result<(), Error> {
        let timeout = dialer.config.timeout;
        match &self.wire {
            Wire::Cluster(cluster) => {
                let pings = (0..8).map(|_| {
                    let mut cluster = cluster.clone();
                    let anywhere = RoutingInfo::SingleNode(SingleNodeRoutingInfo::Random);
                    Box::pin(async move { cluster.route_command(redis::cmd("PING"), anywhere).await })
                });
                within(timeout, select_ok(pings)).await.map(drop)
            }
            Wire::Node(_) if dialer.config.topology == Topology::Proxy => self.ping(dialer).await,
            Wire::Node(_) => {
                // Unlike ROLE and INFO, HELLO is open to every ACL user.
                let hello: HashMap<String, redis::Value> =
                    within(timeout, self.wire.query(&redis::cmd("HELLO"))).await?;
                match hello.get("role") {
                    Some(redis::Value::BulkString(role)) if role != b"master" => {
                        Err(Error::redis("the server is a replica"))
                    }
                    _ => Ok(()),
                }
            }
        }
    }

    /// In a cluster, every primary must answer.
    pub async fn ping(&self, dialer: &Dialer) -> Result<(), Error> {
        within(dialer.config.timeout, self.wire.query(&redis::cmd("PING"))).await
    }

    pub fn bulk_timeout(dialer: &Dialer) -> Duration {
        dialer.config.timeout.max(BULK_TIMEOUT)
    }

    /// The second part, if any, keeps the wire out of the pool.
    pub async fn bulk_wire(&self, dialer: &Dialer) -> Result<(Wire, Option<deadpool_redis::Connection>), Error> {
        match &self.bulk {
            Bulk::Pool(pool) => {
                let checkout = tokio::time::timeout(Self::bulk_timeout(dialer), pool.get()).await;
                let pooled =
                    checkout.map_err(|_| Error::redis("no pooled connection came free"))?.map_err(Error::redis)?;
                Ok((Wire::Node((*pooled).clone()), Some(pooled)))
            }
            Bulk::Spare(spare) => {
                if let Some(wire) = spare.lock().clone() {
                    return Ok((wire, None));
                }
                let wire = match (&self.wire, self.servers.first()) {
                    (Wire::Node(_), Some(proxy)) => Wire::Node(dialer.node(proxy).await?),
                    _ => Wire::Cluster(dialer.cluster(Self::bulk_timeout(dialer)).await?),
                };
                *spare.lock() = Some(wire.clone());
                Ok((wire, None))
            }
        }
    }

    /// Nothing probes the spare wire, so any failure retires it.
    pub fn retire_spare(&self) {
        if let Bulk::Spare(spare) = &self.bulk {
            spare.lock().take();
        }
    }
}
