//! How a quiet shop is served while a busy one does its worst.

mod busy;

use std::time::{Duration, Instant};

use busy::Work;
use clap::ValueEnum;
use serde_json::json;
use testkit::app::{Client, Tier};
use uuid::Uuid;

use crate::installation::Installation;
use crate::report::Report;
use crate::{Run, templates};

const WATCHED_FOR: Duration = Duration::from_secs(8);
const PAUSE: Duration = Duration::from_millis(10);
const ALWAYS_ALLOWED_MS: f64 = 500.0;
const TIMES_IDLE: f64 = 10.0;

/// The p99 of the quiet shop's lookups, claims and holds, and how many of them failed.
struct Service {
    p99_ms: [f64; 3],
    errors: usize,
}

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Busy neighbours");
    run.machine_lock.run_alone("Timing a quiet shop")?;
    for &work in Work::value_variants() {
        let installation = Installation::start(Tier::Cluster, &[]).await?;
        let (busy, quiet) = (installation.app.shop("busy").await, installation.app.shop("quiet").await);
        let template = templates::create(&quiet, json!({})).await?.to_string();
        let load = work.prepare(&installation, &busy, &mut report).await?;
        let idle = watch(&installation.app.engine, &template).await;

        let beside_it = async {
            let service = watch(&installation.app.engine, &template).await;
            let began = Instant::now();
            quiet.distribute(quiet.upload(&template, "customer_id\nann\n")).await;
            (service, began.elapsed().as_secs_f64())
        };
        let (service, file_seconds) = tokio::select! {
            Err(error) = load => return Err(error.context(work.to_string())),
            measured = beside_it => measured,
        };

        let allowed_ms = idle.p99_ms.map(|idle| ALWAYS_ALLOWED_MS.max(TIMES_IDLE * idle));
        let is_met = service.errors == 0 && service.p99_ms.iter().zip(allowed_ms).all(|(ms, allowed)| *ms <= allowed);
        let p99 = |service: &Service| service.p99_ms.map(|ms| format!("{ms:.0}")).join(", ");
        let measured = format!(
            "{} ms, against {} ms when idle; {} errors; a small file in {file_seconds:.1} s",
            p99(&service),
            p99(&idle),
            service.errors
        );
        eprintln!("{work}: {measured}");
        report.target(&work.to_string(), measured, "no errors, and ≤ 500 ms or 10× idle", is_met);
        if work == Work::LargeOrders {
            crate::bulk::report_memory(&installation, &mut report, "pages of 200 large orders")?;
        }
    }
    Ok(report)
}

/// One customer after another looks the template up, claims it and holds the coupon.
async fn watch(engine: &Client, template: &str) -> Service {
    let (began, mut times_ms, mut errors) = (Instant::now(), <[Vec<f64>; 3]>::default(), 0);
    let mut time = async |kind: usize, request: testkit::app::Request| {
        let (sent, reply) = (Instant::now(), request.await);
        times_ms[kind].push(sent.elapsed().as_secs_f64() * 1000.0);
        errors += usize::from(reply.status >= 300);
        reply.json()
    };
    let cart = testkit::app::cart(json!([{"shop_id": "quiet", "unit_price": 3000}]));
    while began.elapsed() < WATCHED_FOR {
        let customer = Uuid::new_v4().to_string();
        time(0, engine.look_up(template)).await;
        let coupon = time(1, engine.claim(template, &customer)).await;
        time(2, engine.hold(&customer, &customer, json!({"coupon_ids": [coupon["id"]], "cart": cart}))).await;
        tokio::time::sleep(PAUSE).await;
    }
    let p99 = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[times.len() * 99 / 100]
    };
    Service { p99_ms: times_ms.map(p99), errors }
}
