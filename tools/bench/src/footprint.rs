//! What the all-in-one binary takes on disk, and in memory when it has nothing to do.

use std::time::Duration;

use anyhow::{Context, ensure};
use testkit::app::{Backing, Tier, binary};

use crate::Run;
use crate::machine::resident_file_bytes;
use crate::report::Report;

const REST: Duration = Duration::from_secs(30);

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Footprint");
    run.machine_lock.share("Resting the demo")?;
    let backing = Backing::new(Tier::Embedded).await;
    let stripped = backing.dir.path().join("stripped");
    let strip = std::process::Command::new("strip").arg("-o").args([&stripped, &binary("couponry")]).status();
    ensure!(strip.context("strip")?.success(), "strip failed");
    let demo = backing.spawn("couponry serve --demo").await;
    tokio::time::sleep(REST).await;

    let resident_bytes = 1024 * demo.resident_kib().context("the demo has stopped")?;
    let in_mb = |bytes: u64| format!("{:.1} MB", bytes as f64 / 1e6);
    report.figure("the `couponry` binary, stripped", in_mb(stripped.metadata()?.len()));
    report.target("memory of `serve --demo` at rest", in_mb(resident_bytes), "≤ 50 MB", resident_bytes <= 50_000_000);
    let of_files_mb = resident_file_bytes(demo.pid())? / 1e6;
    report.figure("of that memory, pages of the binary and its libraries", format!("{of_files_mb:.1} MB"));
    Ok(report)
}
