//! Figures and files that can be understood as they stand.

use chrono::TimeDelta;
use serde_json::json;
use testkit::app::{App, MOVABLE_CLOCK, OPERATOR_KEY, Tier, cart, id_of};
use testkit::on_both_tiers;

use crate::visitor::{Visitor, assert_says};

on_both_tiers!(
    files_have_what_a_person_needs_and_a_shop_may_know,
    home_shows_the_parts_of_its_ratio_and_only_the_shops_own_discount,
    coupons_are_counted_by_the_days_of_any_zone,
    support_says_what_became_of_a_coupon_and_grants_to_a_phone_number,
);

/// An order of 100.00 at `acme`, with 5.00 off from the shop's code and 5.00 from the platform's. Gives the shop's template.
async fn order_with_both_codes(app: &App) -> (String, serde_json::Value) {
    let own = app.shop("acme").await.template(json!({"name": "=Own"})).await;
    app.admin.create_code(&own, "OWN").await.is(201);
    app.admin.create_code(&app.admin.template(json!({"name": "Private"})).await, "SECRET").await.is(201);
    let coupon = id_of(&app.engine.claim_code("OWN", "ann").await.is(201));
    let lines = json!([{"shop_id": "acme", "sku": "SOCK-1", "unit_price": 5000, "quantity": 2}]);
    (
        own,
        app.engine.buy("1042", "ann", json!({"coupon_ids": [coupon], "codes": ["SECRET"], "cart": cart(lines)})).await,
    )
}

async fn as_shop(app: &App) -> Visitor {
    Visitor::new(app, &app.key(json!({"role": "shop", "shop_id": "acme"})).await).await
}

async fn files_have_what_a_person_needs_and_a_shop_may_know(tier: Tier) {
    let app = App::start(tier).await;
    let (own, _) = order_with_both_codes(&app).await;
    let shop = as_shop(&app).await;
    let from_api =
        async |path: &str| app.admin.get(&format!("/admin/v1/{path}")).header("Accept", "text/csv").await.text;

    let ledger = shop.get("/admin/ledger?download=csv").await.text;
    assert!(ledger.contains(",shop,EUR,5.00,SOCK-1,'=Own,OWN\n") && ledger.contains(",platform,EUR,5.00,SOCK-1,,\n"));
    assert!(from_api("ledger").await.contains(",platform,EUR,500,SOCK-1,Private,SECRET\n"));

    let results = shop.get(&format!("/admin/templates/{own}/results?download=csv&first_day=2020-01-01")).await;
    assert!(results.text.contains(",EUR,1,1,90.00,5.00,0.00,0.00,90.00,18.00"), "{}", results.text);
    assert!(results.header("content-disposition").contains("-by-day-2020-01-01-to-20"));

    assert!(shop.get("/admin/ledger?download=orders").await.text.ends_with(",EUR,100.00,10.00,90.00,\n"));
    assert!(from_api("redemptions").await.ends_with(",EUR,10000,1000,9000,SECRET\n"));
    assert_eq!(shop.get("/admin/ledger?download=coupons").await.text.lines().count(), 2);
    for (period, rows) in [("from=2020-01-01T00:00:00Z", [2, 1]), ("to=2020-01-01T00:00:00Z", [0, 0])] {
        let files = [from_api(&format!("coupons?{period}")).await, from_api(&format!("redemptions?{period}")).await];
        assert_eq!(files.map(|file| file.lines().count() - 1), rows, "{period}");
    }
}

async fn home_shows_the_parts_of_its_ratio_and_only_the_shops_own_discount(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let (_, order) = order_with_both_codes(&app).await;
    app.engine.refund(&order, json!({"refund_id": "r", "lines": [{"id": "0", "quantity": 1}]})).await.is(201);

    assert_says(
        &as_shop(&app).await.get("/admin/home").await,
        &["Refunded 45.00 EUR", "Discount that you paid 2.50 EUR", "The platform paid 2.50 EUR more", "discount 18.00"],
    );

    app.advance_clock(TimeDelta::days(8));
    let lines = json!([{"unit_price": 10_391}]);
    app.engine.buy("1043", "bob", json!({"codes": ["SECRET"], "cart": cart(lines)})).await;
    assert_says(&Visitor::new(&app, OPERATOR_KEY).await.get("/admin/home?days=7").await, &["Up 9.9%, from 90.00 EUR"]);
}

async fn coupons_are_counted_by_the_days_of_any_zone(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let template = app.admin.template(json!({})).await;
    let tomorrow = app.backing.now().date_naive().succ_opt().unwrap();
    app.advance_clock_past(tomorrow.and_hms_opt(20, 0, 0).unwrap().and_utc());
    app.engine.buy("A", "ann", json!({"coupon_ids": [app.engine.coupon(&template, "ann").await]})).await;

    for (zone, date) in [("UTC", tomorrow), ("Asia/Tokyo", tomorrow.succ_opt().unwrap())] {
        let days =
            &app.admin.get(&format!("/admin/v1/templates/{template}/stats?time_zone={zone}")).await.is(200)["days"];
        assert_eq!(
            json!([days[0]["date"], days[0]["issued"], days[0]["redeemed"], days[1]]),
            json!([date, 1, 1, null])
        );
    }
    let page = Visitor::new(&app, OPERATOR_KEY).await.get(&format!("/admin/templates/{template}")).await;
    let day = tomorrow.succ_opt().unwrap().format("%-d %b %Y");
    assert_says(&page, &["(Asia/Tokyo)", &format!("{day}: 1 issued, 1 redeemed")]);
}

async fn support_says_what_became_of_a_coupon_and_grants_to_a_phone_number(tier: Tier) {
    const PHONE: &str = "+4915123456789";
    let app = App::start_with(tier, &[("DISCOVERY__COUNTRIES", "DE")]).await;
    let template = app.admin.template(json!({"per_customer_limit": 2})).await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    let grant = async || {
        visitor
            .send("/admin/customers", &[("action", "grant"), ("customer_id", PHONE), ("template_id", &template)])
            .await
    };
    assert_eq!([grant().await.status, grant().await.status], [303; 2]);
    assert_says(&grant().await, &["as much of this offer as it allows"]);
    let coupons = app.admin.list("/admin/v1/coupons").await;
    app.admin.revoke(&id_of(&coupons[0])).await.is(200);
    app.engine.hold("1042", PHONE, json!({"coupon_ids": [id_of(&coupons[1])]})).await.is(201);

    for typed in ["+49 151 2345-6789", "0151 / 234 567 89", "0049 (151) 23456789"] {
        let page = visitor.get("/admin/customers").query("customer_id", typed).await;
        assert_says(&page, &["Revoked On ", "by hand", "Held In the order 1042", "Give +4915123456789 a coupon"]);
    }
    let coupons = app.admin.list("/admin/v1/coupons").await;
    assert_eq!(json!([coupons[0]["revoked_because"], coupons[1]["held_by"]]), json!(["request", "1042"]));
    assert!(coupons[0]["revoked_at"].is_string() && coupons[1]["revoked_at"].is_null());
}
