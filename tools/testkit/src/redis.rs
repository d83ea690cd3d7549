//! Real Redis servers in every topology, each on a free loopback port and killed on drop.
//!
//! `redis-server`, `nutcracker` and `openssl` come from `PATH`. `COUPONRY_TEST_REDIS_SERVER` names a binary to start in
//! place of `redis-server`, and `COUPONRY_TEST_VALKEY` names Valkey's.

mod cluster;
mod sentinel;
mod server;
mod twemproxy;

pub use self::cluster::RedisCluster;
pub use self::sentinel::RedisSentinel;
pub use self::server::{RedisOptions, RedisServer};
pub use self::twemproxy::Twemproxy;
pub use crate::tls::TestCertificates;

fn joined_urls(servers: &[RedisServer]) -> String {
    servers.iter().map(RedisServer::url).collect::<Vec<_>>().join(",")
}
