//! nginx as one process, with no access log.

use std::fs;
use std::net::Ipv4Addr;
use std::path::Path;

use tokio::net::TcpStream;

use crate::daemon::Daemon;
use crate::eventually;

/// Killed when dropped.
pub struct Nginx {
    _daemon: Daemon,
}

impl Nginx {
    /// `directives` go in the `http` block, and must make it listen on `port`. Paths are relative to `folder`.
    pub async fn start(folder: &Path, port: u16, directives: &str) -> Self {
        let temporary_folders: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
             http {{ access_log off; {temporary_folders} {directives} }}"
        );
        let file = folder.join("nginx.conf");
        fs::write(&file, config).expect("a config file");
        let arguments = vec!["-e".into(), "stderr".into(), "-p".into(), folder.into(), "-c".into(), file.into()];
        let daemon = Daemon::start("nginx".into(), arguments, folder);
        eventually("nginx to start", async || {
            daemon.assert_running();
            TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_ok()
        })
        .await;
        Self { _daemon: daemon }
    }
}
