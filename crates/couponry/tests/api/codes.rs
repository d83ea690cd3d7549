use std::collections::HashSet;

use serde_json::json;
use testkit::app::{App, Tier, cart, id_of};
use testkit::{eventually, on_both_tiers};

use crate::{count_status, send_all};

on_both_tiers!(
    case_and_space_do_not_make_a_second_code,
    a_code_uses_the_customers_own_coupon_before_issuing_one,
    a_hold_can_be_replaced_by_naming_what_it_applied,
    a_code_is_unique_among_the_enabled_ones_of_unended_templates,
    a_leaked_code_is_disabled_at_once_and_its_uses_are_listed,
    generated_codes_survive_a_crash_and_each_works_once,
    failed_guesses_are_throttled_for_that_customer_alone,
);

async fn case_and_space_do_not_make_a_second_code(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"claimable": false})).await;
    assert_eq!(app.admin.create_code(&template, "MapleTen").await.is(201)["code"], "MAPLETEN");

    let quote = app.engine.quote("ann", json!({"codes": ["mapleten", "MAPLETEN "]})).await.is(200);
    assert_eq!(
        quote["applied"],
        json!([{"coupon_id": null, "code": "MAPLETEN", "template_id": template, "name": "Spring", "amount": 500, "next_tier_shortfall": null}])
    );
    assert_eq!((&quote["unusable"], &app.admin.read_template(&template).await["issued"]), (&json!([]), &json!(0)));

    app.engine.buy("A", "ann", json!({"codes": ["MapleTen"]})).await;
    app.engine.hold("B", "ann", json!({"codes": [" mapleten "]})).await.is_problem(409, "customer_limit_reached");
    app.engine.claim_code(" mapleten ", "ann").await.is_problem(409, "customer_limit_reached");
    app.admin.create_code(&template, "two words").await.is_invalid("code");
}

async fn a_code_uses_the_customers_own_coupon_before_issuing_one(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"stock": 1})).await;
    app.admin.create_code(&template, "ONLY").await.is(201);
    let coupon = app.engine.claim_code("only", "ann").await.is(201);

    assert_eq!(app.engine.quote("ann", json!({"codes": ["ONLY"]})).await.is(200)["unusable"], json!([]));
    let held = app.engine.hold("A", "ann", json!({"codes": ["ONLY"]})).await.is(201);
    app.engine.release(&held).await.is(200);

    assert_eq!(held["applied"][0]["coupon_id"], coupon["id"]);
    assert_eq!(app.engine.wallet("ann").await[0]["status"], "available");
}

async fn a_hold_can_be_replaced_by_naming_what_it_applied(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"stock": 1})).await;
    app.admin.create_code(&template, "ONLY").await.is(201);
    let mut held = app.engine.hold("A", "ann", json!({"codes": ["ONLY"]})).await.is(201);
    let coupon = held["applied"][0]["coupon_id"].clone();

    for (price, codes) in [(4000, json!(["ONLY"])), (5000, json!([]))] {
        let request = json!({"coupon_ids": [coupon], "codes": codes, "cart": cart(json!([{"unit_price": price}]))});
        held = app.engine.hold("A", "ann", request).await.is(201);
        assert_eq!((&held["discount"], &held["applied"][0]["coupon_id"]), (&json!(500), &coupon));
    }

    assert_eq!(app.admin.list("/admin/v1/redemptions?code=ONLY").await.len(), 3);
    app.engine.release(&held).await.is(200);
    assert!(app.engine.wallet("ann").await.is_empty());
    app.verify().await;
}

async fn a_code_is_unique_among_the_enabled_ones_of_unended_templates(tier: Tier) {
    let app = App::start(tier).await;
    // The platform's codes clash with every shop's.
    let (acme, other) = (app.shop("acme").await, &app.admin);
    let (first, second) = (acme.template(json!({})).await, other.template(json!({})).await);
    let racing = send_all((0..8).map(|_| acme.create_code(&first, "SALE")), 8).await;
    assert_eq!((count_status(&racing, 201), count_status(&racing, 409)), (1, 7));
    other.create_code(&second, "sale").await.is_problem(409, "code_taken");

    acme.change_template(&first, "end").await;
    let at_acme = testkit::app::cart(json!([{"shop_id": "acme", "unit_price": 3000}]));
    app.engine.hold("A", "ann", json!({"codes": ["SALE"], "cart": at_acme})).await.is_problem(409, "template_ended");
    let taken_over = other.create_code(&second, "sale").await.is(201);
    assert_eq!(app.engine.claim_code("SALE", "ann").await.is(201)["template_id"], second);

    other.act(&format!("/admin/v1/codes/{}/disable", id_of(&taken_over))).await.is(200);
    other.create_code(&second, "sale").await.is(201);
}

async fn a_leaked_code_is_disabled_at_once_and_its_uses_are_listed(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({})).await;
    app.admin.create_code(&template, "LEAK").await.is(201);
    app.engine.claim(&template, "unrelated").await.is(201);
    let claimed = app.engine.claim_code("LEAK", "ann").idempotency_key("k").await.is(201);
    let order = app.engine.buy("B", "bob", json!({"codes": ["LEAK"]})).await;

    let code = id_of(&app.admin.list(&format!("/admin/v1/templates/{template}/codes?code=leak")).await[0]);
    assert_eq!(app.admin.act(&format!("/admin/v1/codes/{code}/disable")).await.is(200)["status"], "disabled");

    app.engine.claim_code("LEAK", "cy").await.is_problem(404, "code_not_found");
    app.engine.hold("C", "cy", json!({"codes": ["LEAK"]})).await.is_problem(409, "code_not_found");
    assert_eq!(app.engine.claim_code("LEAK", "ann").idempotency_key("k").await.is(201), claimed);
    let coupons = app.admin.list("/admin/v1/coupons?code=leak").await;
    assert_eq!(coupons.iter().map(|coupon| coupon["customer_id"].clone()).collect::<Vec<_>>(), ["bob", "ann"]);
    assert_eq!(app.admin.list("/admin/v1/redemptions?code=leak").await, [order]);
    assert_eq!(app.admin.list("/admin/v1/coupons?order_id=B").await, coupons[..1]);
}

async fn generated_codes_survive_a_crash_and_each_works_once(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"per_customer_limit": null})).await;
    let path = format!("/admin/v1/templates/{template}/codes");
    app.admin.post(&path, json!({"count": 5_000_001})).await.is_invalid("count");
    let batch =
        format!("/admin/v1/code-batches/{}", id_of(&app.admin.post(&path, json!({"count": 20_001})).await.is(202)));
    eventually("a start", async || app.admin.get(&batch).await.is(200)["generated"] != 0).await;
    let app = app.crash_and_restart().await;
    eventually("the codes", async || app.admin.get(&batch).await.is(200)["status"] == "completed").await;

    let export = app.admin.get(&path).header("Accept", "text/csv").await;
    let codes: Vec<&str> = export.text.lines().skip(1).filter_map(|line| line.split(',').next()).collect();
    assert_eq!((codes.len(), HashSet::<&&str>::from_iter(&codes).len()), (20_001, 20_001));
    assert_eq!(export.header("couponry-codes-pending"), "0");
    assert!(
        codes
            .iter()
            .all(|code| code.len() == 16 && !code.contains(['0', 'O', '1', 'I', 'L', '5', 'S', '2', 'Z', '8', 'B']))
    );

    let claims = (0..20).map(|n| app.engine.claim_code(codes[0], &format!("c{n}")));
    let holds = (0..20).map(|n| app.engine.hold(&format!("o{n}"), &format!("h{n}"), json!({"codes": [codes[0]]})));
    let replies = send_all(claims.zip(holds).flat_map(<[_; 2]>::from), 40).await;
    assert_eq!(
        (count_status(&replies, 201), replies.iter().filter(|reply| reply.code() == "code_used").count()),
        (1, 39)
    );

    let request = json!({"codes": [codes[1]]});
    app.engine.release(&app.engine.hold("A", "ann", request.clone()).await.is(201)).await.is(200);
    app.engine.buy("B", "bob", request.clone()).await;
    app.engine.hold("C", "bob", request).await.is_problem(409, "code_used");
    app.admin.grant(&template, "cy").await.is(201);
    for customer in ["cy", "di"] {
        app.engine.buy(customer, customer, json!({"codes": [codes[2]]})).await;
    }
    assert_eq!(app.admin.list(&format!("/admin/v1/redemptions?code={}", codes[2])).await.len(), 1);
    app.verify().await;
}

async fn failed_guesses_are_throttled_for_that_customer_alone(tier: Tier) {
    let app = App::start(tier).await;
    app.admin.create_code(&app.admin.template(json!({"per_customer_limit": null})).await, "REAL").await.is(201);
    let quote = |code: &str| app.engine.quote("ann", json!({"codes": [code]}));
    let hold = || app.engine.hold("A", "ann", json!({"codes": ["REAL"]}));
    let claim = || app.engine.claim_code("REAL", "ann").idempotency_key("k");
    let (held, claimed) = (hold().await.is(201), claim().await.is(201));
    assert_eq!(count_status(&send_all((0..60).map(|n| quote(["REAL", "RAEL"][n % 2])), 30).await, 200), 60);

    let guesses = send_all((0..60).map(|n| app.engine.claim_code(&format!("GUESS{n}"), "ann")), 60).await;

    assert!((9..15).contains(&count_status(&guesses, 404)) && count_status(&guesses, 429) > 45);
    let refusal = eventually("the throttle", async || {
        quote(&uuid::Uuid::new_v4().to_string()).await;
        Some(quote("REAL").await).filter(|reply| reply.status == 429)
    });
    assert_eq!(refusal.await.code(), "too_many_guesses");
    assert_eq!((hold().await.is(200), claim().await.is(201)), (held, claimed));
    app.engine.quote("ann", json!({})).await.is(200);
    app.engine.claim_code("REAL", "bob").await.is(201);
}
