//! Correcting, shortening and extending a campaign.

use chrono::TimeDelta;
use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, Request, Tier, from_now, id_of, template_body};
use testkit::{eventually, on_both_tiers};

use crate::{count_status, send_all};

on_both_tiers!(
    a_typo_is_corrected_and_the_code_is_kept,
    a_campaign_ends_sooner_and_is_archived,
    a_campaign_that_ran_out_is_extended_with_its_coupons
);

fn patch(app: &App, id: &str, patch: Value) -> Request {
    app.admin.request("PATCH", &format!("/admin/v1/templates/{id}")).json(&patch)
}

async fn a_typo_is_corrected_and_the_code_is_kept(tier: Tier) {
    let app = App::start(tier).await;
    let (shop, rival) = (app.shop("acme").await, app.shop("rival").await);
    let old = shop.template(json!({"discount": {"type": "amount_off", "amount": 50}})).await;
    shop.create_code(&old, "SPRING").await.is(201);
    let request =
        json!({"codes": ["spring"], "cart": testkit::app::cart(json!([{"shop_id": "acme", "unit_price": 3000}]))});
    let live = app.engine.hold("A", "ann", request.clone()).await.is(201);

    let path = format!("/admin/v1/templates/{old}/replace");
    rival.post(&path, template_body(json!({}))).await.is_problem(404, "template_not_found");
    shop.post(&path, template_body(json!({"min_spend": -1}))).await.is_invalid("min_spend");
    let replies = send_all((0..4).map(|_| shop.post(&path, template_body(json!({})))), 4).await;
    assert_eq!([count_status(&replies, 201), count_status(&replies, 409)], [1, 3]);
    let new = id_of(&replies.iter().find(|reply| reply.status == 201).unwrap().json());

    assert_eq!(shop.read_template(&old).await["status"], "ended");
    assert_eq!(app.engine.confirm(&live).await.is(200)["discount"], 50);
    let order = app.engine.buy("B", "bob", request).await;
    assert_eq!(json!([order["discount"], order["applied"][0]["template_id"]]), json!([500, new]));
    assert_eq!(app.engine.claim_code("SPRING", "cat").await.is(201)["template_id"], new);
    app.verify().await;
}

async fn a_campaign_ends_sooner_and_is_archived(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let id = app.admin.template(json!({})).await;
    let coupon = app.engine.coupon(&id, "ann").await;
    patch(&app, &id, json!({"archived": true})).await.is_invalid("archived");
    patch(&app, &id, json!({"ends_at": from_now(-5)})).await.is_invalid("ends_at");
    patch(&app, &id, json!({"ends_at": from_now(60), "extend_coupons": true})).await.is_invalid("extend_coupons");
    patch(&app, &id, json!({"ends_at": from_now(120)})).await.is(200);
    app.advance_clock(TimeDelta::seconds(120));
    eventually("the end", async || app.engine.look_up(&id).await.status == 410).await;
    app.engine.claim(&id, "bob").await.is_problem(409, "template_ended");
    app.engine.buy("A", "ann", json!({"coupon_ids": [coupon]})).await;

    assert_eq!(patch(&app, &id, json!({"archived": true})).await.is(200)["archived"], true);
    assert!(app.admin.list("/admin/v1/templates?archived=false").await.is_empty());
    assert_eq!(app.admin.list("/admin/v1/templates").await.len(), 1);
}

async fn a_campaign_that_ran_out_is_extended_with_its_coupons(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let id = app.admin.template(json!({"ends_at": from_now(120)})).await;
    let [early, spent, held] =
        [app.engine.coupon(&id, "ann").await, app.engine.coupon(&id, "bob").await, app.engine.coupon(&id, "cat").await];
    app.engine.buy("B", "bob", json!({"coupon_ids": [spent]})).await;
    let hold = app.engine.hold("C", "cat", json!({"coupon_ids": [held]})).await.is(201);
    let status = async |customer| app.engine.wallet(customer).await[0]["status"].clone();
    app.advance_clock(TimeDelta::seconds(120));
    assert_eq!(status("ann").await, "expired");
    app.engine.look_up(&id).await.is(410);

    patch(&app, &id, json!({"ends_at": "2099-01-01T00:00:00Z", "extend_coupons": true})).await.is(200);
    eventually("the coupon to follow", async || status("ann").await == "available").await;
    app.engine.buy("A", "ann", json!({"coupon_ids": [early]})).await;
    app.engine.release(&hold).await.is(200);
    assert_eq!([status("bob").await, status("cat").await], ["redeemed", "available"]);
    app.engine.lookup_shows(&id, "status", json!("active")).await;
    assert_eq!(app.engine.claim(&id, "dan").await.is(201)["expires_at"], "2099-01-01T00:00:00Z");

    app.admin.change_template(&id, "end").await;
    patch(&app, &id, json!({"ends_at": "2100-01-01T00:00:00Z"})).await.is_problem(409, "template_ended");
    app.verify().await;
}

#[tokio::test]
async fn coupons_from_before_a_shortening_follow_a_later_extension() {
    let app = App::start(Tier::Embedded).await;
    let id = app.admin.template(json!({"ends_at": "2990-01-01T00:00:00Z"})).await;
    let change = |patch| app.admin.request("PATCH", &format!("/admin/v1/templates/{id}")).json(&patch);
    app.engine.coupon(&id, "ann").await;
    change(json!({"ends_at": "2980-01-01T00:00:00Z"})).await.is(200);
    app.engine.coupon(&id, "bob").await;

    for (end, anns) in
        [("2985-01-01T00:00:00Z", "2990-01-01T00:00:00Z"), ("2995-01-01T00:00:00Z", "2995-01-01T00:00:00Z")]
    {
        change(json!({"ends_at": end, "extend_coupons": true})).await.is(200);
        let (ann, bob) = (app.engine.wallet("ann").await, app.engine.wallet("bob").await);
        assert_eq!([&ann[0]["expires_at"], &bob[0]["expires_at"]], [anns, end]);
    }
}
