//! The sockets to one primary, cluster or proxy, which are replaced together.

use std::collections::HashMap;
use std::time::Duration;

use deadpool_redis::{Manager, Pool};
use futures_util::future::select_ok;
use parking_lot::Mutex;
use redis::ConnectionInfo;
use redis::cluster_routing::{RoutingInfo, SingleNodeRoutingInfo};
use tokio::sync::Notify;

use super::Topology;
use super::connector::Connector;
use super::transport::{Transport, within};
use crate::Error;

const POOL_SIZE: usize = 8;

/// The least deadline for a call of warm-up or filter upkeep, and for the wait for a connection to make it on.
const BULK_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Connection {
    pub transport: Transport,
    /// The one server, or the seeds of a cluster.
    pub servers: Vec<ConnectionInfo>,
    /// Notified by a failed call, so that the next probe comes at once.
    pub call_failed: Notify,
    bulk: Bulk,
}

/// Where large commands go, so that they do not hold up lookups.
enum Bulk {
    Pool(Pool),
    /// For a cluster, and for a proxy, which would refuse the pool's health check.
    Dedicated(Mutex<Option<Transport>>),
}

impl Connection {
    pub async fn to_server(connector: &Connector, server: ConnectionInfo) -> Result<Self, Error> {
        let transport = Transport::Node(connector.node(&server).await?);
        let bulk = if connector.config.topology == Topology::Proxy {
            Bulk::Dedicated(Mutex::default())
        } else {
            let manager = Manager::new_with_config(server.clone(), connector.node_settings()).map_err(Error::redis)?;
            Bulk::Pool(Pool::builder(manager).max_size(POOL_SIZE).build().map_err(Error::redis)?)
        };
        Self { transport, servers: vec![server], call_failed: Notify::new(), bulk }.probed(connector).await
    }

    pub async fn to_cluster(connector: &Connector) -> Result<Self, Error> {
        let transport = Transport::Cluster(connector.cluster(connector.config.timeout).await?);
        let bulk = Bulk::Dedicated(Mutex::default());
        Self { transport, servers: connector.seeds.clone(), call_failed: Notify::new(), bulk }.probed(connector).await
    }

    async fn probed(self, connector: &Connector) -> Result<Self, Error> {
        self.probe(connector).await.map(|()| self)
    }

    /// Checks that the server answers and is a primary; of a cluster, that some node answers.
    pub async fn probe(&self, connector: &Connector) -> Result<(), Error> {
        let timeout = connector.config.timeout;
        match &self.transport {
            Transport::Cluster(cluster) => {
                let pings = (0..8).map(|_| {
                    let mut cluster = cluster.clone();
                    let anywhere = RoutingInfo::SingleNode(SingleNodeRoutingInfo::Random);
                    Box::pin(async move { cluster.route_command(redis::cmd("PING"), anywhere).await })
                });
                within(timeout, select_ok(pings)).await.map(drop)
            }
            Transport::Node(_) if connector.config.topology == Topology::Proxy => self.ping(connector).await,
            Transport::Node(_) => {
                // Unlike ROLE and INFO, HELLO is open to every ACL user.
                let hello: HashMap<String, redis::Value> =
                    within(timeout, self.transport.query(&redis::cmd("HELLO"))).await?;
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
    pub async fn ping(&self, connector: &Connector) -> Result<(), Error> {
        within(connector.config.timeout, self.transport.query(&redis::cmd("PING"))).await
    }

    pub fn bulk_timeout(connector: &Connector) -> Duration {
        connector.config.timeout.max(BULK_TIMEOUT)
    }

    /// The second part, if any, keeps the transport out of the pool.
    pub async fn bulk_transport(
        &self,
        connector: &Connector,
    ) -> Result<(Transport, Option<deadpool_redis::Connection>), Error> {
        match &self.bulk {
            Bulk::Pool(pool) => {
                let checkout = tokio::time::timeout(Self::bulk_timeout(connector), pool.get()).await;
                let pooled =
                    checkout.map_err(|_| Error::redis("no pooled connection came free"))?.map_err(Error::redis)?;
                Ok((Transport::Node((*pooled).clone()), Some(pooled)))
            }
            Bulk::Dedicated(dedicated) => {
                if let Some(transport) = dedicated.lock().clone() {
                    return Ok((transport, None));
                }
                let transport = match (&self.transport, self.servers.first()) {
                    (Transport::Node(_), Some(proxy)) => Transport::Node(connector.node(proxy).await?),
                    _ => Transport::Cluster(connector.cluster(Self::bulk_timeout(connector)).await?),
                };
                *dedicated.lock() = Some(transport.clone());
                Ok((transport, None))
            }
        }
    }

    /// Nothing probes the dedicated transport, so any failure discards it.
    pub fn discard_dedicated(&self) {
        if let Bulk::Dedicated(dedicated) = &self.bulk {
            dedicated.lock().take();
        }
    }
}
