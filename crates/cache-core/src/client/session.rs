use std::sync::Arc;
use std::time::Duration;

use redis::aio::PubSub;
use redis::{Client, FromRedisValue};

use super::Call;
use super::connection::Connection;
use super::connector::Connector;
use super::transport::{Transport, within};
use crate::Error;

/// A way to make calls, each under a deadline. Calls made at the same time are pipelined.
pub(crate) struct Session {
    connection: Arc<Connection>,
    transport: Transport,
    timeout: Duration,
    connect_timeout: Duration,
    is_bulk: bool,
    _pooled: Option<deadpool_redis::Connection>,
}

impl Session {
    pub(super) fn shared(connection: Arc<Connection>, connector: &Connector) -> Self {
        Self {
            transport: connection.transport.clone(),
            connection,
            timeout: connector.config.timeout,
            connect_timeout: connector.config.connect_timeout,
            is_bulk: false,
            _pooled: None,
        }
    }

    pub(super) async fn bulk(connection: Arc<Connection>, connector: &Connector) -> Result<Self, Error> {
        let (transport, pooled) = connection.bulk_transport(connector).await?;
        let timeout = Connection::bulk_timeout(connector);
        Ok(Self { transport, timeout, is_bulk: true, _pooled: pooled, ..Self::shared(connection, connector) })
    }

    pub async fn run<T: FromRedisValue>(&self, call: Call) -> Result<T, Error> {
        within(self.timeout, call.send(&self.transport)).await.inspect_err(|_| {
            self.connection.call_failed.notify_one();
            if self.is_bulk {
                self.connection.discard_dedicated();
            }
        })
    }

    /// Opens a connection of its own. Any node of a cluster will do, since each hears what the others publish.
    pub async fn subscribe(&self, channels: &[&str], attempt: usize) -> Result<PubSub, Error> {
        let servers = &self.connection.servers;
        let server = servers[attempt % servers.len()].clone();
        within(self.connect_timeout, async {
            let mut subscriber = Client::open(server)?.get_async_pubsub().await?;
            for channel in channels {
                subscriber.subscribe(channel).await?;
            }
            Ok(subscriber)
        })
        .await
    }

    pub fn shares_connection_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.connection, &other.connection)
    }
}
