//! One multiplexed connection, to a server or to a cluster.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster_async::ClusterConnection;
use redis::{Cmd, FromRedisValue, RedisResult};

use crate::Error;

#[derive(Clone)]
pub(super) enum Transport {
    Node(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Transport {
    pub async fn query<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        match self.clone() {
            Self::Node(mut node) => command.query_async(&mut node).await,
            Self::Cluster(mut cluster) => command.query_async(&mut cluster).await,
        }
    }
}

pub(super) async fn within<T>(deadline: Duration, call: impl Future<Output = RedisResult<T>>) -> Result<T, Error> {
    match tokio::time::timeout(deadline, call).await {
        Ok(reply) => reply.map_err(Error::redis),
        Err(_) => Err(Error::Redis(format!("no answer within {deadline:?}"))),
    }
}
