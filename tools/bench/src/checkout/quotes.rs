//! Pricing a cart from a full wallet.

use anyhow::ensure;
use serde_json::json;

use super::CONNECTIONS;
use crate::installation::Installation;
use crate::load::{self, Post, Sample, Until};
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::Report;
use crate::rounds::Rounds;
use crate::{cart, templates};

const CUSTOMER: &str = "collector";
const WALLET_COUPONS: usize = 50;
/// The rest are the shops'.
const PLATFORM_COUPONS: usize = 10;

#[derive(Clone, Copy)]
enum Work {
    Quote,
    ReadWallet,
}

pub async fn measure(rounds: Rounds, installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    fill_wallet(installation).await?;
    let round = async |work| match work {
        Work::Quote => quote(installation, 20, CONNECTIONS, rounds.length()).await,
        Work::ReadWallet => read_wallet(installation, rounds.length()).await,
    };
    let [quotes, wallets] = rounds.alternate([Work::Quote, Work::ReadWallet], round).await?;
    report.rates("a wallet of 50", &[("quotes of 20 lines", &quotes), ("reading it", &wallets)]);
    report.ratio("quotes, to reading the wallet", quotes.rate_to(&wallets), AtLeast(0.5));

    let [large, small] =
        rounds.alternate([2000, 200], async |lines| quote(installation, lines, 1, rounds.length()).await).await?;
    report.rates("a lone quote", &[("2,000 lines", &large), ("200 lines", &small)]);
    report.ratio(
        "a 2,000-line quote, latency to a 200-line one's",
        large.ratio_to(&small, |round| round.p50_ms),
        AtMost(12.0),
    );
    Ok(())
}

/// Each coupon has a template of its own and is good for the cart, so a quote must weigh them all.
async fn fill_wallet(installation: &Installation) -> anyhow::Result<()> {
    let app = &installation.app;
    for number in 0..cart::SHOPS {
        app.shop(&cart::shop_id(number)).await;
    }
    for number in 0..WALLET_COUPONS {
        let shop_id = (number >= PLATFORM_COUPONS).then(|| cart::shop_id(number));
        let discount = match number % 2 {
            0 => json!({"type": "amount_off", "amount": 100 + 10 * number}),
            _ => json!({"type": "percent_off", "basis_points": 500 + 10 * number}),
        };
        let template_id = templates::create(&app.admin, json!({"shop_id": shop_id, "discount": discount})).await?;
        app.engine.coupon(&template_id.to_string(), CUSTOMER).await;
    }
    installation.wait_until_idle().await;

    let price = app.engine.quote(CUSTOMER, json!({"cart": cart::of(20)})).await.is(200);
    let applied = price["applied"].as_array().map_or(0, Vec::len);
    ensure!(applied == cart::SHOPS + 1, "a quote applied {applied} coupons, and not one for each issuer");
    Ok(())
}

async fn quote(installation: &Installation, lines: usize, connections: usize, until: Until) -> anyhow::Result<Sample> {
    let body = json!({"customer_id": CUSTOMER, "cart": cart::of(lines)}).to_string();
    let round = load::run(installation.engine, connections, until, async |connection, _| {
        let post = Post { path: "/v1/quotes", api_key: &installation.checkout_key, idempotency_key: None, body: &body };
        connection.post(post, 200).await.map(drop)
    });
    round.await
}

async fn read_wallet(installation: &Installation, until: Until) -> anyhow::Result<Sample> {
    let path = format!("/v1/customers/{CUSTOMER}/coupons?limit={WALLET_COUPONS}");
    let round = load::run(installation.engine, CONNECTIONS, until, async |connection, _| {
        connection.get_with_key(&path, &installation.checkout_key, 200).await.map(drop)
    });
    round.await
}
