//! What the busy shop does.

use std::time::{Duration, Instant};

use anyhow::anyhow;
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, join_all, try_join_all};
use serde_json::{Value, json};
use testkit::app::{Client, OPERATOR_KEY, cart, id_of};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use uuid::Uuid;

use crate::calendar::shop::Shop;
use crate::calendar::{carts, offers};
use crate::installation::Installation;
use crate::load::{self, Connection, Post, Until};
use crate::orders::batch::Batch;
use crate::orders::many_offers::{Calendar, Offers, USUAL_LINES};
use crate::report::Report;
use crate::templates;

pub const FOR_EVER: Until = Until::Elapsed(Duration::MAX);
const MORE_ORDERS_THAN_FIT: usize = 60_000;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Work {
    Results,
    StalledUploads,
    LargeFiles,
    CodeBatches,
    LargeOrders,
    LongSkuLists,
    Holds,
    OrdersOnManyOffers,
    LargestQuotes,
    LargestOrders,
    RefusedOrders,
}

impl std::fmt::Display for Work {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Results => "16 readers of the results of 500,000 ledger entries",
            Self::StalledUploads => "32 uploads in flight",
            Self::LargeFiles => "six files of 1,000,000 rows",
            Self::CodeBatches => "ten batches of 5,000,000 codes",
            Self::LargeOrders => "six readers of pages of 200 orders of 2,000 lines",
            Self::LongSkuLists => "16 clients quoting 30 coupons of 50,000 SKUs",
            Self::Holds => "holds from 2,000 connections",
            Self::OrdersOnManyOffers => "orders with an offer for each line, from 1,000 connections",
            Self::LargestQuotes => "four clients quoting 2,000 lines against 1,000 offers of sets",
            Self::LargestOrders => "16 clients ordering 2,000 lines under 15 stacked offers",
            Self::RefusedOrders => "16 clients refused 2,000 lines under 50 stacked offers",
        })
    }
}

impl Work {
    /// Gives the load, which begins when it is first polled.
    pub async fn prepare<'a>(
        self,
        at: &'a Installation,
        shop: &'a Client,
        report: &mut Report,
    ) -> anyhow::Result<LocalBoxFuture<'a, anyhow::Result<()>>> {
        let id = templates::create(shop, json!({"per_customer_limit": null})).await?.to_string();
        let admin = shop.base_url.trim_start_matches("http://");
        Ok(match self {
            Self::Results => {
                crate::results::insert_orders(at, &id, 500_000).await?;
                at.wait_for_results().await;
                let path = format!("/admin/v1/templates/{id}/results");
                repeat(16, async move || _ = shop.get(&path).await.is(200))
            }
            Self::StalledUploads => async move {
                let head = format!(
                    "POST /admin/v1/templates/{id}/distributions HTTP/1.1\r\nHost: bench\r\n\
                     Authorization: Bearer {OPERATOR_KEY}\r\nContent-Length: 999\r\n\r\n"
                );
                let mut sockets = try_join_all((0..32).map(|_| TcpStream::connect(admin))).await?;
                try_join_all(sockets.iter_mut().map(|socket| socket.write_all(head.as_bytes()))).await?;
                std::future::pending().await
            }
            .boxed_local(),
            Self::LargeFiles => {
                let file = |file: u32| {
                    (0..1_000_000).fold("customer_id\n".to_owned(), |text, row| text + &format!("c{file}-{row}\n"))
                };
                let uploads = Vec::from_iter((0..6).map(|number| shop.upload(&id, file(number))));
                join_all(uploads.into_iter().map(async |upload| upload.await.is(202))).map(|_| Ok(())).boxed_local()
            }
            Self::CodeBatches => {
                let batch = |_| shop.post(&format!("/admin/v1/templates/{id}/codes"), json!({"count": 5_000_000}));
                let batches = Vec::from_iter((0..10).map(batch));
                join_all(batches.into_iter().map(async |batch| batch.await.is(202))).map(|_| Ok(())).boxed_local()
            }
            Self::LargeOrders => {
                let cart = cart_of(2000);
                for order in 0..200 {
                    let coupon = at.app.engine.coupon(&id, "ann").await;
                    at.app
                        .engine
                        .hold(&order.to_string(), "ann", json!({"cart": cart, "coupon_ids": [coupon]}))
                        .await
                        .is(201);
                }
                repeat(6, async move || assert_eq!(shop.get("/admin/v1/redemptions?limit=200").await.status, 200))
            }
            Self::LongSkuLists => {
                time_quotes_by_wallet(at, shop, report).await?;
                repeat(16, async move || _ = at.app.engine.quote("ann", json!({"cart": cart_of(20)})).await.is(200))
            }
            Self::Holds => {
                at.app.admin.create_code(&id, "FLOOD").await.is(201);
                let (cart, api_key) = (cart_of(3), &at.checkout_key);
                let flood = load::run(at.engine, 2000, FOR_EVER, async move |connection, _| {
                    let customer = Uuid::new_v4();
                    let body = json!({"order_id": customer, "customer_id": customer, "codes": ["FLOOD"], "cart": cart});
                    let post =
                        Post { path: "/v1/redemptions", api_key, idempotency_key: None, body: &body.to_string() };
                    connection.post(post, 201).await.map(drop)
                });
                flood.map(|ended| ended.map(drop)).boxed_local()
            }
            Self::OrdersOnManyOffers => {
                let calendar = Calendar::open(at, "busy", shop).await;
                let hold = |number| calendar.hold(number, USUAL_LINES, Offers::OneForEachLine);
                let batch = Batch::of(at, (0..MORE_ORDERS_THAN_FIT).map(hold));
                async move { batch.buy_all(1000).await.and_then(|_| Err(anyhow!("the orders ran out"))) }.boxed_local()
            }
            Self::LargestQuotes => {
                let sets = Shop::fill(at, "busy", shop, (0..1000).map(offers::of_sets)).await;
                let quotes = sets.visitors(at, &[carts::largest(|number| 1 + number % 7)]);
                async move { quotes.run(4, FOR_EVER).await.map(drop) }.boxed_local()
            }
            Self::LargestOrders => order_under_stacked_offers(at, shop, 15, 201).await,
            Self::RefusedOrders => order_under_stacked_offers(at, shop, 50, 409).await,
        })
    }

    /// The most that the p99 of the quiet shop's lookups, claims and orders may be, in milliseconds.
    pub fn allowed_ms(self) -> [f64; 3] {
        match self {
            Self::OrdersOnManyOffers => [250.0; 3],
            Self::LargestQuotes => [20.0, 500.0, 500.0],
            _ => [500.0; 3],
        }
    }
}

async fn order_under_stacked_offers<'a>(
    at: &'a Installation,
    shop: &Client,
    count: usize,
    status: u16,
) -> LocalBoxFuture<'a, anyhow::Result<()>> {
    let discount = json!({"type": "percent_off", "basis_points": 100});
    let offer =
        |number| json!({"automatic": true, "stock": null, "discount": discount, "stack_group": format!("g{number}")});
    let ids = Vec::from_iter(Shop::fill(at, "busy", shop, (0..count).map(offer)).await.templates.iter().map(id_of));
    let rest = json!({"customer_id": "ann", "template_ids": ids, "cart": cart_of(2000), "confirm": true}).to_string();
    let order = async move |connection: &mut Connection, number| {
        let body = format!(r#"{{"order_id":"{number}",{}"#, &rest[1..]);
        let post = Post { path: "/v1/redemptions", api_key: &at.checkout_key, idempotency_key: None, body: &body };
        connection.post(post, status).await.map(drop)
    };
    load::run(at.engine, 16, FOR_EVER, order).map(|ended| ended.map(drop)).boxed_local()
}

fn repeat<'a>(clients: usize, step: impl AsyncFn() + 'a) -> LocalBoxFuture<'a, anyhow::Result<()>> {
    let load = async move {
        let client = async |_| loop {
            step().await;
        };
        let _: Vec<()> = join_all((0..clients).map(client)).await;
        Ok(())
    };
    load.boxed_local()
}

fn sku(number: usize) -> String {
    format!("PRODUCT-{number:08}")
}

pub fn cart_of(lines: usize) -> Value {
    cart((0..lines).map(|number| json!({"shop_id": "busy", "sku": sku(number), "unit_price": 1000})).collect())
}

/// It leaves `ann` with the 30 coupons.
async fn time_quotes_by_wallet(at: &Installation, shop: &Client, report: &mut Report) -> anyhow::Result<()> {
    let mut medians = Vec::new();
    for coupons in [20, 10] {
        for _ in 0..coupons {
            let id = templates::create(shop, json!({"skus": Vec::from_iter((0..50_000).map(sku))})).await?;
            at.app.engine.coupon(&id.to_string(), "ann").await;
        }
        let mut times = Vec::new();
        for _ in 0..101 {
            let (began, reply) = (Instant::now(), at.app.engine.quote("ann", json!({"cart": cart_of(20)})).await);
            times.push(began.elapsed());
            reply.is(200);
        }
        medians.push(format!("{:.1} ms", times.select_nth_unstable(50).1.as_secs_f64() * 1000.0));
    }
    report.figure("a quote with 20 such coupons, and with 30", medians.join(", and "));
    Ok(())
}
