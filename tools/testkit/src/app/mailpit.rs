//! Mailpit, a real SMTP server that shows what it has received. It asks for STARTTLS and a password.

use std::ffi::OsString;
use std::net::Ipv4Addr;

use serde_json::Value;
use tokio::net::TcpStream;

use crate::daemon::Daemon;
use crate::{TestCertificates, eventually, free_port};

pub struct Mailpit {
    /// For `mail.url`. A process trusts it only with [`Self::authority`].
    pub url: String,
    ports: [u16; 2],
    daemon: Daemon,
    certificates: TestCertificates,
}

impl Mailpit {
    /// It refuses every address outside `example.com`.
    pub async fn start() -> Self {
        let (certificates, ports @ [smtp, web]) = (TestCertificates::generate(), [free_port(), free_port()]);
        let folder = certificates.folder().display();
        std::fs::write(certificates.folder().join("users"), "couponry:p@ssword\n").expect("a file of users");
        let arguments = format!(
            "--smtp 127.0.0.1:{smtp} --listen 127.0.0.1:{web} --database {folder}/mail.db --disable-version-check \
             --smtp-disable-rdns --smtp-tls-cert {folder}/server.pem --smtp-tls-key {folder}/server.key --smtp-require-starttls \
             --smtp-auth-file {folder}/users --smtp-allowed-recipients @example\\.com$"
        );
        let daemon =
            Daemon::start("mailpit".into(), arguments.split(' ').map(OsString::from).collect(), certificates.folder());
        let mailpit = Self { url: format!("smtp://couponry:p%40ssword@127.0.0.1:{smtp}"), ports, daemon, certificates };
        mailpit.await_start().await;
        mailpit
    }

    pub fn authority(&self) -> std::path::PathBuf {
        self.certificates.folder().join("ca.pem")
    }

    pub fn stop(&self) {
        self.daemon.kill();
    }

    pub async fn restart(&self) {
        self.daemon.restart();
        self.await_start().await;
    }

    async fn await_start(&self) {
        for port in self.ports {
            eventually("Mailpit to start", async || {
                self.daemon.assert_running();
                TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await.is_ok()
            })
            .await;
        }
    }

    /// Oldest first, as Mailpit has parsed them.
    pub async fn messages(&self) -> Vec<Value> {
        let client = super::Client::new(&format!("http://127.0.0.1:{}", self.ports[1]));
        let mut messages = Vec::new();
        for listed in client.get("/api/v1/messages").await.is(200)["messages"].as_array().expect("a list").iter().rev()
        {
            messages
                .push(client.get(&format!("/api/v1/message/{}", listed["ID"].as_str().expect("an id"))).await.is(200));
        }
        messages
    }

    /// Waits until an address has had so many, and gives the last.
    pub async fn nth_to(&self, address: &str, count: usize) -> Value {
        let own =
            async || self.messages().await.into_iter().filter(|it| it["To"][0]["Address"] == address).nth(count - 1);
        eventually(&format!("mail {count} to {address}"), own).await
    }
}
