//! What the all-in-one binary takes on disk, and what Couponry costs when it has nothing to do.

use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::json;
use testkit::app::{App, Backing, Tier, WITH_DISCOVERY, binary};

use crate::Run;
use crate::machine::resident_file_bytes;
use crate::report::Report;
use crate::sql_proxy::SqlProxy;

const REST: Duration = Duration::from_secs(30);
const COUNTED_FOR: Duration = Duration::from_secs(60);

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
    drop(demo);
    idle_statements(&mut report).await?;
    Ok(report)
}

/// Every statement counts, `BEGIN` and `COMMIT` too.
async fn idle_statements(report: &mut Report) -> anyhow::Result<()> {
    let mut backing = Backing::new(Tier::Cluster).await;
    let proxy = SqlProxy::start(backing.get("DATABASE__URL"))?;
    [("DATABASE__URL", proxy.url.as_str()), WITH_DISCOVERY].iter().for_each(|(name, value)| backing.set(name, value));
    let app = App::start_on(backing).await;
    let template = app.admin.template(json!({})).await;
    app.engine.buy("1", "ann", json!({"coupon_ids": [app.engine.coupon(&template, "ann").await]})).await;
    tokio::time::sleep(REST).await;
    proxy.take_statements();
    tokio::time::sleep(COUNTED_FOR).await;
    let rate = proxy.take_statements().len() as f64 / COUNTED_FOR.as_secs_f64();
    report.target("SQL statements a second, of four idle services", format!("{rate:.1}"), "< 5", rate < 5.0);
    Ok(())
}
