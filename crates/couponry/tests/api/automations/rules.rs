use chrono::TimeDelta;
use serde_json::{Value, json};
use testkit::app::{App, LOCAL_RECEIVERS, MOVABLE_CLOCK, Tier, WebhookReceiver, cart, id_of};
use testkit::{eventually, on_both_tiers};

use super::{automate, progress, report, rewards, sell, settle};
use crate::campaigns::replace;
use crate::customers::{columns_with, erase};
use crate::send_all;

on_both_tiers!(
    an_order_brings_a_coupon_after_the_delay_unless_it_is_returned,
    a_refund_before_the_end_of_the_delay_wins_after_an_outage,
    a_refused_reward_says_why_and_is_tried_again,
    an_event_fires_once_and_an_order_can_cancel_it,
    a_win_back_knows_of_earlier_orders_and_comes_once_until_the_next,
    an_order_that_dips_and_recovers_keeps_a_held_coupon_and_renews_no_revoked_one,
    a_pause_holds_rewards_back_and_an_end_cancels_them,
    an_export_has_a_customers_rewards_and_an_erasure_leaves_no_trace,
);

fn goods(price: i64) -> Value {
    json!([{"shop_id": "acme", "unit_price": price, "quantity": 2}])
}

async fn an_order_brings_a_coupon_after_the_delay_unless_it_is_returned(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let shop = app.shop("acme").await;
    let before = sell(&app, "early", goods(9000)).await;
    let (id, old) =
        automate(&shop, json!({"delay_seconds": 3600, "trigger": {"type": "order", "min_spend": 5000}}), json!({}))
            .await;
    let [ann, bob, cat, dan] = [
        sell(&app, "ann", goods(2500)).await,
        sell(&app, "bob", goods(2500)).await,
        sell(&app, "cat", goods(2500)).await,
        sell(&app, "dan", goods(2500)).await,
    ];
    sell(&app, "small", json!([{"shop_id": "acme", "unit_price": 4999}, {"shop_id": "acme", "unit_price": 9, "kind": "shipping"}, {"unit_price": 9}])).await;
    let return_one = async |order| {
        app.engine.refund(order, json!({"refund_id": "r", "lines": [{"id": "0", "quantity": 1}]})).await.is(201)
    };
    settle(&app).await;
    return_one(&ann).await;
    return_one(&before).await;
    assert_eq!(rewards(&app, &id).await, ["ann cancelled", "bob pending", "cat pending", "dan pending"]);
    assert_eq!(progress(&app, "bob").await["pending"].as_array().unwrap().len(), 1);
    let new = replace(&shop, &old, json!({"stock": null})).await.is(201);

    app.advance_clock(TimeDelta::hours(1));

    assert_eq!(rewards(&app, &id).await, ["ann cancelled", "bob granted", "cat granted", "dan granted"]);
    let coupon = app.engine.wallet("cat").await.remove(0);
    assert_eq!(json!([coupon["template_id"], coupon["source"]]), json!([new["id"], "automation"]));
    app.engine.buy("spent", "cat", json!({"coupon_ids": [coupon["id"]], "cart": cart(goods(1000))})).await;
    return_one(&bob).await;
    return_one(&cat).await;
    app.engine.amend(&dan, json!({"amendment_id": "a", "cart": cart(json!([{"unit_price": 5000}]))})).await.is(201);
    assert_eq!(rewards(&app, &id).await, ["ann cancelled", "bob cancelled", "cat cancelled", "dan cancelled"]);
    let listed = shop.list(&format!("/admin/v1/automations/{id}/rewards")).await;
    let coupon_of =
        |customer: &str| listed.iter().find(|it| it["customer_id"] == customer).unwrap()["coupon_status"].clone();
    assert_eq!(["bob", "cat", "dan"].map(coupon_of), ["revoked", "redeemed", "revoked"]);

    for order in [&bob, &cat] {
        app.engine.amend(order, json!({"amendment_id": "again", "cart": cart(goods(2500))})).await.is(201);
    }
    assert_eq!(rewards(&app, &id).await, ["ann cancelled", "bob granted", "cat granted", "dan cancelled"]);
    let results = shop.get(&format!("/admin/v1/automations/{id}/results")).await.is(200);
    assert_eq!(results, json!({"pending": 0, "granted": 2, "cancelled": 2, "refused": 0, "spent": 1}));
    assert_eq!(app.admin.read_template(&id_of(&new)).await["issued"], 2);
    app.verify().await;
}

async fn a_refund_before_the_end_of_the_delay_wins_after_an_outage(tier: Tier) {
    let mut app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let (id, _) = automate(&app.admin, json!({"delay_seconds": 600, "trigger": {"type": "order"}}), json!({})).await;
    let returned = sell(&app, "ann", goods(100)).await;
    sell(&app, "bob", goods(100)).await;
    settle(&app).await;
    if tier == Tier::Cluster {
        app.processes.pop();
    }

    app.engine.refund(&returned, json!({"refund_id": "r"})).await.is(201);
    app.advance_clock(TimeDelta::minutes(10));
    let app = app.crash_and_restart().await;

    assert_eq!(rewards(&app, &id).await, ["ann cancelled", "bob granted"]);
    assert!(app.engine.wallet("ann").await.is_empty());
    app.verify().await;
}

async fn a_refused_reward_says_why_and_is_tried_again(tier: Tier) {
    let app = App::start(tier).await;
    let (id, template) = automate(&app.admin, json!({"trigger": {"type": "order"}}), json!({"stock": 1})).await;
    for customer in ["ann", "bob"] {
        sell(&app, customer, goods(100)).await;
    }
    assert_eq!(rewards(&app, &id).await, ["ann granted", "bob refused"]);
    assert_eq!(app.admin.await_events("type=reward.refused", 1).await[0]["data"]["reason"], "sold_out");

    app.admin.post(&format!("/admin/v1/templates/{template}/stock"), json!({"add": 5})).await.is(200);
    assert_eq!(app.admin.act(&format!("/admin/v1/automations/{id}/retry")).await.is(202)["count"], 1);

    assert_eq!(rewards(&app, &id).await, ["ann granted", "bob granted"]);
    app.verify().await;
}

async fn an_event_fires_once_and_an_order_can_cancel_it(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let left =
        json!({"delay_seconds": 600, "trigger": {"type": "event", "name": "cart_left", "cancel_on_order": true}});
    let (acme, other) = (
        automate(&app.shop("acme").await, left.clone(), json!({})).await.0,
        automate(&app.shop("other").await, left, json!({})).await.0,
    );
    let event = json!({"event_id": "cart 1", "name": "cart_left"});
    let till = app.engine.with_key(&app.key(json!({"role": "checkout", "shop_id": "acme"})).await);
    let browser = app.engine.with_key(&crate::browsers::token(&app, "ann").await);
    report(&browser, "ann", event.clone()).await.is(403);

    let replies = send_all((0..6).map(|_| report(&app.engine, "ann", event.clone())), 6).await;

    assert!(replies.iter().all(|reply| reply.is(200) == replies[0].json()));
    assert_eq!(report(&till, "bob", event).await.is(200)["rewards"].as_array().unwrap().len(), 1);
    report(&till, "cat", json!({"event_id": "1", "name": "cart_left", "at": app.now() + TimeDelta::days(1)}))
        .await
        .is(200);
    assert_eq!(till.get("/v1/customers/ann/progress").await.is(200)["data"].as_array().unwrap().len(), 1);
    assert_eq!(browser.get("/v1/customers/ann/progress").await.is(200)["data"], json!([]));
    sell(&app, "ann", goods(100)).await;
    app.advance_clock(TimeDelta::minutes(10));
    assert_eq!(rewards(&app, &acme).await, ["ann cancelled", "bob granted", "cat pending"]);
    assert_eq!(rewards(&app, &other).await, ["ann granted"]);
    app.verify().await;
}

async fn a_win_back_knows_of_earlier_orders_and_comes_once_until_the_next(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let shop = app.shop("acme").await;
    let days_later = |days| app.advance_clock(TimeDelta::days(days));
    for (customer, days) in [("gone", 0), ("regular", 80), ("regular", 20)] {
        sell(&app, customer, goods(100)).await;
        days_later(days);
    }
    sell(&app, "elsewhere", json!([{"unit_price": 100}])).await;

    let (id, _) = automate(&shop, json!({"trigger": {"type": "inactivity", "seconds": 90 * 86_400}}), json!({})).await;

    assert_eq!(rewards(&app, &id).await, ["gone granted", "regular pending"]);
    days_later(60);
    sell(&app, "regular", goods(100)).await;
    days_later(89);
    assert_eq!(rewards(&app, &id).await, ["gone granted", "regular pending"]);
    sell(&app, "gone", goods(100)).await;
    days_later(90);
    assert_eq!(rewards(&app, &id).await, ["gone granted", "gone granted", "regular granted"]);
    app.verify().await;
}

async fn an_order_that_dips_and_recovers_keeps_a_held_coupon_and_renews_no_revoked_one(tier: Tier) {
    let app = App::start(tier).await;
    let (id, _) = automate(&app.admin, json!({"trigger": {"type": "order", "min_spend": 5000}}), json!({})).await;
    let orders = [sell(&app, "ann", goods(3000)).await, sell(&app, "bob", goods(3000)).await];
    settle(&app).await;
    let hold =
        app.engine.hold("held", "ann", json!({"coupon_ids": [app.engine.wallet("ann").await[0]["id"]]})).await.is(201);
    app.admin.revoke(&id_of(&app.engine.wallet("bob").await[0])).await.is(200);

    for (price, status) in [(10, "cancelled"), (3000, "granted")] {
        for order in &orders {
            app.engine.amend(order, json!({"amendment_id": status, "cart": cart(goods(price))})).await.is(201);
        }
        assert_eq!(rewards(&app, &id).await, [format!("ann {status}"), format!("bob {status}")]);
    }
    app.engine.release(&hold).await.is(200);

    for (customer, status) in [("ann", "available"), ("bob", "revoked")] {
        assert_eq!(Vec::from_iter(app.engine.wallet(customer).await.iter().map(|it| it["status"].clone())), [status]);
    }
    app.verify().await;
}

async fn a_pause_holds_rewards_back_and_an_end_cancels_them(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let (id, _) = automate(&app.admin, json!({"delay_seconds": 600, "trigger": {"type": "order"}}), json!({})).await;
    let change = |action: &str| app.admin.act(&format!("/admin/v1/automations/{id}/{action}"));
    let first = sell(&app, "ann", goods(100)).await;
    change("pause").await.is(200);
    let meanwhile = sell(&app, "bob", goods(100)).await;
    app.advance_clock(TimeDelta::minutes(10));
    assert_eq!(rewards(&app, &id).await, ["ann pending"]);

    change("resume").await.is(200);
    app.engine.refund(&meanwhile, json!({"refund_id": "r", "lines": [{"id": "0", "quantity": 1}]})).await.is(201);
    sell(&app, "cat", goods(100)).await;
    assert_eq!(rewards(&app, &id).await, ["ann granted", "cat pending"]);

    change("end").await.is(200);
    assert_eq!(rewards(&app, &id).await, ["ann granted", "cat cancelled"]);
    app.engine.refund(&first, json!({"refund_id": "r"})).await.is(201);
    assert_eq!(rewards(&app, &id).await, ["ann cancelled", "cat cancelled"]);
    change("resume").await.is_problem(409, "automation_ended");
    app.verify().await;
}

async fn an_export_has_a_customers_rewards_and_an_erasure_leaves_no_trace(tier: Tier) {
    const EVE: &str = "eve@example.com";
    let app = App::start(tier).await;
    let (card, _) =
        automate(&app.admin, json!({"trigger": {"type": "stamps", "count": "units", "every": 3}}), json!({})).await;
    automate(&app.admin, json!({"trigger": {"type": "inactivity", "seconds": 9999}}), json!({})).await;
    let friends = app.admin.template(json!({})).await;
    let (scheme, _) =
        automate(&app.admin, json!({"trigger": {"type": "referral", "friend_template_id": friends}}), json!({})).await;
    let code = super::referrals::code_of(&app, EVE, &scheme).await;
    let order = sell(&app, EVE, json!([{"unit_price": 100, "quantity": 7}])).await;
    settle(&app).await;
    let data = app.admin.get(&format!("/admin/v1/customers/{EVE}")).await.is(200);
    assert!(data["rewards"].as_array().unwrap().len() == 3 && data["progress"].to_string().contains(&code));

    erase(&app, EVE).await;

    assert_eq!(columns_with(&app, EVE).await, [""; 0]);
    app.engine.refund(&order, json!({"refund_id": "r", "lines": [{"id": "0", "quantity": 1}]})).await.is(201);
    assert_eq!(rewards(&app, &card).await.len(), 2);
    app.engine.claim_code(&code, "friend").await.is_problem(404, "code_not_found");
    app.verify().await;
}

#[tokio::test]
async fn a_bad_automation_is_refused_with_its_field_and_an_issuer_has_fifty() {
    let app = App::start(Tier::Embedded).await;
    let (template, shop) = (app.admin.template(json!({"per_customer_limit": 2})).await, app.shop("acme").await);
    let body = |trigger: Value| json!({"name": "x", "template_id": template, "trigger": trigger});
    for (trigger, field) in [
        (json!({"type": "weather"}), "trigger.type"),
        (json!({"type": "order", "every": 3}), "trigger.every"),
        (json!({"type": "order", "min_spent": 3}), "trigger"),
        (json!({"type": "order", "line_tags": {"all": ["a"], "none": ["a"]}}), "trigger.line_tags"),
        (json!({"type": "stamps", "every": 3}), "trigger.count"),
        (json!({"type": "stamps", "count": "orders", "every": 0}), "trigger.every"),
        (json!({"type": "referral", "friend_template_id": template}), "trigger.friend_template_id"),
    ] {
        app.admin.post("/admin/v1/automations", body(trigger)).await.is_invalid(field);
    }
    shop.post("/admin/v1/automations", body(json!({"type": "order"}))).await.is_problem(404, "template_not_found");
    let replies =
        send_all((0..55).map(|_| app.admin.post("/admin/v1/automations", body(json!({"type": "order"})))), 5).await;
    assert_eq!(crate::count_status(&replies, 201), 50);
}

#[tokio::test]
async fn each_recipe_of_the_guide_reaches_a_mailing_service() {
    let app = App::start_with(Tier::Embedded, &[MOVABLE_CLOCK, LOCAL_RECEIVERS]).await;
    let (mailer, friends, mut ids) = (WebhookReceiver::start(), app.admin.template(json!({})).await, Vec::new());
    app.admin.post("/admin/v1/webhooks", json!({"url": mailer.url, "types": ["couponry.coupon.issued"]})).await.is(201);
    for block in include_str!("../../../../../docs/guides/automations.md").split("```json\n").skip(1) {
        let recipe = serde_json::from_str(&block.split("```").next().unwrap().replace('…', &friends)).unwrap();
        ids.push(automate(&app.admin, recipe, json!({})).await.0);
    }
    for (name, at) in [("signed_up", None), ("birthday", Some(app.now() + TimeDelta::days(30))), ("cart_left", None)] {
        report(&app.engine, "ann", json!({"event_id": name, "name": name, "at": at})).await.is(200);
    }
    let code = super::referrals::code_of(&app, "ann", ids.last().unwrap()).await;
    app.engine.buy("first", "bob", json!({"codes": [code]})).await;
    for price in [2500].into_iter().chain([100; 8]) {
        sell(&app, "bob", goods(price)).await;
    }

    app.advance_clock(TimeDelta::days(90));

    let mails = eventually("a mail of each", async || {
        let coupons = mailer.accepted().into_iter().map(|delivery| delivery.event()["data"].take());
        Some(Vec::from_iter(coupons.filter(|coupon| coupon["source"] == "automation")))
            .filter(|mails| mails.len() >= ids.len())
    })
    .await;
    let mut sent =
        Vec::from_iter(mails.iter().map(|it| format!("{}: {}", it["customer_id"], it["source_name"]).replace('"', "")));
    sent.sort();
    assert_eq!(
        sent,
        [
            "ann: Birthday",
            "ann: Still thinking?",
            "ann: Tell a friend",
            "ann: Welcome",
            "bob: Coffee club",
            "bob: Come back",
            "bob: We miss you"
        ]
    );
    let welcome = mails.iter().find(|mail| mail["source_name"] == "Welcome").unwrap();
    assert!(welcome["template_name"] == "Spring" && welcome["sentence"].as_str().unwrap().contains("5.00"));
    assert_eq!(app.engine.buy("by mail", "ann", json!({"codes": [welcome["code"]]})).await["discount"], 500);
}

#[tokio::test]
async fn a_streak_of_check_ins_brings_a_reward_too() {
    let app = App::start_with(Tier::Embedded, &[testkit::app::WITH_DISCOVERY]).await;
    let streaks =
        json!({"time_zone": "UTC", "rewards": [{"streak": 1, "template_id": app.admin.template(json!({})).await}]});
    app.admin.request("PUT", "/admin/v1/check-in-rewards").json(&streaks).await.is(200);

    let coupon = app.discovery().act("/v1/customers/ann/check-ins").await.is(200)["coupon"].take();

    assert_eq!(app.admin.await_events("type=reward.granted", 1).await[0]["data"]["coupon_id"], coupon["id"]);
    assert_eq!(app.admin.get("/admin/v1/customers/ann").await.is(200)["rewards"][0]["coupon_status"], "available");
    app.verify().await;
}

#[tokio::test]
async fn nothing_is_earned_by_a_returned_order_a_second_id_a_far_date_or_another_currency() {
    let app = App::start_with(Tier::Embedded, &[MOVABLE_CLOCK]).await;
    let (away, _) = automate(&app.admin, json!({"trigger": {"type": "inactivity", "seconds": 600}}), json!({})).await;
    let (birthday, _) =
        automate(&app.admin, json!({"delay_seconds": 600, "trigger": {"type": "event", "name": "born"}}), json!({}))
            .await;
    let (next, template) =
        automate(&app.admin, json!({"delay_seconds": 600, "trigger": {"type": "order"}}), json!({})).await;
    let returned = sell(&app, "ann", goods(1)).await;
    sell(&app, "bob", goods(1)).await;
    settle(&app).await;
    app.engine.refund(&returned, json!({"refund_id": "r"})).await.is(201);
    for (customer, at) in [("guest", None), ("cat", None), ("dan", Some("9999-12-31T23:59:59Z"))] {
        report(&app.engine, customer, json!({"event_id": "2030", "name": "born", "at": at})).await.is(200);
    }
    crate::customers::merge(&app, "guest", "cat").await.is(200);
    replace(&app.admin, &template, json!({"currency": "JPY"})).await.is(201);

    app.advance_clock(TimeDelta::minutes(10));

    assert_eq!(rewards(&app, &away).await, ["ann cancelled", "bob granted"]);
    assert_eq!(rewards(&app, &birthday).await, ["cat cancelled", "dan pending", "guest granted"]);
    assert_eq!(rewards(&app, &next).await, ["ann cancelled", "bob refused"]);
}
