//! The baseline in `tools/bench/drools`: one rule for each offer, behind Vert.x.

use std::net::{Ipv4Addr, SocketAddr};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::Value;
use tempfile::NamedTempFile;
use testkit::{eventually_within, free_port};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/drools");
const COMPILING_RULES: Duration = Duration::from_secs(300);

pub struct Drools {
    pub address: SocketAddr,
    _process: Child,
}

pub async fn build() -> anyhow::Result<()> {
    let maven = Command::new("mvn")
        .args(["--batch-mode", "--quiet", "package"])
        .current_dir(PROJECT)
        .stdout(std::io::stderr())
        .status();
    ensure!(maven.await.context("mvn")?.success(), "Maven could not build the Drools baseline");
    Ok(())
}

impl Drools {
    /// `templates` are as the admin service gave them, oldest first.
    pub async fn start(templates: &[Value]) -> anyhow::Result<Self> {
        let (file, address) = (NamedTempFile::new()?, SocketAddr::from((Ipv4Addr::LOCALHOST, free_port())));
        std::fs::write(&file, serde_json::to_vec(templates)?)?;
        let mut java = Command::new("java");
        java.args(["-XX:+UseParallelGC", "-Xms1g", "-Xmx1g", "-jar", "target/drools-quotes.jar"]).current_dir(PROJECT);
        let process =
            java.arg(file.path()).arg(address.port().to_string()).stdout(Stdio::null()).kill_on_drop(true).spawn()?;
        eventually_within(COMPILING_RULES, "Drools to listen", async || TcpStream::connect(address).await.is_ok())
            .await;
        Ok(Self { address, _process: process })
    }
}
