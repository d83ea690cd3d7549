//! What support and finance find in the console.

use serde_json::json;
use testkit::app::{App, OPERATOR_KEY, Tier, cart, from_now, id_of};
use testkit::{eventually, on_both_tiers};

use crate::visitor::{Visitor, assert_says, words_of};

on_both_tiers!(
    a_coupon_that_cannot_be_used_now_says_why,
    a_code_is_found_in_every_state_with_its_coupon_and_order,
    an_order_shows_its_refunds_and_is_found_in_the_ledger,
    keys_are_found_by_name_shop_and_role,
);

async fn a_coupon_that_cannot_be_used_now_says_why(tier: Tier) {
    let app = App::start(tier).await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    for (customer, terms, shown) in [
        ("paused", json!({}), "Paused The template is paused."),
        (
            "early",
            json!({"starts_at": "2098-01-01T00:00:00Z"}),
            "Not started The template starts on 1 Jan 2098, 09:00 JST.",
        ),
        ("unfunded", json!({"budget": 999}), "Out of budget The template's budget is used up."),
        ("fine", json!({"min_spend": 2000, "ends_at": from_now(600)}), "on a spend of 20.00 EUR or more"),
    ] {
        let template = app.admin.template(terms).await;
        app.admin.grant(&template, customer).await.is(201);
        if customer == "paused" {
            app.admin.change_template(&template, "pause").await;
        } else if customer == "unfunded" {
            app.engine.buy("B", "bob", json!({"coupon_ids": [app.engine.coupon(&template, "bob").await]})).await;
        }

        let page = visitor.get(&format!("/admin/customers?customer_id={customer}")).await;

        assert_says(
            &page,
            &[shown, "5.00 EUR off at every shop", &format!("Revoke the “Spring” coupon of {customer}?")],
        );
        assert_eq!(words_of(&page).contains("Available"), customer == "fine", "{customer}");
    }

    let coupon = id_of(&app.engine.wallet("fine").await[0]);
    app.engine.hold("A", "fine", json!({"coupon_ids": [coupon]})).await.is(201);
    visitor.send("/admin/customers", &[("coupon_id", &coupon)]).await.is(303);
    let page = visitor.get("/admin/customers?customer_id=fine").await;
    assert_says(&page, &["Held It will be revoked unless its order is confirmed."]);
    assert!(!words_of(&page).contains("Revoke…"));
}

async fn a_code_is_found_in_every_state_with_its_coupon_and_order(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({})).await;
    let path = format!("/admin/v1/templates/{template}/codes");
    app.admin.post(&path, json!({"count": 3})).await.is(202);
    let codes =
        eventually("the codes", async || Some(app.admin.list(&path).await).filter(|codes| codes.len() == 3)).await;
    let [unused, disabled, spent] = [0, 1, 2].map(|index| codes[index]["code"].as_str().unwrap());
    app.admin.act(&format!("/admin/v1/codes/{}/disable", id_of(&codes[1]))).await.is(200);
    let coupon = id_of(&app.engine.claim_code(spent, "ann").await.is(201));
    app.engine.buy("order-of-ann", "ann", json!({"coupon_ids": [coupon]})).await;
    app.admin.create_code(&template, "SHARED").await.is(201);
    app.admin.grant(&template, "bob").await.is(201);
    app.engine.buy("order-of-bob", "bob", json!({"codes": ["SHARED"]})).await;

    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    let search = async |code: &str| visitor.get(&format!("/admin/customers?code={}", code.to_lowercase())).await;

    assert_says(&search(unused).await, &[&format!("{unused} Enabled Spring"), "not used yet"]);
    assert_says(&search(disabled).await, &[&format!("{disabled} Disabled Spring")]);
    assert_says(
        &search(spent).await,
        &[&format!("{spent} Used Spring"), "Used by ann", "ann Redeemed", "order-of-ann"],
    );
    assert_says(&search("SHARED").await, &["bob Redeemed", "order-of-bob"]);
    assert!(!search(spent).await.text.contains("order-of-bob"));
    app.shop("rival").await;
    let rival = Visitor::new(&app, &app.key(json!({"role": "shop", "shop_id": "rival"})).await).await;
    assert_says(&rival.get("/admin/customers?code=SHARED").await, &["Nothing found"]);
}

async fn an_order_shows_its_refunds_and_is_found_in_the_ledger(tier: Tier) {
    let app = App::start(tier).await;
    app.shop("Café Ünï/ß").await;
    let template = app.admin.template(json!({"name": "Private", "per_customer_limit": null})).await;
    let lines =
        json!([{"shop_id": "Café Ünï/ß", "unit_price": 700, "quantity": 3}, {"shop_id": "other", "unit_price": 2900}]);
    let mut orders = Vec::new();
    for order in ["before", "1042", "after"] {
        let request = json!({"coupon_ids": [app.engine.coupon(&template, "ann").await], "cart": cart(lines.clone())});
        orders.push(app.engine.buy(order, "ann", request).await);
    }
    let returns = json!([{"id": "0", "quantity": 1}, {"id": "1", "quantity": 1}]);
    app.engine.refund(&orders[1], json!({"refund_id": "scratched", "lines": returns})).await.is(201);
    let operator = Visitor::new(&app, OPERATOR_KEY).await;
    let shop = Visitor::new(&app, &app.key(json!({"role": "shop", "shop_id": "Café Ünï/ß"})).await).await;

    assert_says(&operator.get("/admin/customers?order_id=1042").await, &["scratched: 32.40 EUR", "reversing 3.60 EUR"]);
    assert_says(&shop.get("/admin/customers?order_id=1042").await, &["scratched: 6.30 EUR", "reversing 0.70 EUR"]);
    let amounts: Vec<_> =
        app.admin.list("/admin/v1/ledger?order_id=1042").await.iter().map(|entry| entry["amount"].clone()).collect();
    assert_eq!(amounts, [210, 290, -70, -290]);
    let entries = shop.get("/admin/ledger?order_id=1042").await;
    assert_says(&entries, &["The platform 2.10 EUR", "Refund scratched", "-0.70 EUR"]);
    assert!(!entries.text.contains("2.90") && !entries.text.contains("Private"));
    assert_says(&shop.get("/admin/ledger?order_id=1043").await, &["No entries for this order"]);

    let file = shop.get("/admin/ledger?download=csv&first_day=2001-03-01&last_day=2001-03-31").await;
    let names = r#"filename="ledger-Caf---n----2001-03-01-to-2001-03-31.csv"; filename*=UTF-8''ledger%2DCaf%C3%A9"#;
    assert!(file.header("content-disposition").contains(names), "{}", file.header("content-disposition"));
    assert!(file.text.starts_with("\u{feff}id,type"));
    assert!(app.admin.get("/admin/v1/ledger").header("Accept", "text/csv").await.text.starts_with("id,type"));
}

async fn keys_are_found_by_name_shop_and_role(tier: Tier) {
    let app = App::start(tier).await;
    app.shop("acme").await;
    app.key(json!({"role": "shop", "shop_id": "acme", "name": "Été 50%"})).await;
    app.key(json!({"role": "checkout", "name": "Backend"})).await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;

    for (query, count) in
        [("name=%C3%A9t%C3%A9", 1), ("name=%25", 1), ("shop_id=acme", 2), ("role=checkout", 1), ("name=x", 0)]
    {
        assert_eq!(app.admin.list(&format!("/admin/v1/keys?{query}")).await.len(), count, "{query}");
    }
    let page = visitor.get("/admin/keys?find_name=back").await;
    assert_says(&page, &["Revoke the checkout key “Backend”?"]);
    assert!(!page.text.contains("Été"));
}
