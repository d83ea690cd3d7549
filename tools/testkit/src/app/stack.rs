//! A PostgreSQL or a Kafka that belongs to one test, so that the test may crash it.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::eventually;

/// Stopped and deleted when dropped.
pub struct PrivateServer {
    server: &'static str,
    dir: TempDir,
    /// What `scripts/stack` is told beside the folder.
    variable: Option<(&'static str, String)>,
    /// The value of the setting that points at it.
    pub address: String,
}

impl PrivateServer {
    /// `server` is `postgres` or `kafka`.
    pub async fn start(server: &'static str) -> Self {
        Self::start_with(server, None).await
    }

    /// The nodes of one cluster share a password.
    pub(super) async fn start_citus_node(password: &str) -> Self {
        Self::start_with("postgres", Some(("COUPONRY_STACK_CITUS_PASSWORD", password.to_owned()))).await
    }

    /// A streaming standby of this PostgreSQL. It has every commit so far, and each later one waits for it.
    pub async fn start_synchronous_standby(&self) -> Self {
        let standby = Self::start_with(self.server, Some(("COUPONRY_STACK_PRIMARY", self.address.clone()))).await;
        self.execute("ALTER SYSTEM SET synchronous_standby_names = '*'").await;
        self.execute("SELECT pg_reload_conf()").await;
        let is_synchronous = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync'";
        eventually("the standby", async || self.execute(is_synchronous).await > 0).await;
        // This commit waits for the standby, and so for all that was committed before it.
        self.execute("SELECT pg_logical_emit_message(true, 'standby', '')").await;
        standby
    }

    /// Makes a standby the primary.
    pub async fn promote(&self) {
        self.execute("SELECT pg_promote()").await;
    }

    /// Gives the number of rows.
    pub async fn execute(&self, statement: &str) -> u64 {
        super::execute(&self.address, statement).await
    }

    async fn start_with(server: &'static str, variable: Option<(&'static str, String)>) -> Self {
        // Other tests' files may be in memory, but a server that is crashed should really have synced its own.
        let dir = std::env::var_os("COUPONRY_TEST_DISK").map_or_else(TempDir::new, TempDir::new_in);
        let dir = dir.expect("a temporary directory");
        // Under root, PostgreSQL runs as another user.
        std::fs::set_permissions(dir.path(), PermissionsExt::from_mode(0o755)).expect("the directory is opened up");
        let mut private = Self { server, dir, variable, address: String::new() };
        let export = private.run("up").await;
        private.address = export.trim().split_once('=').expect("an export line").1.trim_matches(['\'', '"']).to_owned();
        private
    }

    /// Kills it with no warning.
    pub async fn crash(&self) {
        self.run("stop").await;
    }

    /// Starts it again, on the same port and data.
    pub async fn recover(&self) {
        self.run("start").await;
    }

    /// `SIGSTOP` makes it hang with its connections open, and `SIGCONT` lets it go on.
    pub fn signal(&self, signal: Signal) {
        let pid = self.read("pid");
        kill(Pid::from_raw(pid.parse().expect("a pid")), signal).expect("the signal is sent");
        // Each of PostgreSQL's connections is a child process.
        Command::new("pkill").args(["--signal", signal.as_str(), "--parent", &pid]).status().expect("pkill runs");
    }

    pub fn port(&self) -> u16 {
        self.read("port").parse().expect("a port")
    }

    /// Restarts Kafka so that it sends its clients to a proxy's port.
    pub async fn advertise(&self, port: u16) {
        self.reconfigure(&format!("advertised.listeners=PLAINTEXT://127.0.0.1:{port}")).await;
    }

    /// Restarts Kafka with more properties. Of two lines for one property, the last counts.
    pub async fn reconfigure(&self, lines: &str) {
        self.crash().await;
        let properties = format!("{}\n{lines}\n", self.read("server.properties"));
        std::fs::write(self.dir.path().join("kafka/server.properties"), properties).expect("the file is written");
        self.recover().await;
    }

    /// A file in the server's folder.
    pub fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.dir.path().join(self.server).join(file))
            .expect("the server's file")
            .trim()
            .to_owned()
    }

    fn command(&self, action: &str) -> Command {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/stack"));
        command.args([action, self.server]).env("COUPONRY_STACK_DIR", self.dir.path());
        command.envs(self.variable.clone());
        command
    }

    async fn run(&self, action: &str) -> String {
        let output = tokio::process::Command::from(self.command(action)).output().await.expect("scripts/stack runs");
        assert!(output.status.success(), "{action} {}: {}", self.server, String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }
}

impl Drop for PrivateServer {
    fn drop(&mut self) {
        let _ = self.command("down").output();
    }
}
