//! PgBouncer, in front of a PostgreSQL on this machine.

use std::fs;
use std::net::Ipv4Addr;

use tempfile::TempDir;
use tokio::net::TcpStream;

use crate::daemon::Daemon;
use crate::{eventually, free_port};

pub struct PgBouncer {
    pub port: u16,
    _daemon: Daemon,
    _folder: TempDir,
}

impl PgBouncer {
    /// It pools in session mode, unless `settings`, which are lines of its file, say otherwise. Its pool has room for
    /// a service and a command, which together fill the default of 20.
    pub async fn start(server_port: u16, (user, password): (&str, &str), settings: &str) -> Self {
        let (folder, port) = (TempDir::with_prefix("pgbouncer-").expect("a scratch folder"), free_port());
        // It refuses to run as root.
        let account = if nix::unistd::geteuid().is_root() { "user = nobody" } else { "" };
        let config = format!(
            "[databases]\n* = host=127.0.0.1 port={server_port} user={user} password={password}\n[pgbouncer]\n\
             listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\ndefault_pool_size = 40\n\
             {account}\n{settings}\n"
        );
        let file = folder.path().join("pgbouncer.ini");
        fs::write(&file, config).expect("a config file");
        let daemon = Daemon::start("pgbouncer".into(), vec![file.into()], folder.path());
        eventually("PgBouncer to start", async || {
            daemon.assert_running();
            TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_ok()
        })
        .await;
        Self { port, _daemon: daemon, _folder: folder }
    }
}
