//! Versions and currencies of one offer.

use serde_json::{Value, json};
use testkit::app::{App, Client, Request, Tier, cart, from_now, id_of, template_body};
use testkit::{eventually, on_both_tiers};

use crate::visitor::{Visitor, assert_says};
use crate::{count_status, send_all};

on_both_tiers!(
    a_correction_keeps_the_codes_the_limits_and_the_pause,
    versions_that_share_a_stock_sell_it_once_under_a_race,
    earlier_holds_and_refunds_go_on_using_a_shared_budget,
    a_code_means_the_template_in_the_carts_currency,
    a_scheduled_file_follows_the_campaign,
);

pub fn replace(admin: &Client, id: &str, terms: Value) -> Request {
    admin.post(&format!("/admin/v1/templates/{id}/replace"), template_body(terms))
}

pub fn cart_in(currency: &str) -> Value {
    let mut cart = cart(json!([{"unit_price": 3000}]));
    cart["currency"] = json!(currency);
    cart
}

fn sale(code: &str) -> Value {
    json!({"codes": [code], "confirm": true})
}

async fn a_correction_keeps_the_codes_the_limits_and_the_pause(tier: Tier) {
    let app = App::start(tier).await;
    let old = app.admin.template(json!({"name": "Sprnig"})).await;
    app.admin.create_code(&old, "SPRING").await.is(201);
    let codes = format!("/admin/v1/templates/{old}/codes");
    app.admin.post(&codes, json!({"count": 2})).await.is(202);
    let printed = eventually("the batch", async || {
        Some(app.admin.list(&format!("{codes}?single_use=true")).await).filter(|codes| codes.len() == 2)
    })
    .await;
    let [used, unused] = [0, 1].map(|place| printed[place]["code"].as_str().unwrap());
    app.engine.hold("1", "ann", sale(used)).await.is(201);
    app.admin.change_template(&old, "pause").await;

    let new = replace(&app.admin, &old, json!({"name": "Spring"})).await.is(201);

    assert_eq!(json!([new["campaign_id"], new["status"]]), json!([old, "paused"]));
    app.engine.hold("2", "bob", sale(unused)).await.is_problem(409, "template_paused");
    app.admin.change_template(&id_of(&new), "resume").await;
    app.engine.hold("3", "cat", sale(used)).await.is_problem(409, "code_used");
    app.engine.hold("4", "ann", sale("SPRING")).await.is_problem(409, "customer_limit_reached");
    app.engine.claim(&id_of(&new), "ann").await.is_problem(409, "customer_limit_reached");
    app.admin.grant(&id_of(&new), "ann").await.is_problem(409, "customer_limit_reached");
    assert_eq!(app.admin.distribute(app.admin.upload(&id_of(&new), "ann\ndan\n")).await["granted"], 1);
    for (customer, code) in [("bob", unused), ("cat", "SPRING")] {
        assert_eq!(
            app.engine.hold(customer, customer, sale(code)).await.is(201)["applied"][0]["template_id"],
            new["id"]
        );
    }
    assert_eq!(app.admin.list(&format!("/admin/v1/templates/{}/codes", id_of(&new))).await.len(), 3);
    replace(&app.admin, &old, json!({})).await.is_problem(409, "template_ended");

    let campaign = eventually("the figures", async || {
        let campaign = app.admin.get(&format!("/admin/v1/campaigns/{}", id_of(&new))).await.is(200);
        Some(campaign).filter(|campaign| campaign["currencies"][0]["orders"] == 3)
    })
    .await;
    assert_eq!(json!([campaign["id"], campaign["currencies"][0]["discount"]]), json!([old, 1500]));
    assert_eq!(app.admin.list("/admin/v1/templates?replaced=false").await.len(), 1);
    let page = Visitor::new(&app, testkit::app::OPERATOR_KEY).await.get(&format!("/admin/templates/{old}")).await;
    assert_says(&page, &["The whole campaign", "Orders in EUR 3", "Sprnig", "Spring"]);
    app.verify().await;
}

async fn versions_that_share_a_stock_sell_it_once_under_a_race(tier: Tier) {
    let app = App::start(tier).await;
    let old = app.admin.template(json!({"stock": 10})).await;
    app.admin.create_code(&old, "TEN").await.is(201);
    let held = app.engine.hold("held", "early", json!({"codes": ["TEN"]})).await.is(201);
    let step = |number| match (format!("c{number}"), number) {
        (_, 6) => replace(&app.admin, &old, json!({"stock": "remaining"})),
        (customer, _) if number % 2 == 0 => app.engine.claim_code("TEN", &customer),
        (customer, _) => app.engine.hold(&customer, &customer, sale("TEN")),
    };

    let mut replies = send_all((0..40).map(step), 8).await;

    let new = id_of(&replies.remove(6).is(201));
    assert_eq!(count_status(&replies, 201), 9);
    let others =
        Vec::from_iter(replies.iter().filter(|it| it.status != 201 && it.code() != "sold_out").map(|it| &it.text));
    assert!(others.is_empty(), "{others:?}");
    app.engine.release(&held).await.is(200);
    app.admin.post(&format!("/admin/v1/templates/{new}/stock"), json!({"add": 1})).await.is(200);
    for (customer, status) in [("x", 201), ("y", 201), ("z", 409)] {
        app.engine.claim_code("TEN", customer).await.is(status);
    }
    app.admin.post("/admin/v1/templates", template_body(json!({"stock": "remaining"}))).await.is_invalid("stock");
    app.verify().await;
}

async fn earlier_holds_and_refunds_go_on_using_a_shared_budget(tier: Tier) {
    let app = App::start(tier).await;
    let old = app.admin.template(json!({"budget": 1500})).await;
    app.admin.create_code(&old, "FIVE").await.is(201);
    let paid = app.engine.hold("1", "ann", sale("FIVE")).await.is(201);
    let kept = app.engine.coupon(&old, "bob").await;
    let new = id_of(&replace(&app.admin, &old, json!({"budget": "remaining"})).await.is(201));

    app.engine.buy("2", "bob", json!({"coupon_ids": [kept]})).await;
    app.engine.hold("3", "cat", sale("FIVE")).await.is(201);
    app.engine.hold("4", "dan", sale("FIVE")).await.is_problem(409, "budget_exhausted");
    app.engine.refund(&paid, json!({"refund_id": "r"})).await.is(201);

    assert_eq!(app.admin.read_template(&new).await["budget_used"], 1000);
    app.engine.hold("5", "dan", sale("FIVE")).await.is(201);
    replace(&app.admin, &new, json!({"budget": "remaining", "currency": "GBP"})).await.is_invalid("budget");
    app.verify().await;
}

async fn a_code_means_the_template_in_the_carts_currency(tier: Tier) {
    let app = App::start(tier).await;
    let euros = app.admin.template(json!({})).await;
    app.admin.create_code(&euros, "BOTH").await.is(201);
    let in_pounds = json!({"currency": "GBP", "campaign_of": euros, "discount": {"type": "amount_off", "amount": 400}});
    let create = || app.admin.post("/admin/v1/templates", template_body(in_pounds.clone()));
    let mut created = send_all([create(), create()], 2).await;
    created.sort_by_key(|reply| reply.status);
    let pounds = id_of(&created[0].is(201));
    created[1].is_problem(409, "currency_taken");
    let order = |currency| json!({"codes": ["both"], "cart": cart_in(currency), "confirm": true});

    for (customer, currency, discount) in [("ann", "EUR", 500), ("bob", "GBP", 400)] {
        let quoted = json!({"codes": ["both"], "cart": cart_in(currency)});
        assert_eq!(app.engine.quote(customer, quoted).await.is(200)["discount"], discount);
        assert_eq!(app.engine.hold(customer, customer, order(currency)).await.is(201)["discount"], discount);
    }
    app.engine.hold("dollars", "cat", order("USD")).await.is_problem(409, "currency_mismatch");
    let racing = (0..12).map(|number| app.engine.hold(&number.to_string(), "dan", order(["EUR", "GBP"][number % 2])));
    assert_eq!(count_status(&send_all(racing, 12).await, 201), 1);
    let claim = app.engine.post("/v1/customers/eve/coupons", json!({"code": "BOTH", "currency": "GBP"})).await;
    assert_eq!(claim.is(201)["template_id"], pounds);

    let shop = app.shop("acme").await;
    let joining = template_body(json!({"currency": "USD", "campaign_of": euros}));
    assert!([404, 422].contains(&shop.post("/admin/v1/templates", joining).await.status));
    let of_a_shop = template_body(json!({"currency": "USD", "campaign_of": euros, "shop_id": "acme"}));
    app.admin.post("/admin/v1/templates", of_a_shop).await.is(422);
    app.verify().await;
}

async fn a_scheduled_file_follows_the_campaign(tier: Tier) {
    let app = App::start(tier).await;
    let old = app.admin.template(json!({})).await;
    let file = id_of(&app.admin.upload(&old, "ann\nbob\n").query("send_at", &from_now(3600)).await.is(202));
    let new = replace(&app.admin, &old, json!({})).await.is(201);

    app.admin.act(&format!("/admin/v1/distributions/{file}/reschedule")).await.is(202);

    assert_eq!(app.admin.distribution_once(&file, "completed").await["granted"], 2);
    assert_eq!(app.engine.wallet("ann").await[0]["template_id"], new["id"]);
    app.verify().await;
}

#[tokio::test]
async fn a_definition_makes_the_same_template_in_another_installation() {
    let (staging, live) = (App::start(Tier::Embedded).await, App::start(Tier::Embedded).await);
    let terms = json!({
        "skus": ["A", "B"], "min_spend": 100, "budget": 900, "per_customer_budget": 700, "limit_period": {"days": 90},
        "for_support": true, "starts_at": "2100-01-01T00:00:00Z", "metadata": {"ticket": "7"}, "per_customer_limit": null,
    });
    let definition =
        async |app: &App, id: &str| app.admin.get(&format!("/admin/v1/templates/{id}/definition")).await.is(200);
    let original = definition(&staging, &staging.admin.template(terms.clone()).await).await;

    let copy = id_of(&live.admin.post("/admin/v1/templates", original.clone()).await.is(201));

    assert_eq!(definition(&live, &copy).await, original);
    terms.as_object().unwrap().iter().for_each(|(name, value)| assert_eq!(&original[name], value, "{name}"));
}
