use super::{RedisOptions, RedisServer, joined_urls};
use crate::eventually;

/// A primary and a replica, watched by three sentinels.
pub struct RedisSentinel {
    servers: Vec<RedisServer>,
    sentinels: Vec<RedisServer>,
}

impl RedisSentinel {
    pub const MASTER_NAME: &str = "main";

    pub async fn start() -> Self {
        let primary = RedisServer::start().await;
        let replica = RedisOptions::default().config(&format!("replicaof 127.0.0.1 {}", primary.port())).start().await;
        // Sentinels ask a primary for its replicas at the start, and then only every ten seconds.
        replica.wait_until_replicating().await;

        let name = Self::MASTER_NAME;
        let options = RedisOptions::default().sentinel().config(&format!(
            "sentinel monitor {name} 127.0.0.1 {} 2\n\
             sentinel down-after-milliseconds {name} 2000\n\
             sentinel failover-timeout {name} 4000",
            primary.port()
        ));
        let mut sentinels = Vec::new();
        for _ in 0..3 {
            sentinels.push(options.clone().start().await);
        }
        for sentinel in &sentinels {
            let knows_all = async || sentinel.reports(&["INFO", "sentinel"], "slaves=1,sentinels=3").await;
            eventually("the sentinels to meet", knows_all).await;
        }
        Self { servers: vec![primary, replica], sentinels }
    }

    /// The sentinels' URLs, separated by commas.
    pub fn urls(&self) -> String {
        joined_urls(&self.sentinels)
    }

    /// The server that the last sentinel takes for the primary.
    pub async fn primary(&self) -> &RedisServer {
        let (_, port): (String, u16) = self.ask(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", Self::MASTER_NAME]).await;
        self.servers.iter().find(|server| server.port() == port).expect("one of the two servers")
    }

    /// Promotes the replica while the primary stays up, and returns the new primary.
    pub async fn fail_over(&self) -> &RedisServer {
        let old_port = self.primary().await.port();
        self.ask::<()>(&["SENTINEL", "FAILOVER", Self::MASTER_NAME]).await;
        eventually("the replica's promotion", async || Some(self.primary().await).filter(|new| new.port() != old_port))
            .await
    }

    async fn ask<T: redis::FromRedisValue>(&self, words: &[&str]) -> T {
        eventually("a sentinel to agree", async || self.sentinels[2].try_command(words).await.ok()).await
    }
}
