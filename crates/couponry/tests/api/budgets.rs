//! A template whose budget can pay for no more coupons.

use serde_json::json;
use testkit::app::{App, OPERATOR_KEY, Tier};
use testkit::{eventually, on_both_tiers};

use crate::visitor::{Visitor, assert_says};

on_both_tiers!(a_spent_budget_leaves_the_offers_until_some_comes_back);

async fn a_spent_budget_leaves_the_offers_until_some_comes_back(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.shop("acme").await.template(json!({"budget": 1200})).await;
    let shows = async |exhausted: bool| {
        app.engine.lookup_shows(&template, "budget_exhausted", json!(exhausted)).await;
        let offers = async || app.engine.list("/v1/shops/acme/templates").await.is_empty() == exhausted;
        eventually("the offers to follow", offers).await;
        assert_eq!(app.admin.read_template(&template).await["budget_exhausted"], exhausted);
    };
    let cart = testkit::app::cart(json!([{"shop_id": "acme", "unit_price": 900}]));
    let mut requests = Vec::new();
    for customer in ["ann", "bob"] {
        requests.push(json!({"coupon_ids": [app.engine.coupon(&template, customer).await], "cart": cart}));
    }
    let order = app.engine.buy("A", "ann", requests[0].clone()).await;
    shows(false).await;

    let hold = app.engine.hold("B", "bob", requests[1].clone()).await.is(201);
    shows(true).await;
    app.engine.release(&hold).await.is(200);
    shows(false).await;
    app.engine.buy("B", "bob", requests[1].clone()).await;
    shows(true).await;

    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    assert_says(&visitor.get("/admin/templates").await, &["Out of budget"]);
    assert_says(&visitor.get(&format!("/admin/templates/{template}")).await, &["too little for the discount"]);
    app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201);
    shows(false).await;
}
