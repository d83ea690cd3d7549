//! Keeps a server and its load on different cores, so that a rate is the server's and not the sum of both.

use std::process::Command;

use anyhow::{Context, ensure};

/// While this exists, the main thread runs on one core, and so does every process that it starts, for good.
pub struct Pinned {
    allowed_before: String,
}

impl Pinned {
    pub fn to_server_core() -> anyhow::Result<Self> {
        Self::to(|cores| cores.split([',', '-']).next())
    }

    pub fn to_load_core() -> anyhow::Result<Self> {
        Self::to(|cores| cores.rsplit([',', '-']).next())
    }

    fn to(choose: fn(&str) -> Option<&str>) -> anyhow::Result<Self> {
        let allowed_before = super::proc_field("self/status", "Cpus_allowed_list")?;
        allow(choose(&allowed_before).context("no core is allowed")?)?;
        Ok(Self { allowed_before })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        allow(&self.allowed_before).expect("the cores that were allowed before");
    }
}

fn allow(cores: &str) -> anyhow::Result<()> {
    let main_thread = std::process::id().to_string();
    let output = Command::new("taskset").args(["-cp", cores, &main_thread]).output().context("taskset")?;
    ensure!(output.status.success(), "taskset: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
