//! Other ways in which some could take what the rest need: caches, the senders of webhooks, and memory.

use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use serde_json::json;
use testkit::app::{LOCAL_RECEIVERS, Tier, WebhookReceiver, cart};
use testkit::eventually;
use tokio::net::TcpListener;
use uuid::Uuid;

use super::busy::{FOR_EVER, cart_of};
use crate::calendar::shop::Shop;
use crate::installation::Installation;
use crate::load::{self, Connection};
use crate::machine::peak_memory_bytes;
use crate::orders::batch::Batch;
use crate::report::Report;

const UNCACHED_SHOPS: usize = 40;
const HANGING_WEBHOOKS: usize = 80;
const EXPORTED_ORDERS: usize = 300;

pub async fn made_up_shops(report: &mut Report) -> anyhow::Result<()> {
    let at = Installation::start(Tier::Cluster, &[]).await?;
    let shops = Vec::from_iter((0..UNCACHED_SHOPS).map(|number| format!("shop-{number}")));
    for shop in &shops {
        at.app.shop(shop).await.template(json!({"automatic": true})).await;
    }
    let flood = load::run(at.engine, 256, FOR_EVER, async |connection: &mut Connection, _| {
        // The flood itself may be refused.
        let _ = connection.get(format_args!("/v1/offers?shop_id={}", Uuid::new_v4()), 200).await;
        Ok(())
    });
    let quotes = async {
        let (mut failed, mut slowest) = (0, Duration::ZERO);
        for shop in &shops {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let request = json!({"automatic": true, "cart": cart(json!([{"shop_id": shop, "unit_price": 3000}]))});
            let (sent, reply) = (Instant::now(), at.app.engine.post("/v1/quotes", request).await);
            (failed, slowest) = (failed + usize::from(reply.json()["discount"] != 500), slowest.max(sent.elapsed()));
        }
        (failed, slowest)
    };
    let (failed, slowest) = tokio::select! { Err(error) = flood => return Err(error), outcome = quotes => outcome };
    let measured = format!("{failed} of {UNCACHED_SHOPS} fail; the slowest takes {} ms", slowest.as_millis());
    report.target(
        "quotes of uncached shops, beside 256 connections asking for made-up ones",
        measured,
        "none fails",
        failed == 0,
    );
    Ok(())
}

pub async fn hanging_webhooks(report: &mut Report) -> anyhow::Result<()> {
    let at = Installation::start(Tier::Cluster, &[LOCAL_RECEIVERS]).await?;
    let (silent, healthy) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, WebhookReceiver::start());
    let (quiet, url) = (at.app.shop("quiet").await, format!("http://{}/", silent.local_addr()?));
    quiet.post("/admin/v1/webhooks", json!({"url": healthy.url})).await.is(201);
    for number in 0..HANGING_WEBHOOKS / 20 {
        let shop = at.app.shop(&format!("busy-{number}")).await;
        for _ in 0..20 {
            shop.post("/admin/v1/webhooks", json!({"url": url})).await.is(201);
        }
        shop.template(json!({})).await;
    }
    let mut unanswered = Vec::new();
    while let Ok(accepted) = tokio::time::timeout(Duration::from_secs(1), silent.accept()).await {
        unanswered.push(accepted?);
    }
    let mut slowest = Duration::ZERO;
    for _ in 0..10 {
        let (before, sent) = (healthy.count(), Instant::now());
        quiet.template(json!({})).await;
        eventually("the delivery", async || healthy.count() > before).await;
        slowest = slowest.max(sent.elapsed());
    }
    let what = format!("the slowest of ten events to a healthy webhook, beside {HANGING_WEBHOOKS} that hang");
    report.target(&what, format!("{} ms", slowest.as_millis()), "< 1 s", slowest < Duration::from_secs(1));
    Ok(())
}

pub async fn large_export(report: &mut Report) -> anyhow::Result<()> {
    let at = Installation::start(Tier::Cluster, &[]).await?;
    let sale = Shop::open(
        &at,
        "busy",
        [json!({"automatic": true, "stock": null, "discount": {"type": "percent_off", "basis_points": 1000}})]
            .into_iter(),
    )
    .await;
    let (cart, template_ids) = (cart_of(2000), [&sale.templates[0]["id"]]);
    let hold = |number: usize| json!({"order_id": number.to_string(), "customer_id": "ann", "template_ids": template_ids, "cart": cart});
    let (batch, mut connection) = (Batch::of(&at, (0..EXPORTED_ORDERS).map(hold)), Connection::open(at.engine).await?);
    for number in 0..EXPORTED_ORDERS {
        batch.hold(&mut connection, number).await?;
    }
    let admin = at.app.processes.iter().find(|process| process.url("admin").is_some()).context("no admin service")?;
    let before = peak_memory_bytes(admin.pid())?;
    let export = at.app.admin.get("/admin/v1/customers/ann").await;
    ensure!(export.text.matches(r#""order_id""#).count() == EXPORTED_ORDERS, "the export lacks orders");
    let grown = (peak_memory_bytes(admin.pid())? - before) / 1e6;
    let what = format!(
        "memory added by exporting {EXPORTED_ORDERS} orders of 2,000 lines, in {} MB",
        export.text.len() / 1_000_000
    );
    report.target(&what, format!("{grown:.0} MB"), "< 50 MB", grown < 50.0);
    Ok(())
}
