//! Feeds, views and likes, on the cluster tier.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::ensure;
use serde_json::json;
use testkit::app::{Tier, WITH_DISCOVERY};

use super::CONNECTIONS;
use crate::claims::claimants::{self, Claimants};
use crate::installation::Installation;
use crate::load::{self, Post};
use crate::report::Bound::AtLeast;
use crate::report::{Report, grouped};
use crate::rounds::Rounds;
use crate::templates;

const FOLLOWED_SHOPS: usize = 200;
const OFFERS_OF_A_SHOP: usize = 3;
/// Of the feed and of the wallet.
const PAGE: usize = 20;

pub async fn measure(rounds: Rounds, report: &mut Report) -> anyhow::Result<()> {
    let installation = &Installation::start(Tier::Cluster, &[WITH_DISCOVERY]).await?;
    let discovery = load::address_of(installation.app.discovery_process(), "discovery")?;
    feed(rounds, installation, discovery, report).await?;
    views(rounds, installation, discovery, report).await?;
    likes(rounds, installation, discovery, report).await
}

async fn feed(
    rounds: Rounds,
    installation: &Installation,
    discovery: SocketAddr,
    report: &mut Report,
) -> anyhow::Result<()> {
    let (app, client) = (&installation.app, installation.app.discovery());
    for number in 0..FOLLOWED_SHOPS * OFFERS_OF_A_SHOP {
        let shop = format!("shop-{}", number % FOLLOWED_SHOPS);
        if number < FOLLOWED_SHOPS {
            app.admin.post("/admin/v1/shops", json!({"id": shop, "name": shop})).await.is(201);
            client.request("PUT", &format!("/v1/customers/ann/follows/{shop}")).await.is(204);
        }
        let template = templates::create(&app.admin, json!({"shop_id": shop})).await?;
        if number < PAGE {
            app.engine.claim(&template.to_string(), "ann").await.is(201);
        }
    }
    let [feed, wallet] = ["feed", "coupons"].map(|list| format!("/v1/customers/ann/{list}?limit={PAGE}"));
    for page in [client.get(&feed).await, app.engine.get(&wallet).await] {
        ensure!(page.is(200)["data"].as_array().map(Vec::len) == Some(PAGE), "a page is not full");
    }
    installation.wait_until_idle().await;

    let round = async |(server, path): (SocketAddr, &String)| {
        let read = async |connection: &mut load::Connection, _| {
            connection.get_with_key(path, &installation.checkout_key, 200).await.map(drop)
        };
        load::run(server, CONNECTIONS, rounds.length(), read).await
    };
    let [feed, wallet] = rounds.alternate([(discovery, &feed), (installation.engine, &wallet)], round).await?;
    report.rates("a page of 20", &[("the feed of 200 shops", &feed), ("a wallet", &wallet)]);
    report.ratio("a feed's page, to a wallet's", feed.rate_to(&wallet), AtLeast(0.5));
    Ok(())
}

async fn views(
    rounds: Rounds,
    installation: &Installation,
    discovery: SocketAddr,
    report: &mut Report,
) -> anyhow::Result<()> {
    let id = templates::create(&installation.app.admin, json!({})).await?;
    let (path, mut sent) = (format!("/v1/templates/{id}/views"), 0);
    let round = async |server| {
        let step = async |connection: &mut load::Connection, _| {
            if server != discovery {
                return connection.get(format_args!("/v1/templates/{id}"), 200).await.map(drop);
            }
            let body = &format!(r#"{{"visitor_id":"{:x}"}}"#, rand::random::<u64>());
            connection.post(Post { path: &path, api_key: "", idempotency_key: None, body }, 204).await.map(drop)
        };
        let sample = load::run(server, CONNECTIONS, rounds.length(), step).await?;
        sent += if server == discovery { sample.steps } else { 0 };
        Ok(sample)
    };
    let [views, lookups] = rounds.alternate([discovery, installation.engine], round).await?;
    report.rates("one hot template", &[("views", &views), ("lookups", &lookups)]);
    report.ratio("views, to hot lookups", views.rate_to(&lookups), AtLeast(0.5));

    // The passing of this time is what is promised.
    tokio::time::sleep(Duration::from_secs(5)).await;
    let stats = installation.app.admin.get(&format!("/admin/v1/templates/{id}/stats")).await.is(200);
    let error = 100.0 * (stats["unique_viewers"].as_f64().unwrap_or(0.0) / sent as f64 - 1.0);
    report.target("unique viewers, 5 s after the last view", format!("{error:+.2}%"), "within 3%", error.abs() <= 3.0);
    let saves = installation.app.discovery_process().metric("viewer_saves_total").await;
    report.figure("views, and the SQL transactions for them", format!("{} and {saves}", grouped(sent as f64)));
    Ok(())
}

async fn likes(
    rounds: Rounds,
    installation: &Installation,
    discovery: SocketAddr,
    report: &mut Report,
) -> anyhow::Result<()> {
    let round = async |server| {
        if server != discovery {
            return Claimants::at(installation).win(installation, rounds.length()).await;
        }
        let id = templates::create(&installation.app.admin, json!({})).await?;
        let like = async |connection: &mut load::Connection, _| {
            let customer = rand::random::<u64>();
            connection
                .put(format_args!("/v1/customers/{customer:016x}/likes/{id}"), &installation.checkout_key, 204)
                .await
                .map(drop)
        };
        load::run(discovery, claimants::CONNECTIONS, rounds.length(), like).await
    };
    let [likes, claims] = rounds.alternate([discovery, installation.engine], round).await?;
    installation.app.verify().await;
    report.rates("one template", &[("likes", &likes), ("winning claims", &claims)]);
    report.ratio("likes, to winning claims", likes.rate_to(&claims), AtLeast(0.5));
    Ok(())
}
