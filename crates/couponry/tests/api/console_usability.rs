//! A page says that a coupon works only if checkout would take it.

use serde_json::{Value, json};
use testkit::app::{App, OPERATOR_KEY, Tier, WITH_DISCOVERY, cart, id_of};
use testkit::{eventually, on_both_tiers};

use crate::visitor::{Visitor, assert_says, words_of};

on_both_tiers!(support_and_the_wallet_agree_with_checkout, try_a_cart_takes_codes_and_says_what_is_missing);

async fn start(tier: Tier) -> (App, Visitor) {
    let app = App::start_with(tier, &[WITH_DISCOVERY]).await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    (app, visitor)
}

/// An offer of one coupon, which `ann` has spent.
async fn used_up(app: &App, mut terms: Value) -> String {
    terms["per_customer_limit"] = Value::Null;
    let template = app.admin.template(terms).await;
    let coupon = app.engine.coupon(&template, "ann").await;
    app.engine.buy(&template, "ann", json!({"coupon_ids": [coupon]})).await;
    template
}

async fn support_and_the_wallet_agree_with_checkout(tier: Tier) {
    let (app, visitor) = start(tier).await;
    let in_two_days = (app.backing.now() + chrono::TimeDelta::days(2)).format("%a").to_string().to_lowercase();
    let scheduled = json!({"schedule": {"time_zone": "UTC", "days": [in_two_days]}});
    let low = json!({"discount": {"type": "percent_off", "basis_points": 1500}, "budget": 263});
    for (customer, terms, said, reason, in_wallet) in [
        ("early", scheduled, "Not now It works only on", "outside_schedule", json!(["outside_schedule", null])),
        ("low", low, "Low budget Only 2.63 EUR of budget is left", "budget_exhausted", json!([null, true])),
        ("paused", json!({}), "Paused", "template_paused", json!(["template_paused", null])),
    ] {
        let template = app.admin.template(terms).await;
        let coupon = app.engine.coupon(&template, customer).await;
        if customer == "paused" {
            app.admin.change_template(&template, "pause").await;
        }

        app.engine.hold(customer, customer, json!({"coupon_ids": [coupon]})).await.is_problem(409, reason);
        let page = visitor.get(&format!("/admin/customers?customer_id={customer}")).await;
        assert_says(&page, &[said]);
        assert!(!words_of(&page).contains("Available"));
        eventually("the wallet to say so", async || {
            let shown = &app.engine.wallet(customer).await[0];
            json!([shown["unusable_because"], shown["is_budget_low"]]) == in_wallet
        })
        .await;
    }
}

#[tokio::test]
async fn what_is_used_up_is_not_live_and_its_dry_run_grants_nothing() {
    let (app, visitor) = start(Tier::Embedded).await;
    used_up(&app, json!({"name": "Gone", "stock": 1})).await;
    let unfunded = used_up(&app, json!({"name": "Unfunded", "budget": 900})).await;
    app.admin.template(json!({"name": "Going"})).await;

    assert_says(&visitor.get("/admin/home").await, &["Live now Going 5.00 EUR off Nearly out"]);
    assert_says(&visitor.get("/admin/templates").await, &["Active Sold out", "Active Out of budget"]);
    let dry = app.admin.distribute(app.admin.upload(&unfunded, "c1\nc2\n").query("dry_run", "true")).await;
    assert_eq!(json!([dry["granted"], dry["rejected"]]), json!([0, 2]));
    assert_says(&visitor.get(&format!("/admin/distributions/{}", id_of(&dry))).await, &["No budget left"]);
}

async fn try_a_cart_takes_codes_and_says_what_is_missing(tier: Tier) {
    let (app, visitor) = start(tier).await;
    let gone = used_up(&app, json!({"name": "Gone", "stock": 1})).await;
    app.admin.create_code(&gone, "GONE").await.is(201);
    app.admin.create_code(&app.admin.template(json!({"name": "Works"})).await, "WORKS").await.is(201);
    let sale = async |name, mut terms: Value| {
        (terms["name"], terms["automatic"]) = (json!(name), json!(true));
        app.admin.template(terms).await
    };
    sale("Shoes", json!({"line_tags": {"any": ["shoes"]}})).await;
    sale("Listed", json!({"skus": ["A-1", "A-2", "A-3", "A-4", "A-5"]})).await;
    sale("Members", json!({"cart_tags": {"all": ["member"]}})).await;
    app.admin.change_template(&sale("Over", json!({})).await, "end").await;
    for _ in 0..12 {
        app.admin.template(json!({})).await;
    }
    let page = "/admin/trial?currency=EUR&time_zone=UTC";

    let tried = visitor.get(&format!("{page}&item_price_1=30&trial_codes=gone,+works,typo")).await;

    assert_says(
        &tried,
        &[
            "Works Takes off 5.00 EUR",
            "Gone The template has no stock left.",
            "TYPO None of your templates has this code",
            "It is for items tagged “shoes”.",
            "It is for “A-1”, “A-2”, “A-3” or 2 other SKUs.",
            "It is for orders tagged “member”.",
            "Over It has ended",
        ],
    );
    assert!(!tried.text.contains(&format!("holds_{gone}")));
    assert!(visitor.get(&format!("{page}&trial_find=gon")).await.text.contains(&format!("holds_{gone}")));
    let with_coupon = json!({"cart": cart(json!([{"unit_price": 3000}])), "template_ids": [gone]});
    assert_eq!(app.admin.post("/admin/v1/trials", with_coupon).await.is(200)["discount"], 500);
}

#[tokio::test]
async fn check_in_says_that_a_reward_is_refused_before_and_after() {
    let (app, _) = start(Tier::Embedded).await;
    let template = app.admin.template(json!({})).await;
    app.engine.coupon(&template, "ann").await;
    let rewards = json!({"time_zone": "UTC", "rewards": [{"streak": 1, "template_id": template}]});
    app.admin.request("PUT", "/admin/v1/check-in-rewards").json(&rewards).await.is(200);
    let discovery = app.discovery();

    for (customer, refusal) in [("ann", json!("customer_limit_reached")), ("bob", Value::Null)] {
        let path = format!("/v1/customers/{customer}/check-ins");
        assert_eq!(discovery.get(&path).await.is(200)["rewards"][0]["refused_because"], refusal);
        let checked_in = discovery.act(&path).await.is(200);
        assert_eq!((&checked_in["refused_because"], checked_in["coupon"].is_null()), (&refusal, !refusal.is_null()));
    }
}

#[tokio::test]
async fn the_calendar_marks_only_days_on_which_an_offer_runs() {
    let (app, visitor) = start(Tier::Embedded).await;
    // The visitor is in Tokyo, where 3 January 2098 is a Friday.
    let schedule = json!({"time_zone": "Asia/Tokyo", "days": ["fri"], "from": "17:00", "to": "19:00"});
    let (starts_at, ends_at) = ("2098-01-03T20:00:00+09:00", "2098-01-17T17:00:00+09:00");
    app.admin.template(json!({"schedule": schedule, "starts_at": starts_at, "ends_at": ends_at})).await;
    let show = async |day| visitor.get(&format!("/admin/calendar?month=2098-01&day={day}")).await;

    assert_eq!(show("").await.text.matches(r#" runs">"#).count(), 1);
    assert_says(&show("10").await, &["Friday 10 January 2098", "Spring", "Try a cart on this day"]);
    for day in ["3", "11", "17"] {
        assert_says(&show(day).await, &["Nothing runs on this day"]);
    }
}
