use std::ffi::OsString;
use std::time::Duration;
use std::{env, fs};

use nix::sys::signal::Signal;
use redis::{AsyncConnectionConfig, FromRedisValue, RedisResult};
use tempfile::TempDir;

use super::TestCertificates;
use crate::daemon::Daemon;
use crate::{eventually, free_port};

/// How to start a [`RedisServer`].
#[derive(Clone)]
#[must_use]
pub struct RedisOptions {
    program: OsString,
    config: Vec<String>,
    serves_tls: bool,
    is_sentinel: bool,
}

impl Default for RedisOptions {
    fn default() -> Self {
        let program = env::var_os("COUPONRY_TEST_REDIS_SERVER").filter(|program| !program.is_empty());
        Self {
            program: program.unwrap_or("redis-server".into()),
            config: Vec::new(),
            serves_tls: false,
            is_sentinel: false,
        }
    }
}

impl RedisOptions {
    /// Starts Valkey instead.
    pub fn valkey(self) -> Self {
        Self { program: env::var_os("COUPONRY_TEST_VALKEY").unwrap_or("valkey-server".into()), ..self }
    }

    /// Adds lines of `redis.conf`. The address and the folder cannot be changed.
    pub fn config(mut self, lines: &str) -> Self {
        self.config.push(lines.to_owned());
        self
    }

    /// Also listens for TLS, on [`RedisServer::tls_port`].
    pub fn tls(self, certificates: &TestCertificates) -> Self {
        Self { serves_tls: true, ..self.config(&certificates.redis_config()) }
    }

    /// Starts a sentinel instead.
    pub fn sentinel(self) -> Self {
        Self { is_sentinel: true, ..self }
    }

    pub async fn start(self) -> RedisServer {
        let folder = TempDir::with_prefix("redis-").expect("a scratch folder");
        let (port, tls_port) = (free_port(), self.serves_tls.then(free_port));
        let mut config = Vec::new();
        if !self.is_sentinel {
            config.push("save \"\"\nrepl-diskless-sync-delay 0".to_owned());
        }
        config.extend(self.config);
        config.push(format!("bind 127.0.0.1\nport {port}\ndir \"{}\"", folder.path().display()));
        config.extend(tls_port.map(|port| format!("tls-port {port}")));
        let file = folder.path().join("redis.conf");
        fs::write(&file, config.join("\n") + "\n").expect("a config file");

        let mut arguments = vec![file.into_os_string()];
        arguments.extend(self.is_sentinel.then(|| "--sentinel".into()));
        let daemon = Daemon::start(self.program, arguments, folder.path());
        let server = RedisServer { daemon, port, tls_port, _folder: folder };
        server.wait_until_ready().await;
        server
    }
}

/// One Redis server. It saves nothing unless told to `SAVE`, and a restart loads what was saved.
pub struct RedisServer {
    daemon: Daemon,
    port: u16,
    tls_port: Option<u16>,
    _folder: TempDir,
}

impl RedisServer {
    pub async fn start() -> Self {
        RedisOptions::default().start().await
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn tls_port(&self) -> u16 {
        self.tls_port.expect("a server started with TLS")
    }

    /// Runs one command on a connection of its own.
    pub async fn try_command<T: FromRedisValue>(&self, words: &[&str]) -> RedisResult<T> {
        let patience = Some(Duration::from_secs(10));
        let settings = AsyncConnectionConfig::new().set_connection_timeout(patience).set_response_timeout(patience);
        let client = redis::Client::open(self.url())?;
        let mut connection = client.get_multiplexed_async_connection_with_config(&settings).await?;
        redis::Cmd::new().arg(words).query_async(&mut connection).await
    }

    /// Runs one command that must succeed.
    pub async fn command<T: FromRedisValue>(&self, words: &[&str]) -> T {
        self.try_command(words).await.unwrap_or_else(|error| panic!("{words:?} failed: {error}"))
    }

    /// Whether the reply to a command such as `INFO` holds `text`; `false` if there is no reply.
    pub async fn reports(&self, words: &[&str], text: &str) -> bool {
        self.try_command::<String>(words).await.is_ok_and(|report| report.contains(text))
    }

    pub async fn keys(&self, pattern: &str) -> Vec<String> {
        self.command(&["KEYS", pattern]).await
    }

    pub async fn flush_all(&self) {
        self.command::<()>(&["FLUSHALL"]).await;
    }

    pub fn kill(&self) {
        self.daemon.kill();
    }

    /// Kills the server if it runs, and starts it again on the same port.
    pub async fn restart(&self) {
        self.daemon.restart();
        self.wait_until_ready().await;
    }

    /// Makes the server hang, with its connections open.
    pub fn freeze(&self) {
        self.daemon.signal(Signal::SIGSTOP);
    }

    pub fn thaw(&self) {
        self.daemon.signal(Signal::SIGCONT);
    }

    pub(super) async fn wait_until_replicating(&self) {
        let is_up = async || self.reports(&["INFO", "replication"], "master_link_status:up").await;
        eventually("a replica to catch up", is_up).await;
    }

    async fn wait_until_ready(&self) {
        eventually("Redis to start", async || {
            self.daemon.assert_running();
            self.try_command::<()>(&["PING"]).await.is_ok()
        })
        .await;
    }
}
