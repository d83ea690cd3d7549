use chrono::TimeDelta;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, OPERATOR_KEY, Tier, cart, id_of, time_of};
use testkit::{eventually, on_both_tiers};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::{count_status, send_all};

on_both_tiers!(
    of_fifty_orders_at_once_one_gets_the_coupon_the_stock_or_the_budget,
    repeats_of_confirm_release_and_refund_have_one_effect,
    an_order_never_blocks_its_own_retry_but_blocks_others,
    a_hold_is_all_or_nothing_and_a_refused_replacement_leaves_the_old,
    a_replayed_refund_does_not_take_a_coupon_from_the_next_order,
    a_late_payment_is_honoured_only_if_nobody_took_its_place,
    a_late_payment_is_honoured_when_its_hold_named_the_coupon_of_a_code,
    a_lapsed_hold_gives_everything_back_by_itself,
    a_lapsed_hold_that_cannot_be_freed_keeps_no_other_from_it,
    a_client_that_closes_its_side_after_sending_still_gets_its_hold,
    a_live_hold_outlasts_an_expiry_a_pause_and_an_end,
    a_quote_picks_from_the_wallet_and_a_hold_checks_again,
    a_held_coupon_is_revoked_only_if_its_hold_ends_unconfirmed,
    bad_carts_and_refunds_are_refused_by_field,
    the_largest_cart_goes_through_and_its_events_leave,
);

pub async fn lapse_of(app: &App, hold: &Value) {
    app.advance_clock_past(time_of(&hold["expires_at"]));
    eventually("the lapse", async || app.engine.read_redemption(hold).await["status"] == "expired").await;
}

async fn status_in_wallet(app: &App, customer: &str) -> Value {
    app.engine.wallet(customer).await[0]["status"].clone()
}

async fn of_fifty_orders_at_once_one_gets_the_coupon_the_stock_or_the_budget(tier: Tier) {
    let app = App::start(tier).await;
    let coupon = app.engine.coupon(&app.admin.template(json!({})).await, "ann").await;
    app.admin.create_code(&app.admin.template(json!({"stock": 1})).await, "LAST").await.is(201);
    let funded = app.admin.template(json!({"budget": 999})).await;
    let own = send_all((0..50).map(|n| app.engine.claim(&funded, &format!("c{n}"))), 50).await;

    let races: [(&str, &dyn Fn(usize) -> _); 3] = [
        ("coupon_held", &|_| ("ann".to_owned(), json!({"coupon_ids": [coupon]}))),
        ("sold_out", &|n| (format!("c{n}"), json!({"codes": ["LAST"]}))),
        ("budget_exhausted", &|n| (format!("c{n}"), json!({"coupon_ids": [own[n].json()["id"]]}))),
    ];
    for (refusal, request) in races {
        let holds = (0..50).map(|n| app.engine.hold(&format!("{refusal}-{n}"), &request(n).0, request(n).1));
        let replies = send_all(holds, 50).await;
        let refused = replies.iter().filter(|reply| reply.status == 409 && reply.code() == refusal).count();
        assert_eq!((count_status(&replies, 201), refused), (1, 49), "{refusal}");
    }
    app.verify().await;
}

async fn repeats_of_confirm_release_and_refund_have_one_effect(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"budget": 5000})).await;
    let budget_used = async || app.admin.read_template(&template).await["budget_used"].clone();
    let request = async |customer| json!({"coupon_ids": [app.engine.coupon(&template, customer).await], "cart": cart(json!([{"unit_price": 3000, "quantity": 2}]))});
    let (ann, bob) = (request("ann").await, request("bob").await);
    let holds = send_all((0..6).map(|_| app.engine.hold("A", "ann", ann.clone())), 6).await;
    assert_eq!((count_status(&holds, 201), count_status(&holds, 200)), (1, 5));
    let (kept, dropped) = (holds[0].json(), app.engine.hold("B", "bob", bob).await.is(201));
    assert_eq!(budget_used().await, 1000);

    let one_unit = json!({"refund_id": "r1", "lines": [{"id": "0", "quantity": 1}]});
    let steps: [(&dyn Fn() -> _, _, _); 3] = [
        (&|| app.engine.confirm(&kept), 200, 1000),
        (&|| app.engine.release(&dropped), 200, 500),
        (&|| app.engine.refund(&kept, one_unit.clone()), 201, 250),
    ];
    for (step, status, used) in steps {
        let replies = send_all((0..6).map(|_| step()), 6).await;
        replies.iter().for_each(|reply| assert_eq!(reply.is(status), replies[0].json()));
        assert_eq!(budget_used().await, used);
    }

    assert_eq!(app.admin.list("/admin/v1/ledger").await.len(), 2);
    app.engine.refund(&kept, json!({"refund_id": "r1"})).await.is_invalid("refund_id");
    app.engine.release(&kept).await.is_problem(409, "order_already_confirmed");
    app.engine.hold("A", "ann", json!({})).await.is_problem(409, "order_already_confirmed");
    app.engine.confirm(&dropped).await.is_problem(409, "hold_released");
    app.engine.refund(&dropped, json!({"refund_id": "r"})).await.is_problem(409, "order_not_confirmed");
    app.verify().await;
}

async fn an_order_never_blocks_its_own_retry_but_blocks_others(tier: Tier) {
    let app = App::start(tier).await;
    let coupon = app.engine.coupon(&app.admin.template(json!({"budget": 500})).await, "ann").await;
    let first = app.engine.hold("A", "ann", json!({"coupon_ids": [coupon]})).await.is(201);

    app.engine.hold("B", "ann", json!({"coupon_ids": [coupon]})).await.is_problem(409, "coupon_held");
    assert_eq!(app.engine.hold("A", "ann", json!({"coupon_ids": [coupon]})).await.is(200), first);
    let larger = json!({"coupon_ids": [coupon], "cart": cart(json!([{"unit_price": 4000}]))});
    let second = app.engine.hold("A", "ann", larger).await.is(201);

    app.engine.confirm(&first).await.is_problem(409, "hold_replaced");
    app.engine.release(&first).await.is_problem(409, "hold_replaced");
    assert_eq!(app.engine.confirm(&second).await.is(200)["total"], 3500);
    let history = app.engine.list("/v1/redemptions?order_id=A").await;
    assert_eq!(history.iter().map(|hold| hold["status"].clone()).collect::<Vec<_>>(), ["confirmed", "replaced"]);
    app.verify().await;
}

async fn a_hold_is_all_or_nothing_and_a_refused_replacement_leaves_the_old(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({})).await;
    let (own, others) = (app.engine.coupon(&template, "ann").await, app.engine.coupon(&template, "bob").await);

    let refusal =
        app.engine.hold("A", "ann", json!({"coupon_ids": [own, others]})).await.is_problem(409, "coupon_not_found");
    assert_eq!((&refusal["coupon_id"], status_in_wallet(&app, "ann").await), (&json!(others), json!("available")));

    let held = app.engine.hold("A", "ann", json!({"coupon_ids": [own]})).await.is(201);
    app.engine
        .hold("A", "ann", json!({"coupon_ids": [own], "codes": ["NOPE"]}))
        .await
        .is_problem(409, "code_not_found");
    assert_eq!(status_in_wallet(&app, "ann").await, "held");
    app.engine.confirm(&held).await.is(200);
}

async fn a_replayed_refund_does_not_take_a_coupon_from_the_next_order(tier: Tier) {
    let app = App::start(tier).await;
    let coupon = app.engine.coupon(&app.admin.template(json!({"skus": ["hat"]})).await, "ann").await;
    let request =
        json!({"coupon_ids": [coupon], "cart": cart(json!([{"sku": "hat", "unit_price": 3000}, {"unit_price": 70}]))});
    let first_order = app.engine.buy("A", "ann", request.clone()).await;
    let the_hat = json!({"refund_id": "r1", "lines": [{"id": "0", "quantity": 1}]});
    let refund = app.engine.refund(&first_order, the_hat.clone()).await.is(201);
    assert_eq!((&refund["amount"], &refund["restored_coupon_ids"]), (&json!(2500), &json!([coupon])));
    app.engine.buy("B", "ann", request).await;

    assert_eq!(app.engine.refund(&first_order, the_hat).await.is(201), refund);
    assert_eq!(app.engine.refund(&first_order, json!({"refund_id": "the rest"})).await.is(201)["amount"], 70);

    assert_eq!(status_in_wallet(&app, "ann").await, "redeemed");
    app.engine.refund(&first_order, json!({"refund_id": "more"})).await.is_problem(409, "refund_exceeds_order");
    let for_good = app.engine.coupon(&app.admin.template(json!({"restore_on_refund": false})).await, "bob").await;
    app.engine
        .refund(&app.engine.buy("C", "bob", json!({"coupon_ids": [for_good]})).await, json!({"refund_id": "r"}))
        .await
        .is(201);
    assert_eq!(status_in_wallet(&app, "bob").await, "redeemed");
    app.verify().await;
}

async fn a_late_payment_is_honoured_only_if_nobody_took_its_place(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    for (code, limits) in [("STOCK", json!({"stock": 1})), ("BUDGET", json!({"budget": 500}))] {
        let template = app.admin.template(limits).await;
        app.admin.create_code(&template, code).await.is(201);
        let late =
            app.engine.hold(&format!("A{code}"), "ann", json!({"codes": [code], "hold_seconds": 60})).await.is(201);
        lapse_of(&app, &late).await;
        let rival = app.engine.hold(&format!("B{code}"), "bob", json!({"codes": [code]})).await.is(201);

        app.engine.confirm(&late).await.is_problem(409, "hold_expired");

        app.engine.release(&rival).await.is(200);
        let confirmed = app.engine.confirm(&late).idempotency_key(code).await.is(200);
        assert_eq!(
            (&confirmed["total"], &confirmed["applied"][0]["coupon_id"]),
            (&json!(2500), &app.engine.wallet("ann").await[0]["id"])
        );
        assert_eq!(app.admin.read_template(&template).await["issued"], 1);
    }
    app.verify().await;
}

async fn a_late_payment_is_honoured_when_its_hold_named_the_coupon_of_a_code(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let template = app.admin.template(json!({"stock": 2})).await;
    app.admin.create_code(&template, "SPRING").await.is(201);
    for (customer, codes) in [("ann", json!([])), ("bob", json!(["SPRING"]))] {
        let first = app.engine.hold(customer, customer, json!({"codes": ["SPRING"]})).await.is(201);
        let replacement = json!({"coupon_ids": [first["applied"][0]["coupon_id"]], "codes": codes, "hold_seconds": 60});
        let second = app.engine.hold(customer, customer, replacement).await.is(201);
        lapse_of(&app, &second).await;

        let confirmed = app.engine.confirm(&second).await.is(200);

        let coupon = &app.engine.wallet(customer).await[0];
        assert_eq!((&confirmed["total"], &coupon["status"]), (&json!(2500), &json!("redeemed")));
        assert_eq!(confirmed["lines"][0]["allocations"][0]["coupon_id"], coupon["id"]);
    }
    assert_eq!(app.admin.list("/admin/v1/redemptions?code=SPRING").await.len(), 4);
    app.verify().await;
}

async fn a_lapsed_hold_that_cannot_be_freed_keeps_no_other_from_it(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let template = app.admin.template(json!({})).await;
    app.admin.create_code(&template, "SPRING").await.is(201);
    // More than the sweeper reads at once.
    let damaged = send_all((0..210).map(|n| app.engine.hold(&format!("damaged-{n}"), "ann", json!({}))), 50).await;
    assert_eq!(count_status(&damaged, 201), 210);
    let damage = "UPDATE redemptions SET contents = NULL, price = 'damaged', expires_at = created_at";
    app.backing.sql().await.execute_unprepared(damage).await.unwrap();

    lapse_of(&app, &app.engine.hold("B", "bob", json!({"codes": ["SPRING"], "hold_seconds": 60})).await.is(201)).await;

    eventually("the stock", async || app.admin.read_template(&template).await["issued"] == 0).await;
    let failures = r#"job_failures_total{name="sweep_lapsed_holds"}"#;
    eventually("the failure to be counted", async || app.engine_process().metric(failures).await > 0.0).await;
}

async fn a_client_that_closes_its_side_after_sending_still_gets_its_hold(tier: Tier) {
    // The grace is one that no machine is too slow for. A unit test checks the real one.
    let app = App::start_with(tier, &[("TEST_CLOSED_CONNECTION_GRACE_MS", "60000")]).await;
    let body = json!({"order_id": "A", "customer_id": "ann", "cart": cart(json!([{"unit_price": 1}]))}).to_string();
    let head = format!("Host: engine\r\nAuthorization: Bearer {OPERATOR_KEY}\r\nContent-Length: {}", body.len());
    let mut connection = tokio::net::TcpStream::connect(app.engine.base_url.replace("http://", "")).await.unwrap();

    connection.write_all(format!("POST /v1/redemptions HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes()).await.unwrap();
    connection.shutdown().await.unwrap();

    let mut reply = String::new();
    connection.read_to_string(&mut reply).await.unwrap();
    assert!(reply.starts_with("HTTP/1.1 201"), "{reply}");
}

async fn a_lapsed_hold_gives_everything_back_by_itself(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let (of_shop, of_platform) =
        (app.shop("acme").await.template(json!({"budget": 500})).await, app.admin.template(json!({})).await);
    app.admin.create_code(&of_shop, "SHOP").await.is(201);
    let coupon = app.engine.coupon(&of_platform, "ann").await;
    let lines = cart(json!([{"shop_id": "acme", "unit_price": 3000}]));

    let held = app
        .engine
        .hold("A", "ann", json!({"coupon_ids": [coupon], "codes": ["SHOP"], "cart": lines, "hold_seconds": 60}))
        .await;

    assert_eq!(held.is(201)["discount"], 1000);
    lapse_of(&app, &held.json()).await;
    let wallet = app.engine.wallet("ann").await;
    assert_eq!((wallet.len(), &wallet[0]["status"]), (1, &json!("available")));
    eventually("the stock", async || app.admin.read_template(&of_shop).await["issued"] == 0).await;
    assert_eq!(app.admin.read_template(&of_shop).await["budget_used"], 0);
    app.verify().await;
}

async fn a_live_hold_outlasts_an_expiry_a_pause_and_an_end(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let template = app.admin.template(json!({"valid_for_seconds": 120})).await;
    let (held, idle) = (app.engine.coupon(&template, "ann").await, app.engine.coupon(&template, "bob").await);
    let hold = app.engine.hold("A", "ann", json!({"coupon_ids": [held]})).await.is(201);
    assert_eq!(app.engine.quote("bob", json!({})).await.is(200)["discount"], 500);
    app.advance_clock(TimeDelta::seconds(120));
    assert_eq!(status_in_wallet(&app, "bob").await, "expired");

    app.engine.hold("B", "bob", json!({"coupon_ids": [idle]})).await.is_problem(409, "coupon_expired");
    app.admin.change_template(&template, "pause").await;
    app.engine.confirm(&hold).await.is(200);

    let ended = app.admin.template(json!({})).await;
    let request = json!({"coupon_ids": [app.engine.coupon(&ended, "cy").await]});
    app.admin.change_template(&ended, "end").await;
    app.admin.change_template(&ended, "pause").await;
    app.engine.hold("C", "cy", request.clone()).await.is_problem(409, "template_paused");
    app.admin.change_template(&ended, "resume").await;
    app.engine.buy("C", "cy", request).await;
}

async fn a_quote_picks_from_the_wallet_and_a_hold_checks_again(tier: Tier) {
    let app = App::start(tier).await;
    let other = app.admin.template(json!({})).await;
    let small = app.engine.coupon(&other, "ann").await;
    let template =
        app.admin.template(json!({"min_spend": 5000, "discount": {"type": "amount_off", "amount": 900}})).await;
    let large = app.engine.coupon(&template, "ann").await;

    let quote =
        app.engine.quote("ann", json!({"cart": cart(json!([{"unit_price": 3000, "quantity": 2}]))})).await.is(200);

    let expected = json!({
        "subtotal": 6000, "discount": 900, "total": 5100,
        "lines": [{"id": "0", "discount": 900, "allocations": [{"coupon_id": large, "template_id": template, "funder": "platform", "amount": 900}]}],
        "applied": [{"coupon_id": large, "code": null, "template_id": template, "name": "Spring", "amount": 900, "next_tier_shortfall": null}],
        "unusable": [{"coupon_id": small, "code": null, "template_id": other, "name": "Spring", "reason": "not_stackable", "shortfall": null, "beaten_by": template}],
    });
    assert_eq!(quote, expected);
    let refusal = app.engine.hold("A", "ann", json!({"coupon_ids": [large]})).await.is_problem(409, "below_min_spend");
    assert_eq!(refusal["shortfall"], 2000);
    assert_eq!(app.engine.quote("ann", json!({"coupon_ids": []})).await.is(200)["discount"], 0);
    assert_eq!(app.engine.hold("A", "ann", json!({})).await.is(201)["discount"], 0);
}

async fn a_held_coupon_is_revoked_only_if_its_hold_ends_unconfirmed(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"stock": 2})).await;
    let mut holds = Vec::new();
    for customer in ["ann", "bob"] {
        let coupon = app.engine.coupon(&template, customer).await;
        holds.push(app.engine.hold(customer, customer, json!({"coupon_ids": [coupon]})).await.is(201));
        assert_eq!(app.admin.revoke(&coupon).await.is(200)["status"], "held");
    }

    app.engine.confirm(&holds[0]).await.is(200);
    app.engine.release(&holds[1]).await.is(200);

    app.admin.revoke(&id_of(&app.engine.wallet("ann").await[0])).await.is_problem(409, "coupon_redeemed");
    app.engine.refund(&holds[0], json!({"refund_id": "r"})).await.is(201);
    assert_eq!([status_in_wallet(&app, "ann").await, status_in_wallet(&app, "bob").await], ["redeemed", "revoked"]);
    let again = id_of(&app.admin.grant(&template, "bob").await.is(201));
    for _ in 0..2 {
        assert_eq!(app.admin.revoke(&again).await.is(200)["status"], "revoked");
    }
    app.engine.hold("C", "bob", json!({"coupon_ids": [again]})).await.is_problem(409, "coupon_revoked");
    assert_eq!(app.admin.read_template(&template).await["remaining"], 1);
    app.verify().await;
}

async fn bad_carts_and_refunds_are_refused_by_field(tier: Tier) {
    let app = App::start(tier).await;
    let line = json!({"id": "1", "unit_price": 1, "quantity": 1});
    for (field, cart) in [
        ("cart.lines[0].unit_price", cart(json!([{"unit_price": -1}]))),
        ("cart.lines[0].quantity", cart(json!([{"unit_price": 1, "quantity": 0}]))),
        ("cart.lines[0].sku", cart(json!([{"unit_price": 1, "sku": "\0"}]))),
        ("cart.lines[0]", cart(json!([{"unit_price": 1_i64 << 52, "quantity": 1_i64 << 52}]))),
        ("cart.lines[1].id", json!({"currency": "EUR", "lines": [line, line]})),
        ("cart.lines", cart(json!(vec![json!({"unit_price": 1}); 2001]))),
    ] {
        app.engine.quote("ann", json!({"cart": cart})).await.is_invalid(field);
        app.engine.hold("A", "ann", json!({"cart": cart})).await.is_invalid(field);
    }
    app.engine.hold("A", "ann", json!({"hold_seconds": 0})).await.is_invalid("hold_seconds");

    let order = app.engine.buy("A", "ann", json!({})).await;
    let refund = |lines: Value| app.engine.refund(&order, json!({"refund_id": "r", "lines": lines}));
    refund(json!([])).await.is_invalid("lines");
    refund(json!([{"id": "9", "quantity": 1}])).await.is_invalid("lines[0].id");
    refund(json!([{"id": "0", "quantity": 1}, {"id": "0", "quantity": 1}])).await.is_invalid("lines[1].id");
    refund(json!([{"id": "0", "quantity": 2}])).await.is_problem(409, "refund_exceeds_order");
    assert_eq!(refund(json!([{"id": "0", "quantity": 1}])).await.is(201)["amount"], 3000);
}

async fn the_largest_cart_goes_through_and_its_events_leave(tier: Tier) {
    let app = App::start(tier).await;
    let (shop, tenth) = ("s".repeat(128), json!({"discount": {"type": "percent_off", "basis_points": 1000}}));
    let templates = [app.shop(&shop).await.template(tenth.clone()).await, app.admin.template(tenth).await];
    let coupons = [app.engine.coupon(&templates[0], "ann").await, app.engine.coupon(&templates[1], "ann").await];
    let line = |n| json!({"id": format!("{n:0128}"), "shop_id": shop, "sku": shop, "unit_price": 1000, "quantity": 1});
    let cart = json!({"currency": "EUR", "lines": (0..2000).map(line).collect::<Vec<_>>()});

    let order = app.engine.buy("A", "ann", json!({"coupon_ids": coupons, "cart": cart})).await;

    assert_eq!(app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201)["amount"], 2000 * 810);
    assert_eq!(app.admin.get("/admin/v1/ledger").header("Accept", "text/csv").await.text.lines().count(), 1 + 8000);
    let sql = app.backing.sql().await;
    eventually("the outbox to empty", async || crate::count(&sql, "SELECT count(*) FROM outbox").await == 0).await;
}
