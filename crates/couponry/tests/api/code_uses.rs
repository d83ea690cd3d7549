//! Codes in any script, in several shops, with caps, and bound to customers.

use serde_json::{Value, json};
use testkit::app::{App, Client, MOVABLE_CLOCK, Request, Tier, cart, id_of, time_of};
use testkit::{eventually, on_both_tiers};

use crate::{count_status, send_all};

on_both_tiers!(
    typing_is_forgiven_but_guessing_is_not,
    each_shop_has_its_own_codes,
    a_cap_holds_under_a_race,
    a_bound_code_is_unknown_to_anybody_else,
    a_refunded_guest_returns_under_a_new_id,
    generated_codes_take_a_prefix_and_a_safe_length,
);

fn create(admin: &Client, template: &str, request: Value) -> Request {
    admin.post(&format!("/admin/v1/templates/{template}/codes"), request)
}

async fn typing_is_forgiven_but_guessing_is_not(tier: Tier) {
    let app = App::start(tier).await;
    let mut templates = Vec::new();
    for code in ["VIP", "20%OFF", "KIŞ10", "İYİ", "夏季50", "SPRING-10", "SPRING10"] {
        templates.push(app.admin.template(json!({"per_customer_limit": null})).await);
        assert_eq!(app.admin.create_code(templates.last().unwrap(), code).await.is(201)["code"], code);
    }
    app.admin.create_code(&templates[0], "kış10").await.is_problem(409, "code_taken");
    for (typed, place, shown) in [
        ("v i p", 0, "VIP"),
        ("20%off", 1, "20%OFF"),
        ("kış10", 2, "KIŞ10"),
        ("iyi", 3, "İYİ"),
        ("夏季５０", 4, "夏季50"),
        ("spring\u{2011}10", 5, "SPRING-10"),
        ("spring 10", 6, "SPRING10"),
    ] {
        let applied = app.engine.buy(typed, "ann", json!({"codes": [typed, shown]})).await["applied"][0].take();
        assert_eq!(json!([applied["template_id"], applied["code"]]), json!([templates[place], shown]));
        assert_eq!(app.engine.claim_code(typed, "bob").await.is(201)["template_id"], templates[place]);
    }

    for guess in 0..10 {
        app.engine.claim_code(&format!("NO-{guess} X"), "thief").await.is_problem(404, "code_not_found");
    }
    app.engine.claim_code("V-I-P", "thief").await.is_problem(429, "too_many_guesses");
    app.engine.quote("thief", json!({"codes": ["v i p"]})).await.is_problem(429, "too_many_guesses");
}

async fn each_shop_has_its_own_codes(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let mut templates = Vec::new();
    for (id, min_spend) in [("a", 0), ("b", 2000)] {
        let shop = app.shop(id).await;
        templates.push(shop.template(json!({"min_spend": min_spend, "per_customer_limit": null})).await);
        shop.create_code(templates.last().unwrap(), "SUMMER").await.is(201);
        shop.create_code(&shop.template(json!({})).await, "summer").await.is_problem(409, "code_taken");
    }
    let platform = app.admin.template(json!({})).await;
    app.admin.create_code(&platform, "SUMMER").await.is_problem(409, "code_taken");
    let racing = send_all([&platform, &templates[0]].map(|id| app.admin.create_code(id, "WINTER")), 2).await;
    assert_eq!([count_status(&racing, 201), count_status(&racing, 409)], [1, 1]);

    let at = |prices: &[(&str, i64)]| json!({"codes": ["summer"], "cart": cart(prices.iter().map(|(shop, price)| json!({"shop_id": shop, "unit_price": price})).collect())});
    assert_eq!(app.engine.buy("both", "ann", at(&[("a", 900), ("b", 2000)])).await["discount"], 1000);
    assert_eq!(app.engine.buy("one", "ann", at(&[("a", 900), ("b", 900)])).await["discount"], 500);
    app.engine.hold("low", "ann", at(&[("b", 900)])).await.is_problem(409, "below_min_spend");
    app.engine.hold("other", "ann", at(&[("c", 900)])).await.is_problem(409, "no_eligible_lines");
    assert_eq!(app.engine.quote("ann", at(&[("c", 900)])).await.is(200)["unusable"][0]["reason"], "no_eligible_lines");
    let mut lapsing = at(&[("b", 2000)]);
    lapsing["hold_seconds"] = json!(60);
    let late = app.engine.hold("late", "ann", lapsing).await.is(201);
    app.advance_clock_past(time_of(&late["expires_at"]));
    eventually("the lapse", async || app.admin.read_template(&templates[1]).await["issued"] == 1).await;
    app.engine.confirm(&late).await.is(200);

    let claim = async |shop_id: Option<&str>| {
        app.engine.post("/v1/customers/bob/coupons", json!({"code": "SUMMER", "shop_id": shop_id})).await.json()["template_id"].take()
    };
    assert_eq!(
        json!([claim(None).await, claim(Some("b")).await, claim(Some("c")).await]),
        json!([templates[0], templates[1], null])
    );
    app.admin.change_template(&templates[0], "end").await;
    assert_eq!(claim(None).await, templates[1]);
    app.verify().await;
}

async fn a_cap_holds_under_a_race(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"stock": null})).await;
    for code in ["ANNA", "BERT"] {
        create(&app.admin, &template, json!({"code": code, "max_uses": 10})).await.is(201);
    }
    let first = app.engine.hold("first", "first", json!({"codes": ["ANNA"]})).await.is(201);
    let take = |number| match (format!("c{number}"), number % 2) {
        (customer, 0) => app.engine.hold(&customer, &customer, json!({"codes": ["ANNA"]})),
        (customer, _) => app.engine.claim_code("ANNA", &customer),
    };
    let replies = send_all((0..60).map(take), 30).await;
    assert_eq!(count_status(&replies, 201), 9);
    assert!(replies.iter().all(|reply| reply.status == 201 || reply.code() == "code_used"));
    app.engine.claim_code("BERT", "dan").await.is(201);
    let listed = async || {
        let codes = app.admin.list(&format!("/admin/v1/templates/{template}/codes")).await;
        json!(
            codes
                .iter()
                .map(|code| json!([code["code"], code["status"], code["uses"], code["max_uses"]]))
                .collect::<Vec<_>>()
        )
    };
    assert_eq!(listed().await, json!([["BERT", "enabled", 1, 10], ["ANNA", "used", 10, 10]]));

    app.engine.release(&first).await.is(200);
    app.engine.claim_code("ANNA", "eve").await.is(201);
    app.engine.claim_code("ANNA", "fay").await.is_problem(409, "code_used");
    let new = app
        .admin
        .post(&format!("/admin/v1/templates/{template}/replace"), testkit::app::template_body(json!({})))
        .await
        .is(201);
    let of_new = app.admin.list(&format!("/admin/v1/templates/{}/codes", id_of(&new))).await;
    assert_eq!(json!([of_new.len(), of_new[1]["uses"]]), json!([2, 10]));
    app.engine.claim_code("ANNA", "fay").await.is_problem(409, "code_used");
    app.verify().await;
}

async fn a_bound_code_is_unknown_to_anybody_else(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.shop("acme").await.template(json!({})).await;
    create(&app.admin, &template, json!({"code": "SORRY", "customer_id": "ann", "max_uses": 1})).await.is(201);
    create(&app.admin, &template, json!({"count": 1, "customer_id": "ann"})).await.is_invalid("customer_id");
    let request = json!({"codes": ["SORRY"], "cart": cart(json!([{"shop_id": "acme", "unit_price": 900}]))});
    let stranger = async || {
        app.engine.claim_code("SORRY", "bob").await.is_problem(404, "code_not_found");
        app.engine.hold("B", "bob", request.clone()).await.is_problem(409, "code_not_found");
    };
    stranger().await;
    let order = app.engine.buy("A", "ann", request.clone()).await;
    app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201);
    stranger().await;
    assert_eq!(
        app.admin.list(&format!("/admin/v1/templates/{template}/codes?customer_id=ann")).await[0]["used_by"],
        "ann"
    );
}

async fn a_refunded_guest_returns_under_a_new_id(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"stock": 2})).await;
    create(&app.admin, &template, json!({"code": "ONCE", "max_uses": 1})).await.is(201);
    let request = json!({"codes": ["ONCE"]});
    app.engine.claim_code("ONCE", "guest-1").await.is(201);
    app.engine.hold("early", "guest-2", request.clone()).await.is_problem(409, "code_used");
    let first = app.engine.buy("A", "guest-1", request.clone()).await;
    app.engine.refund(&first, json!({"refund_id": "r"})).await.is(201);
    app.engine.buy("own", "has-one", json!({"coupon_ids": [app.engine.coupon(&template, "has-one").await]})).await;

    app.engine.hold("limit", "has-one", request.clone()).await.is_problem(409, "customer_limit_reached");
    assert_eq!(app.engine.quote("guest-2", request.clone()).await.is(200)["discount"], 500);
    let replies = send_all(
        (2..10).map(|guest| app.engine.hold(&format!("B{guest}"), &format!("guest-{guest}"), request.clone())),
        8,
    )
    .await;
    assert_eq!(count_status(&replies, 201), 1);
    let second = app.engine.confirm(&replies.iter().find(|reply| reply.status == 201).unwrap().json()).await.is(200);
    assert_eq!(second["applied"][0]["coupon_id"], first["applied"][0]["coupon_id"]);
    assert!(app.engine.wallet("guest-1").await.is_empty());

    app.engine.claim_code("ONCE", "last").await.is_problem(409, "code_used");
    app.engine.refund(&second, json!({"refund_id": "r"})).await.is(201);
    assert_eq!(app.engine.claim_code("ONCE", "last").await.is(201)["id"], first["applied"][0]["coupon_id"]);
    assert_eq!(app.admin.read_template(&template).await["issued"], 2);
    app.verify().await;
}

async fn generated_codes_take_a_prefix_and_a_safe_length(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({})).await;
    create(&app.admin, &template, json!({"count": 5, "prefix": "XMAS-"})).await.is_invalid("prefix");
    create(&app.admin, &template, json!({"count": 100, "length": 6})).await.is_invalid("length");
    create(&app.admin, &template, json!({"count": 60, "prefix": "xmas", "length": 6})).await.is(202);
    create(&app.admin, &template, json!({"count": 60, "prefix": "XMAS", "length": 6})).await.is_invalid("length");
    let codes = eventually("the codes", async || {
        Some(app.admin.list(&format!("/admin/v1/templates/{template}/codes")).await).filter(|it| it.len() == 60)
    })
    .await;
    let code = codes[0]["code"].as_str().unwrap();
    assert!(code.starts_with("XMAS") && code.len() == 10);
    app.engine.claim_code(&format!("{}-{} {}", &code[..4], &code[4..8], &code[8..]), "ann").await.is(201);
}
