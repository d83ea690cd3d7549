//! Whether results, stats and their pages slow down as the ledger grows.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use chrono::{Days, Utc};
use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{OPERATOR_KEY, Tier};
use testkit::eventually_within;

use crate::installation::Installation;
use crate::report::{Bound, Report, grouped};
use crate::{Run, templates};

const FEW_ENTRIES: u64 = 100_000;
const MANY_ENTRIES: u64 = 10_000_000;
const ENTRIES_PER_ORDER: u64 = 4;
const CODES: usize = 20;
const REQUESTS_PER_ROUND: u32 = 5;
const ROLL_UP_WAIT: Duration = Duration::from_secs(3600);
/// Its days begin in the middle of UTC's, which is the most work.
const ZONE: &str = "Asia/Kolkata";

struct Filled {
    installation: Installation,
    template_id: String,
    cookie: String,
}

/// Gives the template its codes, and orders with so many ledger entries in all.
pub async fn insert_orders(installation: &Installation, template_id: &str, entries: u64) -> anyhow::Result<()> {
    for number in 0..CODES {
        installation.app.admin.create_code(template_id, &format!("CODE-{number}")).await.is(201);
    }
    let orders = (entries / ENTRIES_PER_ORDER).to_string();
    let insert = include_str!("insert_orders.sql").replace("{orders}", &orders).replace("{template_id}", template_id);
    installation.sql.execute_unprepared(&insert).await?;
    // These orders have no events, which would otherwise bring the job forward.
    let hasten = "UPDATE jobs SET due_at = now() WHERE kind = 'add_up_results'; NOTIFY couponry, 'jobs'";
    installation.sql.execute_unprepared(hasten).await?;
    Ok(())
}

async fn fill(entries: u64, report: &mut Report) -> anyhow::Result<Filled> {
    let installation = Installation::start(Tier::Cluster, &[]).await?;
    let admin = &installation.app.admin;
    let template_id = templates::create(admin, json!({"budget": 1_000_000_000_000_u64})).await?.to_string();
    insert_orders(&installation, &template_id, entries).await?;
    let began = Instant::now();
    eventually_within(ROLL_UP_WAIT, "the results", async || installation.has_added_up_results().await).await;
    let seconds = began.elapsed().as_secs_f64();
    report.figure(&format!("adding up {} entries", grouped(entries as f64)), format!("{seconds:.0} s"));
    installation.sql.execute_unprepared("ANALYZE").await?;

    let totals = admin.get(&format!("/admin/v1/templates/{template_id}/results")).await.is(200)["totals"].take();
    ensure!(
        totals["orders"] == entries / ENTRIES_PER_ORDER && totals["discount"] == 100 * entries,
        "wrong totals: {totals}"
    );
    let signed_in = admin.anonymous().act("/admin/sign-in").body(format!("key={OPERATOR_KEY}&time_zone={ZONE}")).await;
    let cookie = signed_in.header("set-cookie").split(';').next().context("no cookie")?.to_owned();
    Ok(Filled { installation, template_id, cookie })
}

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Results");
    run.machine_lock.share("Filling two ledgers")?;
    let many_entries = if run.skip_large { MANY_ENTRIES / 20 } else { MANY_ENTRIES };
    let (few, many) = (fill(FEW_ENTRIES, &mut report).await?, fill(many_entries, &mut report).await?);
    let [from, to] = [50, 20].map(|days| Utc::now().date_naive() - Days::new(days));
    let api = |query: &str| format!("/admin/v1/templates/ID/results?time_zone={ZONE}&{query}");
    let reads = [
        ("stats", "/admin/v1/templates/ID/stats".to_owned()),
        ("results by day", api("by=day")),
        ("results by code", api("by=code")),
        ("results by shop", api("by=shop")),
        ("results of a past month, by day", api(&format!("from={from}&to={to}"))),
        ("results of a past month, by code", api(&format!("from={from}&to={to}&by=code"))),
        ("results of a past month, by shop", api(&format!("from={from}&to={to}&by=shop"))),
        ("the home page", "/admin/home".to_owned()),
        ("a template's page", "/admin/templates/ID".to_owned()),
        ("its page of results", "/admin/templates/ID/results".to_owned()),
    ];
    run.machine_lock.run_alone("Timing results")?;
    for (what, path) in reads {
        let round = async |filled: &Filled| {
            let (path, began) = (path.replace("ID", &filled.template_id), Instant::now());
            for _ in 0..REQUESTS_PER_ROUND {
                let reply = filled.installation.app.admin.get(&path).header("Cookie", &filled.cookie).await;
                ensure!(reply.status == 200, "{path}: {}", reply.text);
            }
            Ok((began.elapsed() / REQUESTS_PER_ROUND).as_secs_f64() * 1000.0)
        };
        let [few_ms, many_ms] = run.rounds.brief().alternate([&few, &many], round).await?;
        let times = format!("{:.1} ms, to {:.1} ms", many_ms.median(|ms| *ms), few_ms.median(|ms| *ms));
        report.ratio(&format!("{what}: {times}"), many_ms.ratio_to(&few_ms, |ms| *ms), Bound::AtMost(3.0));
    }
    Ok(report)
}
