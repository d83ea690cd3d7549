//! What the log and a dead webhook cost claims and a large file, and how fast one webhook is sent its events.

use std::time::Duration;

use anyhow::Context;
use serde_json::json;
use testkit::app::{Answer, LOCAL_RECEIVERS, Tier, WebhookReceiver};
use testkit::eventually_within;

use crate::Run;
use crate::bulk::memory_for_a_million_rows;
use crate::claims::claimants::Claimants;
use crate::installation::Installation;
use crate::report::Bound::AtLeast;
use crate::report::{Report, grouped};

const RECEIVER_DELAY: Duration = Duration::from_millis(10);
const EVENTS_PER_ROUND: usize = 20_000;
const PATIENCE: Duration = Duration::from_secs(300);

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Events");
    run.machine_lock.run_alone("Timing events")?;
    claims(run, &mut report).await?;
    for (tier, work) in [(Tier::Cluster, "one webhook"), (Tier::Embedded, "embedded, one webhook")] {
        let rate = deliveries_per_second(run, tier).await?;
        report.target(&format!("{work}, events a second"), grouped(rate), "≥ 2,000", rate >= 2000.0);
    }
    if !run.skip_large {
        file_memory(&mut report).await?;
    }
    Ok(report)
}

async fn file_memory(report: &mut Report) -> anyhow::Result<()> {
    let peak = memory_for_a_million_rows(Installation::start_with_dead_webhook(Tier::Cluster).await?).await?;
    report.figure("peak memory for 1,000,000 rows, with a dead webhook", format!("{peak:.0} MB"));
    Ok(())
}

async fn claims(run: &Run, report: &mut Report) -> anyhow::Result<()> {
    let with_webhook = Installation::start_with_dead_webhook(Tier::Cluster).await?;
    let without = Installation::start(Tier::Cluster, &[]).await?;
    let round = async |at| Claimants::at(at).win(at, run.rounds.length()).await;
    let [with_webhook, without] = run.rounds.alternate([&with_webhook, &without], round).await?;
    report.rates("winning claims", &[("with a dead webhook", &with_webhook), ("with no webhook", &without)]);
    report.ratio("winning claims with a dead webhook, to none", with_webhook.rate_to(&without), AtLeast(0.85));
    Ok(())
}

/// From the first of a file's events to the last.
async fn deliveries_per_second(run: &Run, tier: Tier) -> anyhow::Result<f64> {
    let (installation, receiver) = (Installation::start(tier, &[LOCAL_RECEIVERS]).await?, WebhookReceiver::start());
    receiver.answer(|_| Answer { delay: RECEIVER_DELAY, ..Answer::status(200) });
    let admin = &installation.app.admin;
    admin.post("/admin/v1/webhooks", json!({"url": receiver.url, "types": ["couponry.coupon.issued"]})).await.is(201);
    let file: String = (0..EVENTS_PER_ROUND).map(|number| format!("c{number}\n")).collect();
    let round = async |()| {
        let before = receiver.count();
        admin.upload(&admin.template(json!({"stock": null})).await, format!("customer_id\n{file}")).await.is(202);
        eventually_within(PATIENCE, "the deliveries", async || receiver.count() >= before + EVENTS_PER_ROUND).await;
        let deliveries = receiver.deliveries().split_off(before);
        let (first, last) = deliveries.first().zip(deliveries.last()).context("nothing was delivered")?;
        Ok(EVENTS_PER_ROUND as f64 / (last.time - first.time).as_seconds_f64())
    };
    let [rates] = run.rounds.fewest().alternate([()], round).await?;
    Ok(rates.median(|rate| *rate))
}
