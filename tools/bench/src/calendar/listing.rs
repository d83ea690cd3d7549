//! A listing page's prices in one call, against a quote for each of its products.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::carts::{self, Line};
use super::offers::{self, pick};
use super::shop::{Quotes, Shop};
use crate::Run;
use crate::installation::Installation;
use crate::load::Until;
use crate::report::Bound::AtLeast;
use crate::report::Report;

const SHOP: &str = "listing";
const PRODUCTS: usize = 200;
const PRICES: usize = 50_000;

pub async fn measure(
    run: &Run,
    installation: &Installation,
    sales: &[Vec<Line>],
    report: &mut Report,
) -> anyhow::Result<()> {
    let lines =
        sales.iter().flat_map(|lines| carts::quote(0, lines, SHOP)["cart"]["lines"].as_array().cloned()).flatten();
    let by_sku = BTreeMap::from_iter(lines.map(|line| (pick("order", &line["sku"], u64::MAX), line)));
    let mut products = Vec::from_iter(by_sku.into_values().take(PRODUCTS));
    for (place, product) in products.iter_mut().enumerate() {
        (product["id"], product["quantity"]) = (json!(place.to_string()), json!(1));
    }
    let offers = (0..1000).map(offers::on_a_tag).chain([price_list(&products)]);
    let visitors = Shop::open(installation, SHOP, offers).await.visitors(installation, &[]);

    let quote =
        |line: &Value| json!({"automatic": true, "cart": {"currency": "EUR", "tags": ["member"], "lines": [line]}});
    let one_by_one = Quotes {
        bodies: products.iter().map(|line| quote(line).to_string()).collect(),
        ..visitors.at(visitors.server)
    };
    products.iter_mut().filter_map(Value::as_object_mut).for_each(|product| _ = product.remove("quantity"));
    let page = json!({"currency": "EUR", "tags": ["member"], "products": products});
    let at_once = Quotes { path: "/v1/prices", bodies: vec![page.to_string()], ..visitors };

    let steps = Until::Steps(5 * PRODUCTS);
    let [pages, quotes] =
        run.rounds.brief().alternate([&at_once, &one_by_one], async |calls| calls.run(1, steps).await).await?;
    let took = pages.median(|round| round.p50_ms);
    report.target(
        "200 products among 1,000 offers and 50,000 prices, over HTTP",
        format!("{took:.2} ms"),
        "< 1 ms",
        took < 1.0,
    );
    report.rates("a listing page", &[("200 products at once", &pages), ("a quote of one product", &quotes)]);
    let pages_to_quotes = pages.rate_to(&quotes);
    report.ratio("that call, to 200 quotes in turn", pages_to_quotes * PRODUCTS as f64, AtLeast(20.0));
    Ok(())
}

/// Every other product has a fifth off.
fn price_list(products: &[Value]) -> Value {
    let on_the_page = products
        .iter()
        .step_by(2)
        .filter_map(|it| Some((it["sku"].as_str()?.to_owned(), it["unit_price"].as_i64()? * 4 / 5)));
    let prices =
        BTreeMap::from_iter(on_the_page.chain((0..).map(|number| (format!("ELSEWHERE-{number}"), 100))).take(PRICES));
    json!({"name": "Members' prices", "automatic": true, "stock": null, "discount": {"type": "price_list"}, "prices": prices})
}
