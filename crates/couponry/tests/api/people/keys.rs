//! Expiry, last use, and the keys that a shop's owner makes.

use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, Tier, from_now, id_of, time_of};
use testkit::{eventually, on_both_tiers};

use super::{PASSWORD, colleague, join, link_of};
use crate::visitor::{Visitor, between};

on_both_tiers!(
    a_key_stops_at_its_expiry_with_its_sessions_and_links,
    the_last_use_is_recorded_once_a_minute,
    a_shops_owner_makes_and_revokes_keys_of_that_shop_alone,
);

async fn a_key_stops_at_its_expiry_with_its_sessions_and_links(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let lasting = id_of(&app.admin.list("/admin/v1/keys").await[0]);
    let create =
        |seconds| app.admin.post("/admin/v1/keys", json!({"role": "operator", "expires_at": from_now(seconds)}));
    create(-1).await.is_invalid("expires_at");
    create(3600).await.is(201);
    app.admin.request("DELETE", &format!("/admin/v1/keys/{lasting}")).await.is_problem(409, "last_operator_key");
    let key = create(120).await.is(201);
    let secret = key["secret"].as_str().unwrap();
    let (client, visitor) = (app.admin.with_key(secret), Visitor::new(&app, secret).await);
    let invited = client.post("/admin/v1/people", json!({"email": "staff@example.com", "role": "owner"})).await.is(201);

    app.advance_clock_past(time_of(&key["expires_at"]));
    eventually("the expiry", async || client.get("/admin/v1/shops").await.status == 401).await;

    assert!(!visitor.is_signed_in().await);
    join(&app, link_of(&invited), PASSWORD).await.is(404);
    assert!(app.admin.list("/admin/v1/keys").await.iter().all(|listed| listed["id"] != key["id"]));
}

async fn the_last_use_is_recorded_once_a_minute(tier: Tier) {
    let app = App::start(tier).await;
    let last_use = async |name| app.admin.list(&format!("/admin/v1/keys?name={name}")).await[0]["last_used_at"].clone();
    let mut clients = Vec::new();
    for name in ["busy", "later", "latest", "idle"] {
        clients.push(app.engine.with_key(&app.key(json!({"role": "checkout", "name": name})).await));
    }
    let use_until_recorded = async |place: usize, name| {
        clients[place].wallet("ann").await;
        eventually("the use to be recorded", async || {
            clients[0].wallet("ann").await;
            Some(last_use(name).await).filter(Value::is_string)
        })
        .await
    };

    let first = use_until_recorded(0, "busy").await;
    // Two more rounds of writing, through which the busy key is used and read again.
    use_until_recorded(1, "later").await;
    use_until_recorded(2, "latest").await;

    assert_eq!([last_use("busy").await, last_use("idle").await], [first, Value::Null]);
}

async fn a_shops_owner_makes_and_revokes_keys_of_that_shop_alone(tier: Tier) {
    let app = App::start(tier).await;
    app.shop("acme").await;
    let (_, owner) = colleague(&app, "staff@example.com", "owner", Some("acme")).await;
    let create = |role| owner.send("/admin/keys", &[("action", "create"), ("role", role), ("name", "Own")]);

    create("operator").await.is(422);
    create("checkout").await.is(200);
    let page = create("viewer").await;

    let keys = app.admin.list("/admin/v1/keys?name=own").await;
    let made: Vec<_> = keys.iter().map(|key| json!([key["role"], key["shop_id"]])).collect();
    assert_eq!(made, [json!(["viewer", "acme"]), json!(["checkout", "acme"])]);
    assert!(!page.text.contains("From the settings"));
    let viewer = Visitor::new(&app, between(&page.text, r#"class="secret" value=""#, '"')).await;
    owner.send("/admin/keys", &[("action", "revoke"), ("key_id", &id_of(&keys[0]))]).await.is(303);
    assert!(!viewer.is_signed_in().await);
}
