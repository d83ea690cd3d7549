use std::{sync::Arc, time::Duration};

use redis::{Client, FromRedisValue, aio::PubSub};

use super::{
    Call,
    connection::Connection,
    dialer::Dialer,
    wire::{Wire, within},
};
use crate::Error;

/// A way to make calls, each under a deadline. Calls made at the same time are pipelined.
pub(crate) struct Session {
    connection: Arc<Connection>,
    wire: Wire,
    timeout: Duration,
    connect_timeout: Duration,
    is_bulk: bool,
    _pooled: Option<deadpool_redis::Connection>,
}

impl Session {
    pub(super) fn shared(connection: Arc<Connection>, dialer: &Dialer) -> Self {
        Self {
            wire: connection.wire.clone(),
            connection,
            timeout: dialer.config.timeout,
            connect_timeout: dialer.config.connect_timeout,
            is_bulk: false,
            _pooled: None,
        }
    }

    pub(super) async fn bulk(connection: Arc<Connection>, dialer: &Dialer) -> Result<Self, Error> {
        let (wire, pooled) = connection.bulk_wire(dialer).await?;
        let timeout = Connection::bulk_timeout(dialer);
        Ok(Self { wire, timeout, is_bulk: true, _pooled: pooled, ..Self::shared(connection, dialer) })
    }

    pub async fn run<T: FromRedisValue>(&self, call: Call) -> Result<T, Error> {
        within(self.timeout, call.send(&self.wire)).await.inspect_err(|_| {
            self.connection.trouble.notify_one();
            if self.is_bulk {
                self.connection.retire_spare();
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
