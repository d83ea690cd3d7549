//! `POST /v1/prices`.

use sea_orm::{ConnectionTrait, TransactionTrait};
use serde_json::{Value, json};
use testkit::app::{App, Client, Tier, from_now};
use testkit::{eventually, on_both_tiers};

on_both_tiers!(products_get_their_prices_and_badges, a_shops_key_prices_only_its_own_products_and_a_page_is_bounded);

async fn automatic(maker: &Client, name: &str, mut terms: Value) -> String {
    (terms["name"], terms["automatic"], terms["stock"]) = (json!(name), json!(true), Value::Null);
    terms["per_customer_limit"] = terms["per_customer_limit"].take();
    maker.template(terms).await
}

fn percent(percent: i64) -> Value {
    json!({"type": "percent_off", "basis_points": 100 * percent})
}

fn page(more: Value) -> Value {
    let mut page = json!({"currency": "EUR", "products": [
        {"id": "shoe", "shop_id": "a", "sku": "A", "unit_price": 15_000, "tags": ["shoes"]},
        {"id": "sock", "shop_id": "a", "sku": "B", "unit_price": 1000, "tags": ["socks"], "floor_price": 950},
    ]});
    page.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    page
}

fn each(reply: &Value, field: &str) -> Value {
    reply["products"].as_array().unwrap().iter().map(|product| product[field].clone()).collect()
}

async fn once_priced_at(engine: &Client, request: Value, prices: [i64; 2]) -> Value {
    let ask = async || {
        Some(engine.post("/v1/prices", request.clone()).await.is(200)).filter(|it| each(it, "price") == json!(prices))
    };
    eventually(&format!("the prices {prices:?}"), ask).await
}

async fn products_get_their_prices_and_badges(tier: Tier) {
    let app = App::start(tier).await;
    let (a, b, tomorrow) = (app.shop("a").await, app.shop("b").await, from_now(86_400));
    let on = |tag: &str| json!({"any": [tag]});
    let sets = automatic(
        &a,
        "Socks",
        json!({"discount": percent(100), "line_tags": on("socks"), "sets": {"buy": 2, "get": 1}}),
    )
    .await;
    let once =
        automatic(&a, "Once", json!({"discount": percent(90), "line_tags": on("shoes"), "per_customer_limit": 1}))
            .await;
    automatic(&b, "Another shop's", json!({"discount": percent(80)})).await;
    automatic(&a, "Tomorrow", json!({"discount": percent(50), "line_tags": on("shoes"), "starts_at": tomorrow})).await;
    let list = json!({"discount": {"type": "price_list"}, "prices": {"A": 9000, "B": 500}, "cart_tags": on("member")});
    automatic(&a, "Members", list).await;
    let sale = automatic(&a, "Shoes", json!({"discount": percent(20), "line_tags": on("shoes")})).await;

    let reply = once_priced_at(&app.engine, page(json!({})), [12_000, 1000]).await;

    let badge = |id: &str, name: &str, summary: &str| json!([{"template_id": id, "name": name, "summary": summary}]);
    assert_eq!(each(&reply, "applied"), json!([[{"template_id": sale, "name": "Shoes", "amount": 3000}], []]));
    assert_eq!(each(&reply, "offers"), json!([badge(&once, "Once", "90% off"), badge(&sets, "Socks", "3 for 2")]));
    let time = |value: &Value| chrono::DateTime::parse_from_rfc3339(value.as_str().unwrap()).unwrap().timestamp();
    assert_eq!(time(&reply["valid_until"]), time(&json!(tomorrow)));
    once_priced_at(&app.engine, page(json!({"at": reply["valid_until"]})), [7500, 1000]).await;
    once_priced_at(&app.engine, page(json!({"tags": ["member"]})), [9000, 950]).await;
    once_priced_at(&app.engine, page(json!({"currency": "USD"})), [15_000, 1000]).await;

    automatic(&app.admin, "The platform's", json!({"discount": percent(10)})).await;
    once_priced_at(&app.engine, page(json!({})), [10_800, 950]).await;
    let own = app.engine.with_key(&app.key(json!({"role": "checkout", "shop_id": "a"})).await);
    once_priced_at(&own, page(json!({})), [12_000, 1000]).await;
}

async fn a_shops_key_prices_only_its_own_products_and_a_page_is_bounded(tier: Tier) {
    let app = App::start(tier).await;
    app.shop("b").await;
    let of_b = app.engine.with_key(&app.key(json!({"role": "checkout", "shop_id": "b"})).await);
    let of_size = |count| page(json!({"products": vec![json!({"id": "1", "unit_price": 1}); count]}));

    of_b.post("/v1/prices", page(json!({}))).await.is_invalid("products[0].shop_id");
    app.engine.anonymous().post("/v1/prices", page(json!({}))).await.is(401);
    assert_eq!(app.engine.post("/v1/prices", of_size(0)).await.is(200), json!({"products": [], "valid_until": null}));
    app.engine.post("/v1/prices", of_size(1000)).await.is(200);
    app.engine.post("/v1/prices", of_size(1001)).await.is_invalid("products");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_page_is_priced_while_the_tables_are_locked() {
    let app = App::start(Tier::Cluster).await;
    automatic(&app.admin, "List", json!({"discount": {"type": "price_list"}, "prices": {"A": 9000}})).await;
    crate::redis_cluster::marks_are_swept(&app).await;
    once_priced_at(&app.engine, page(json!({})), [9000, 1000]).await;

    let lock = app.backing.sql().await.begin().await.unwrap();
    lock.execute_unprepared("LOCK TABLE templates, template_skus, coupons").await.unwrap();

    assert_eq!(each(&app.engine.post("/v1/prices", page(json!({}))).await.is(200), "price"), json!([9000, 1000]));
    lock.rollback().await.unwrap();
}
