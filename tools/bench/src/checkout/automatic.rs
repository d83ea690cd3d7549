//! Quotes among many automatic templates. The customer has the wallet of 50 that `quotes` filled.

use anyhow::ensure;
use serde_json::{Value, json};
use testkit::eventually;

use super::{CONNECTIONS, quotes};
use crate::installation::Installation;
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::Report;
use crate::rounds::Rounds;
use crate::{cart, templates};

const CATEGORIES: usize = 40;

pub async fn measure(rounds: Rounds, installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    let wallet_shops: Vec<String> = (0..cart::SHOPS).map(cart::shop_id).collect();
    let request = |automatic| json!({"customer_id": quotes::CUSTOMER, "cart": tagged_cart(20, &wallet_shops), "automatic": automatic});
    create(installation, &wallet_shops, 200).await?;
    let round = async |request: &Value| quotes::repeat(installation, request, CONNECTIONS, rounds.length()).await;
    let [with, without] = rounds.alternate([&request(true), &request(false)], round).await?;
    report.rates("quotes of 20 lines", &[("200 automatic templates", &with), ("none", &without)]);
    report.ratio("quotes among 200 automatic templates, to none", with.rate_to(&without), AtLeast(0.5));

    let mut requests = Vec::new();
    for (shop, lines, templates) in [("large", 2000, 1000), ("small", 200, 400)] {
        installation.app.shop(shop).await;
        create(installation, &[shop.to_owned()], templates).await?;
        requests.push(json!({"cart": tagged_cart(lines, &[shop.to_owned()]), "automatic": true}));
    }
    let round = async |request: &Value| quotes::repeat(installation, request, 1, rounds.length()).await;
    let [large, small] = rounds.alternate([&requests[0], &requests[1]], round).await?;
    report.rates("a lone quote", &[("2,000 lines, 1,000 templates", &large), ("200 lines, 400 templates", &small)]);
    report.ratio(
        "2,000 lines against 1,000 templates, latency to 200 against 400",
        large.ratio_to(&small, |round| round.p50_ms),
        AtMost(12.0),
    );
    Ok(())
}

/// Each line has its department, one of two, and its category.
fn tagged_cart(lines: usize, shops: &[String]) -> Value {
    let mut cart = cart::of(lines);
    for (number, line) in cart["lines"].as_array_mut().into_iter().flatten().enumerate() {
        line["shop_id"] = json!(shops[number % shops.len()]);
        line["tags"] = json!([format!("department:{}", number % 2), format!("category:{}", number % CATEGORIES)]);
    }
    cart
}

/// A shop's calendar: most offers are on a category, and one in ten each is on a department or on everything.
fn terms(number: usize) -> Value {
    let percent = |points| json!({"type": "percent_off", "basis_points": points});
    let mut terms = match number % 7 {
        0 => json!({"discount": percent(10_000), "sets": {"buy": 2, "get": 1}}),
        1 => json!({"discount": {"type": "amount_off", "amount": 100 + number}, "min_spend": 5000}),
        2 => {
            json!({"discount": {"type": "tiered", "tiers": [{"min_spend": 2000, "discount": percent(500)}, {"min_spend": 9000, "discount": percent(900)}]}})
        }
        3 => json!({"discount": percent(1000 + number), "cart_tags": {"any": ["member"]}}),
        4 => json!({"discount": percent(300 + number), "stack_group": "on top"}),
        _ => json!({"discount": percent(500 + number)}),
    };
    terms["line_tags"] = match number % 10 {
        0 => Value::Null,
        1 => json!({"any": ["department:0"]}),
        _ => json!({"any": [format!("category:{}", number % CATEGORIES)]}),
    };
    (terms["automatic"], terms["stock"], terms["per_customer_limit"]) = (json!(true), Value::Null, Value::Null);
    terms
}

async fn create(installation: &Installation, shops: &[String], count: usize) -> anyhow::Result<()> {
    let app = &installation.app;
    for number in 0..count {
        let mut terms = terms(number / shops.len());
        terms["shop_id"] = json!(shops[number % shops.len()]);
        templates::create(&app.admin, terms).await?;
    }
    installation.wait_until_idle().await;
    let quote = async || {
        app.engine.post("/v1/quotes", json!({"cart": tagged_cart(20, shops), "automatic": true})).await.is(200)
    };
    let price = eventually("the offers", async || Some(quote().await).filter(|price| price["discount"] != 0)).await;
    ensure!(price["unusable"].as_array().is_some_and(|rivals| !rivals.is_empty()), "no automatic template had a rival");
    Ok(())
}
