//! Nothing that costs money or gives access happens in the console unless it was meant.

use serde_json::json;
use testkit::app::{App, OPERATOR_KEY, Tier, cart, id_of};

use crate::visitor::{Visitor, assert_says, words_of};

const DRAFT: [(&str, &str); 5] =
    [("name", "Sale"), ("currency", "EUR"), ("time_zone", "UTC"), ("delivery", "automatic"), ("no_end", "on")];

async fn start() -> (App, Visitor) {
    let app = App::start(Tier::Embedded).await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    (app, visitor)
}

fn fields_of(typed: &str) -> Vec<(&str, &str)> {
    DRAFT.into_iter().chain(typed.split('&').filter_map(|field| field.split_once('='))).collect()
}

#[tokio::test]
async fn a_deep_discount_is_warned_of_whatever_it_is_on() {
    let (app, visitor) = start().await;
    for (typed, warning) in [
        ("kind=percent&percent=50&line_any=shoes", "50% off its products"),
        ("kind=percent&percent=50&max_amount=20", "50% off every product"),
        ("kind=percent&percent=50&skus=NEW-1", "50% off its products"),
        (
            "recipe=tiers&tier_spend_1=50&tier_discount_1=5%&tier_spend_2=90&tier_discount_2=100%",
            "100% off every product",
        ),
        ("recipe=multi&multi_kind=sets&buy=0&get=1&set_discount=100%", "Every item free"),
        ("recipe=multi&multi_kind=sets&buy=1&get=3&set_discount=100%", "75% off every product"),
        ("kind=amount&amount=50&min_spend=62.50", "80% off every product"),
    ] {
        assert_says(&visitor.send("/admin/templates/new", &fields_of(typed)).await, &[warning, "Nothing is saved yet"]);
    }
    assert!(app.admin.list("/admin/v1/templates").await.is_empty());

    for typed in [
        "kind=percent&percent=49",
        "recipe=multi&multi_kind=sets&buy=1&get=1&set_discount=100%",
        "recipe=gift&line_any=socks&gift_with=shoes&gift_max=1",
        "recipe=shipping&shipping=free",
    ] {
        assert_eq!(visitor.send("/admin/templates/new", &fields_of(typed)).await.status, 303, "{typed}");
    }
}

#[tokio::test]
async fn an_amount_is_judged_by_the_lines_that_past_orders_had() {
    let (app, visitor) = start().await;
    let lines = json!([{"unit_price": 600, "tags": ["socks"]}, {"unit_price": 90_000}]);
    app.engine.buy("A", "ann", json!({"cart": cart(lines)})).await;

    let warned = visitor.send("/admin/templates/new", &fields_of("kind=amount&amount=4.50&line_any=socks")).await;

    assert_says(&warned, &["would have taken 75% off the lines that it discounted"]);
}

#[tokio::test]
async fn two_offers_that_are_both_on_top_stack() {
    let (app, visitor) = start().await;
    for _ in 0..2 {
        let created = visitor.send("/admin/templates/new", &fields_of("kind=amount&amount=1.00&stacking=group")).await;
        assert_says(&visitor.get(created.header("location")).await, &["It comes on top of other offers."]);
    }

    let trial = json!({"cart": cart(json!([{"unit_price": 900}]))});

    assert_eq!(app.admin.post("/admin/v1/trials", trial).await.is(200)["discount"], 200);
}

#[tokio::test]
async fn an_invitation_keeps_its_shop_and_access_to_all_is_confirmed() {
    let (app, visitor) = start().await;
    app.shop("acme").await;
    let invitation = |email| vec![("action", "invite"), ("email", email), ("role", "owner")];
    let at = |email, shop| [invitation(email), vec![("shop_id", shop)]].concat();

    let invited = visitor.send("/admin/people", &at("ann@example.com", "acme")).await;
    assert!(invited.text.contains(r#"<option value="acme" selected>"#));
    assert_says(&visitor.send("/admin/people", &invitation("bob@example.com")).await, &["Choose a shop."]);
    assert_says(&visitor.send("/admin/people", &at("pat@example.com,", "acme")).await, &["must be an email address"]);
    app.admin.post("/admin/v1/people", json!({"email": "pat@example.com,", "role": "owner"})).await.is_invalid("email");
    let warned = visitor.send("/admin/people", &at("bob@example.com", "")).await;
    assert_says(&warned, &["bob@example.com will have the role of owner at every shop"]);
    assert_eq!(app.admin.list("/admin/v1/people").await.len(), 1);
    let invited = visitor.go_ahead("/admin/people", &at("bob@example.com", ""), &warned).await;
    assert_says(&invited, &["Send this link to bob@example.com"]);

    let bob = id_of(&app.admin.list("/admin/v1/people").await[0]);
    let changes = [("was_new_shop", ""), ("new_shop", "acme"), ("was_new_name", ""), ("new_name", "Bob")];
    let moved =
        visitor.send("/admin/people", &[&changes[..], &[("action", "change"), ("person_id", &bob)]].concat()).await;
    assert_says(&visitor.get(moved.header("location")).await, &["Their link no longer works"]);
    let stored = &app.admin.list("/admin/v1/people").await[0];
    assert_eq!(json!([stored["shop_id"], stored["name"], stored["link_expires_at"]]), json!(["acme", "Bob", null]));
}

#[tokio::test]
async fn a_shops_owner_moves_nobody_out_of_the_shop() {
    let (app, _) = start().await;
    app.shop("acme").await;
    app.shop("rival").await;
    let (person, owner) = crate::people::colleague(&app, "ann@example.com", "owner", Some("acme")).await;
    let id = id_of(&person);

    for shop in ["", "rival"] {
        let fields = [("action", "change"), ("person_id", &id), ("was_new_shop", "acme"), ("new_shop", shop)];
        let mut reply = owner.send("/admin/people", &fields).await;
        if reply.text.contains("seen_warnings") {
            reply = owner.go_ahead("/admin/people", &fields, &reply).await;
        }
        assert_says(&reply, &["There is no such shop"]);
    }
    assert_eq!(app.admin.list("/admin/v1/people").await[0]["shop_id"], "acme");
}

#[tokio::test]
async fn a_merge_shows_both_sides_and_what_it_revokes_first() {
    let (app, visitor) = start().await;
    let template = app.admin.template(json!({})).await;
    for customer in ["guest", "ann"] {
        app.engine.coupon(&template, customer).await;
    }
    let into = |account| [("action", "merge"), ("customer_id", "guest"), ("into", account)];

    let mistyped = visitor.send("/admin/customers/data", &into("Ann")).await;
    let warned = visitor.go_ahead("/admin/customers/data", &into("ann"), &mistyped).await;

    assert_says(&mistyped, &["The guest guest has 1 coupon.", "The account Ann has nothing stored"]);
    assert_says(
        &warned,
        &["The account ann has 1 coupon.", "1 coupon will be revoked for being above a limit: “Spring”"],
    );
    assert_eq!(app.engine.wallet("ann").await.len(), 1);
    let merged = visitor.go_ahead("/admin/customers/data", &into("ann"), &warned).await;
    assert!(words_of(&visitor.get(merged.header("location")).await).contains("once a guest was merged in"));
}
