//! How a quiet shop is served while a busy one does its worst.

mod busy;
mod floods;

use std::time::{Duration, Instant};

use busy::Work;
use serde_json::json;
use testkit::app::{Client, Tier};
use uuid::Uuid;

use crate::installation::Installation;
use crate::machine::peak_memory_bytes;
use crate::report::Report;
use crate::{Run, chosen_or_all, templates};

const WATCHED_FOR: Duration = Duration::from_secs(8);
const PAUSE: Duration = Duration::from_millis(10);
const LARGEST_ORDERS_MB: f64 = 400.0;

#[derive(clap::Args)]
#[group(id = "neighbours")]
#[command(next_help_heading = "Neighbours")]
pub struct Options {
    /// Only this work of the busy shop
    #[arg(id = "busy", long, value_name = "WORK", value_delimiter = ',')]
    works: Vec<Work>,
}

/// The p99 of the quiet shop's lookups, claims and orders, and how many of them failed.
struct Service {
    p99_ms: [f64; 3],
    errors: usize,
}

pub async fn measure(run: &Run, options: &Options) -> anyhow::Result<Report> {
    let mut report = Report::new("Busy neighbours");
    run.machine_lock.run_alone("Timing a quiet shop")?;
    for &work in chosen_or_all(&options.works) {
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

        let allowed_ms = work.allowed_ms();
        let is_met = service.errors == 0 && service.p99_ms.iter().zip(allowed_ms).all(|(ms, allowed)| *ms <= allowed);
        let p99 = |service: &Service| service.p99_ms.map(|ms| format!("{ms:.0}")).join(", ");
        let measured = format!(
            "{} ms, against {} ms when idle; {} errors; a small file in {file_seconds:.1} s",
            p99(&service),
            p99(&idle),
            service.errors
        );
        eprintln!("{work}: {measured}");
        report.target(&work.to_string(), measured, &format!("no errors, and ≤ {allowed_ms:?} ms"), is_met);
        if work == Work::LargeOrders {
            crate::bulk::report_memory(&installation, &mut report, "pages of 200 large orders")?;
        } else if matches!(work, Work::LargestOrders | Work::RefusedOrders) {
            let peak = peak_memory_bytes(installation.app.engine_process().pid())? / 1e6;
            let target = format!("< {LARGEST_ORDERS_MB} MB");
            report.target(
                &format!("{work}: the engine's peak memory"),
                format!("{peak:.0} MB"),
                &target,
                peak < LARGEST_ORDERS_MB,
            );
        }
    }
    floods::made_up_shops(&mut report).await?;
    floods::hanging_webhooks(&mut report).await?;
    floods::large_export(&mut report).await?;
    Ok(report)
}

/// One customer after another looks the template up, claims it, and holds and confirms the coupon.
async fn watch(engine: &Client, template: &str) -> Service {
    let (began, mut times_ms, mut errors) = (Instant::now(), <[Vec<f64>; 3]>::default(), 0);
    let mut send = async |request: testkit::app::Request| {
        let reply = request.await;
        errors += usize::from(reply.status >= 300);
        reply.json()
    };
    let cart = testkit::app::cart(json!([{"shop_id": "quiet", "unit_price": 3000}]));
    while began.elapsed() < WATCHED_FOR {
        let (customer, mut since) = (Uuid::new_v4().to_string(), Instant::now());
        let mut lap = |kind: usize| {
            times_ms[kind].push(std::mem::replace(&mut since, Instant::now()).elapsed().as_secs_f64() * 1000.0)
        };
        send(engine.look_up(template)).await;
        lap(0);
        let coupon = send(engine.claim(template, &customer)).await;
        lap(1);
        let hold = send(engine.hold(&customer, &customer, json!({"coupon_ids": [coupon["id"]], "cart": cart}))).await;
        if hold["id"].is_string() {
            send(engine.confirm(&hold)).await;
        }
        lap(2);
        tokio::time::sleep(PAUSE).await;
    }
    let p99 = |mut times: Vec<f64>| {
        times.sort_by(f64::total_cmp);
        times[times.len() * 99 / 100]
    };
    Service { p99_ms: times_ms.map(p99), errors }
}
