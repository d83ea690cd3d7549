use std::fs;
use std::net::Ipv4Addr;

use tempfile::TempDir;
use tokio::net::TcpStream;

use super::RedisServer;
use crate::daemon::Daemon;
use crate::{eventually, free_port};

/// Twemproxy, sharding by hash tag over two servers.
pub struct Twemproxy {
    daemon: Daemon,
    port: u16,
    servers: Vec<RedisServer>,
    _folder: TempDir,
}

impl Twemproxy {
    pub async fn start() -> Self {
        let servers = vec![RedisServer::start().await, RedisServer::start().await];
        let (folder, port) = (TempDir::with_prefix("twemproxy-").expect("a scratch folder"), free_port());
        let mut config = format!(
            "cache:\n  listen: 127.0.0.1:{port}\n  redis: true\n  hash: murmur\n  hash_tag: \"{{}}\"\n  \
             distribution: ketama\n  auto_eject_hosts: false\n  servers:\n"
        );
        for (index, server) in servers.iter().enumerate() {
            config += &format!("    - 127.0.0.1:{}:1 server{index}\n", server.port());
        }
        let file = folder.path().join("nutcracker.yml");
        fs::write(&file, config).expect("a config file");

        let stats_port = format!("--stats-port={}", free_port());
        let arguments = vec!["--conf-file".into(), file.into(), "--stats-addr=127.0.0.1".into(), stats_port.into()];
        let daemon = Daemon::start("nutcracker".into(), arguments, folder.path());
        let proxy = Self { daemon, port, servers, _folder: folder };
        proxy.wait_until_ready().await;
        proxy
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn servers(&self) -> &[RedisServer] {
        &self.servers
    }

    /// Restarts the proxy alone.
    pub async fn restart(&self) {
        self.daemon.restart();
        self.wait_until_ready().await;
    }

    async fn wait_until_ready(&self) {
        eventually("Twemproxy to start", async || {
            self.daemon.assert_running();
            TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await.is_ok()
        })
        .await;
    }
}
