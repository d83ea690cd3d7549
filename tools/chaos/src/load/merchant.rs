//! Templates, more stock, files, and grants through Kafka.

use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::{Value, json};
use testkit::app::{from_now, template_body};

use super::actor::{Actor, id_in};
use super::shopper::{CATEGORIES, RECENT_TEMPLATES, SHOP};
use crate::history::{File, Template};

pub async fn open_shop(actor: &mut Actor<'_>) {
    actor
        .write_expecting_success("shops", "admin", |admin| {
            admin.post("/admin/v1/shops", json!({"id": SHOP, "name": SHOP}))
        })
        .await;
}

/// Most have no counter at all. The budgets, stocks and limits of the rest are reached within a short run.
pub async fn fill_calendar(actor: &mut Actor<'_>) {
    for category in 0..CATEGORIES {
        let terms = json!({
            "shop_id": (category % 6 != 0).then_some(SHOP), "automatic": true, "restore_on_refund": category % 2 == 0,
            "line_tags": {"any": [format!("category:{category}")]},
            "discount": {"type": "percent_off", "basis_points": 1000 + 100 * category},
            "budget": (category % 5 == 0).then_some(8000), "stock": (category == 7).then_some(60),
            "per_customer_limit": (category % 9 == 1).then_some(2),
        });
        let template = create(actor, terms).await;
        actor.run.history.calendar.borrow_mut().extend(template);
    }
}

pub async fn launch_or_restock(actor: &mut Actor<'_>) {
    let on_sale = actor.run.history.on_sale.borrow().len();
    if on_sale > RECENT_TEMPLATES && actor.random.random_ratio(1, 4) {
        let index = on_sale - actor.random.random_range(1..=RECENT_TEMPLATES);
        restock(actor, index).await;
    } else {
        launch(actor).await;
    }
}

/// Stocks and budgets are small, so that most of them run out.
async fn launch(actor: &mut Actor<'_>) {
    let random = &mut actor.random;
    let discounts = [
        json!({"type": "amount_off", "amount": 500}),
        json!({"type": "percent_off", "basis_points": 1250}),
        json!({"type": "fixed_price", "amount": 150}),
    ];
    let sets = [
        json!({"buy": 2, "get": 1}),
        json!({"buy": 1, "get": 4, "up_to": true, "pick": "cheapest_in_set"}),
        json!({"parts": [{"skus": ["MAIN"]}, {"quantity": 1}]}),
    ];
    let mut terms = json!({
        "shop_id": random.random_bool(0.7).then_some(SHOP),
        "discount": discounts.choose(random),
        "stock": random.random_range(10..80),
        "per_customer_limit": random.random_range(1..=3),
        "budget": random.random_bool(0.5).then(|| random.random_range(1000..8000)),
        "restore_on_refund": random.random_bool(0.5),
        "automatic": random.random_ratio(1, 4),
        "sets": random.random_ratio(1, 3).then(|| sets.choose(random)),
        "undiscounted_only": random.random_ratio(1, 8),
        "max_total_basis_points": random.random_ratio(1, 8).then_some(4000),
        "shipping_discount": random.random_ratio(1, 4).then(|| json!({"type": "fixed_price", "amount": 100})),
        "alone_in_group": random.random_ratio(1, 4),
        "stack_group": random.random_bool(0.5).then_some("on top"),
    });
    if terms["sets"].is_null() && random.random_ratio(1, 5) {
        (terms["discount"], terms["prices"]) = (json!({"type": "price_list"}), json!({"MAIN": 250}));
    }
    let Some(mut template) = create(actor, terms).await else { return };
    if !template.is_automatic && actor.random.random_bool(0.5) {
        let code = actor.name("CODE");
        let created = actor
            .write_expecting_success("codes", "admin", |admin| admin.create_code(&template.id.to_string(), &code))
            .await;
        template.code = created.map(|_| code);
    }
    actor.run.history.on_sale.borrow_mut().push(template);
}

pub async fn create(actor: &mut Actor<'_>, terms: Value) -> Option<Template> {
    let mut body = template_body(terms);
    // Left out, it would be the time by the service's clock, which may be ahead.
    body["starts_at"] = json!(from_now(-60));
    let id = id_in(
        &actor
            .write_expecting_success("templates", "admin", |admin| admin.post("/admin/v1/templates", body.clone()))
            .await?,
    );
    for engine in actor.run.cluster.apis("engine") {
        super::look_up(actor.run, engine, id).await;
    }
    Some(Template {
        id,
        stock_of: id,
        stock: body["stock"].as_i64(),
        per_customer_limit: body["per_customer_limit"].as_i64(),
        budget: body["budget"].as_i64(),
        restores: body["restore_on_refund"] == true,
        is_automatic: body["automatic"] == true,
        code: None,
    })
}

async fn restock(actor: &mut Actor<'_>, index: usize) {
    let (on_sale, add) = (&actor.run.history.on_sale, actor.random.random_range(1..20));
    let path = format!("/admin/v1/templates/{}/stock", on_sale.borrow()[index].id);
    if actor
        .write_expecting_success("restockings", "admin", |admin| admin.post(&path, json!({"add": add})))
        .await
        .is_some()
    {
        on_sale.borrow_mut()[index].stock.iter_mut().for_each(|stock| *stock += add);
    }
}

/// With no limit for each customer, which would hide a row or a grant that is served twice.
async fn create_for_bulk(actor: &mut Actor<'_>, stock: Option<i64>) -> Option<Template> {
    let template = create(actor, json!({"stock": stock, "per_customer_limit": null, "claimable": false})).await?;
    actor.run.history.in_bulk.borrow_mut().push(template.clone());
    Some(template)
}

pub async fn send_file(actor: &mut Actor<'_>) {
    // A worker takes 4,000 rows at a time, so the larger files can be interrupted between their steps.
    let rows = if actor.random.random_ratio(1, 4) { actor.random.random_range(4001..13_000) } else { 300 };
    let stock = actor.random.random_ratio(1, 4).then_some(rows * 2 / 3);
    let Some(template) = create_for_bulk(actor, stock).await else { return };
    let customers: Vec<_> = (0..rows).map(|_| format!("member-{}", actor.random.random_range(0..rows * 10))).collect();
    let file = format!("customer_id\n{}\n", customers.join("\n"));
    if let Some(accepted) = actor
        .write_expecting_success("files", "admin", |admin| admin.upload(&template.id.to_string(), file.clone()))
        .await
    {
        let customers = customers.into_iter().collect();
        actor.run.history.files.borrow_mut().push(File {
            distribution: id_in(&accepted),
            template: template.id,
            rows,
            customers,
        });
    }
}

pub async fn send_grants(actor: &mut Actor<'_>) {
    let Some(template) = create_for_bulk(actor, None).await else { return };
    let ids: Vec<_> = (0..20).map(|_| actor.name("grant")).collect();
    let messages = ids
        .iter()
        .chain(&ids[..5])
        .map(|id| json!({"id": id, "template_id": template.id, "customer_id": "ann"}).to_string());
    let topic = actor.run.cluster.backing.topic_unchecked("grants.v1");
    topic.send(&template.id.to_string(), messages).await;
    ids.iter().for_each(|_| actor.run.history.count("grants"));
    actor.run.history.grants.borrow_mut().extend(ids);
}
