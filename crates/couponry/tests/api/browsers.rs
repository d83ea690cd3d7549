//! What lets a shop's page call the engine directly: tokens, CORS, and the shop's offers.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use sha2::{Sha256, Sha512};
use testkit::app::{App, Client, MOVABLE_CLOCK, Tier, from_now, id_of, time_of};
use testkit::{eventually, on_both_tiers};

on_both_tiers!(
    a_token_acts_for_its_customer_alone_on_every_engine,
    a_token_that_is_altered_expired_or_revoked_is_refused,
    tokens_outlive_the_rotation_of_their_secret,
    only_the_configured_origins_may_read_replies,
    a_shop_offers_what_can_be_claimed_now,
);

const WALLET: &str = "/v1/customers/ann/coupons";

pub async fn token(app: &App, customer: &str) -> String {
    app.engine.act(&format!("/v1/customers/{customer}/tokens")).await.is(201)["token"].as_str().unwrap().to_owned()
}

fn header_of(token: &str) -> Value {
    serde_json::from_slice(&BASE64.decode(token.split('.').next().unwrap()).unwrap()).unwrap()
}

/// Signs without the product's JWT library, so that the tokens are shown to be standard ones.
fn signed<M: Mac + KeyInit>(secret: &[u8], header: &Value, claims: &Value) -> String {
    let message = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    let signature = M::new_from_slice(secret).unwrap().chain_update(&message).finalize().into_bytes();
    format!("{message}.{}", BASE64.encode(signature))
}

async fn a_token_acts_for_its_customer_alone_on_every_engine(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({})).await;
    let other = app.backing.spawn(if tier == Tier::Cluster { "couponry-engine" } else { "couponry" }).await;
    let ann = other.client("engine").with_key(&token(&app, "ann").await);

    let coupon = ann.claim(&id, "ann").idempotency_key("k").await.is(201);

    assert_eq!(ann.wallet("ann").await[0]["id"], coupon["id"]);
    assert_eq!(app.engine.claim(&id, "ann").idempotency_key("k").await.is(201), coupon);
    ann.claim(&id, "bob").await.is_problem(403, "forbidden");
    ann.act("/v1/customers/ann/tokens").await.is_problem(403, "forbidden");
    ann.quote("ann", json!({})).await.is_problem(403, "forbidden");
}

async fn a_token_that_is_altered_expired_or_revoked_is_refused(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let (ann, bob) = (token(&app, "ann").await, token(&app, "bob").await);
    let status = async |token: &str| app.engine.with_key(token).get(WALLET).await.status;
    let (ann_parts, bob_parts): (Vec<_>, Vec<_>) = (ann.split('.').collect(), bob.split('.').collect());
    let mut other_algorithm = header_of(&ann);
    other_algorithm["alg"] = json!("HS512");
    let sql = app.backing.sql().await;
    let read = sea_orm::Statement::from_string(sql.get_database_backend(), "SELECT secret FROM token_secrets");
    let secret: Vec<u8> = sql.query_one_raw(read).await.unwrap().unwrap().try_get_by_index(0).unwrap();
    let (header, lasting) = (header_of(&ann), json!({"sub": "ann", "exp": 9_999_999_999_i64}));
    assert_eq!(status(&signed::<Hmac<Sha256>>(&secret, &header, &lasting)).await, 200);

    for forged in [
        [ann_parts[0], ann_parts[1], bob_parts[2]].join("."),
        [ann_parts[0], ann_parts[1], ""].join("."),
        signed::<Hmac<Sha512>>(&secret, &other_algorithm, &lasting),
        signed::<Hmac<Sha256>>(&secret, &header, &json!({"sub": "ann"})),
        "eyJ.x.y".to_owned(),
    ] {
        assert_eq!(status(&forged).await, 401, "{forged}");
    }
    let brief = app.engine.post("/v1/customers/ann/tokens", json!({"valid_for_seconds": 120})).await.is(201);
    assert_eq!(status(brief["token"].as_str().unwrap()).await, 200);
    app.advance_clock_past(time_of(&brief["expires_at"]));
    assert_eq!(status(brief["token"].as_str().unwrap()).await, 401);
    app.engine
        .post("/v1/customers/ann/tokens", json!({"valid_for_seconds": 86_401}))
        .await
        .is_invalid("valid_for_seconds");

    token(&app, "ann").await;
    app.backing.output(&["revoke-tokens"]).await;
    let just_after = token(&app, "ann").await;
    eventually("the revocation", async || status(&ann).await == 401).await;
    assert_eq!(status(&just_after).await, 200);
}

async fn tokens_outlive_the_rotation_of_their_secret(tier: Tier) {
    let app = App::start(tier).await;
    let (old, sql) = (token(&app, "ann").await, app.backing.sql().await);
    let secret_of = |token: &str| header_of(token)["kid"].take();
    let age_and_rotate = async |hours: i64, from: &str| {
        sql.execute_unprepared(&format!("UPDATE token_secrets SET created_at = '{}'", from_now(-hours * 3600)))
            .await
            .unwrap();
        eventually("a new secret", async || {
            Some(token(&app, "ann").await).filter(|new| secret_of(new) != secret_of(from))
        })
        .await
    };

    let new = age_and_rotate(25, &old).await;

    for token in [&new, &old] {
        app.engine.with_key(token).get(WALLET).await.is(200);
    }
    age_and_rotate(50, &new).await;
    assert_eq!(crate::count(&sql, "SELECT count(*) FROM token_secrets").await, 1);
}

async fn only_the_configured_origins_may_read_replies(tier: Tier) {
    const ALLOWED: &str = "access-control-allow-origin";
    let app = App::start_with(tier, &[("ENGINE__CORS_ORIGINS", "https://a.example, https://Shop.example/")]).await;
    let id = app.admin.template(json!({})).await;
    let preflight = |origin| {
        let request = app.engine.anonymous().request("OPTIONS", WALLET).header("Origin", origin);
        request
            .header("Access-Control-Request-Method", "POST")
            .header("Access-Control-Request-Headers", "authorization, content-type, idempotency-key, baggage")
    };

    assert_eq!(preflight("https://shop.example").await.header(ALLOWED), "https://shop.example");
    assert_eq!(preflight("https://other.example").await.header(ALLOWED), "");
    for request in [app.engine.look_up(&id), app.engine.claim(&id, "ann"), app.engine.anonymous().claim(&id, "ann")] {
        let reply = request.header("Origin", "https://shop.example").await;
        assert_eq!(reply.header(ALLOWED), "https://shop.example");
        assert!(reply.header("access-control-expose-headers").contains("retry-after"));
    }
    assert_eq!(app.engine.look_up(&id).header("Origin", "https://other.example").await.header(ALLOWED), "");
    assert_eq!(app.admin.get("/admin/v1/shops").header("Origin", "https://shop.example").await.header(ALLOWED), "");
}

async fn offers_become(engine: &Client, query: &str, expected: &[&String]) {
    let listed = async || engine.anonymous().list(&format!("/v1/shops/%7Bacme%7D/templates?{query}")).await;
    eventually("the offers", async || listed().await.iter().map(id_of).eq(expected.iter().map(|id| (*id).clone())))
        .await;
}

async fn a_shop_offers_what_can_be_claimed_now(tier: Tier) {
    let app = App::start(tier).await;
    let shop = app.shop("{acme}").await;
    offers_become(&app.engine, "", &[]).await;
    let (plain, last_one) = (shop.template(json!({})).await, shop.template(json!({"stock": 1})).await);
    let (later, hidden) =
        (shop.template(json!({"starts_at": from_now(3600)})).await, shop.template(json!({"claimable": false})).await);
    app.admin.template(json!({})).await;

    offers_become(&app.engine, "", &[&last_one, &plain]).await;
    offers_become(&app.engine, "upcoming=true", &[&later, &last_one, &plain]).await;
    let first = app.engine.get("/v1/shops/%7Bacme%7D/templates?limit=1").await.is(200);
    let second = app
        .engine
        .get("/v1/shops/%7Bacme%7D/templates?limit=1")
        .query("cursor", first["next_cursor"].as_str().unwrap())
        .await
        .is(200);
    assert_eq!((id_of(&second["data"][0]), &second["next_cursor"]), (plain.clone(), &Value::Null));

    app.engine.claim(&last_one, "ann").await.is(201);
    shop.change_template(&plain, "pause").await;
    shop.request("PATCH", &format!("/admin/v1/templates/{hidden}")).json(&json!({"claimable": true})).await.is(200);
    offers_become(&app.engine, "", &[&hidden]).await;
}
