//! nginx, ending TLS in front of a server.

use std::fs;
use std::net::Ipv4Addr;

use tokio::net::TcpStream;

use crate::daemon::Daemon;
use crate::tls::TestCertificates;
use crate::{eventually, free_port};

pub struct HttpsProxy {
    pub url: String,
    _daemon: Daemon,
    pub certificates: TestCertificates,
}

impl HttpsProxy {
    /// `directives` go beside `proxy_pass`. With none, nginx tells the server neither the host nor the scheme.
    pub async fn start(server_url: &str, directives: &str) -> Self {
        let (certificates, port) = (TestCertificates::generate(), free_port());
        let folder = certificates.folder();
        let temporary_folders: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path {kind};"))
            .concat();
        let config = format!(
            "daemon off; master_process off; pid nginx.pid; events {{}}
             http {{ access_log off; {temporary_folders}
               server {{ listen 127.0.0.1:{port} ssl; ssl_certificate server.pem; ssl_certificate_key server.key;
                 location / {{ proxy_pass {server_url}; {directives} }} }} }}"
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
        Self { url: format!("https://127.0.0.1:{port}"), _daemon: daemon, certificates }
    }
}
