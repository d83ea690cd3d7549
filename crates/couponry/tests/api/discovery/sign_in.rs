use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{Answer, App, Backing, Client, Request, Tier, WITH_DISCOVERY, WebhookReceiver, from_now};
use testkit::{free_port, on_both_tiers};

use super::{another_process, start};
use crate::{count, count_status, send_all};

on_both_tiers!(
    a_code_from_the_gateway_starts_a_session_that_slides_until_it_is_ended,
    a_code_works_once_for_five_minutes_and_five_tries_across_processes,
    texts_are_limited_for_each_number_and_address_and_in_all,
);

pub const PHONE: &str = "+4915123456789";

pub async fn start_with_gateway(tier: Tier, settings: &[(&str, &str)]) -> (App, Client, WebhookReceiver) {
    let (gateway, engine) = (WebhookReceiver::start(), format!("127.0.0.1:{}", free_port()));
    let mut all = vec![WITH_DISCOVERY, ("DISCOVERY__SIGN_IN_WEBHOOK", &gateway.url), ("DISCOVERY__COUNTRIES", "DE")];
    // A discovery process of its own looks for the engine at this address.
    all.extend((tier == Tier::Cluster).then_some(("ENGINE__LISTEN", engine.as_str())));
    let app = App::start_with(tier, &[&all, settings].concat()).await;
    let discovery = app.discovery().anonymous();
    (app, discovery, gateway)
}

fn ask(discovery: &Client, phone: &str) -> Request {
    discovery.post("/v1/sign-in/codes", json!({"phone": phone}))
}

fn enter(discovery: &Client, code: &str) -> Request {
    discovery.post("/v1/sign-in", json!({"phone": PHONE, "code": code}))
}

async fn texted_code(discovery: &Client, gateway: &WebhookReceiver) -> String {
    assert_eq!(ask(discovery, "0151 234 567 89").await.is(202), json!({"phone": PHONE}));
    let text = gateway.deliveries().pop().unwrap().event();
    assert_eq!(text["phone"], PHONE);
    text["code"].as_str().unwrap().to_owned()
}

pub async fn signed_in(discovery: &Client, gateway: &WebhookReceiver) -> Client {
    let session = enter(discovery, &texted_code(discovery, gateway).await).await.is(200);
    assert_eq!(session["customer_id"], PHONE);
    discovery.with_key(session["token"].as_str().unwrap())
}

async fn a_code_from_the_gateway_starts_a_session_that_slides_until_it_is_ended(tier: Tier) {
    let (app, discovery, gateway) = start_with_gateway(tier, &[("LOG__LEVEL", "debug")]).await;
    let (template, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let code = texted_code(&discovery, &gateway).await;
    assert!(gateway.deliveries()[0].is_signed_by(app.backing.output(&["sign-in-secret"]).await.trim()));
    let session = enter(&discovery, &format!(" {} {}", &code[..3], &code[3..])).await.is(200);
    let token = session["token"].as_str().unwrap();
    let (page, engine) = (discovery.with_key(token), app.engine.with_key(token));
    let expiring_in = |seconds| format!("UPDATE customer_sessions SET expires_at = '{}'", from_now(seconds));

    sql.execute_unprepared(&expiring_in(3600)).await.unwrap();
    let coupon = page.claim(&template, PHONE).idempotency_key("tap").await.is(201);
    assert_eq!(engine.claim(&template, PHONE).idempotency_key("tap").await.is(201), coupon);
    page.claim(&template, PHONE).await.is_problem(409, "customer_limit_reached");
    assert_eq!(page.wallet("%2B4915123456789").await[0]["id"], coupon["id"]);
    page.get("/v1/customers/ann/feed").await.is_problem(403, "forbidden");
    let extended = format!("SELECT count(*) FROM customer_sessions WHERE expires_at > '{}'", from_now(29 * 86_400));
    assert_eq!(count(&sql, &extended).await, 1);

    let on_another_phone = signed_in(&discovery, &gateway).await;
    for _ in 0..2 {
        page.act("/v1/sign-out").await.is(204);
    }
    engine.get(&format!("/v1/customers/{PHONE}/coupons")).await.is_problem(401, "unauthenticated");
    let feed = || on_another_phone.get(&format!("/v1/customers/{PHONE}/feed"));
    feed().await.is(200);
    sql.execute_unprepared(&expiring_in(-1)).await.unwrap();
    feed().await.is_problem(401, "unauthenticated");
    let logs: String = app.processes.iter().map(|process| process.log()).collect();
    assert!(!logs.contains(token) && !logs.contains(&PHONE[1..]));
    assert!(!logs.split(|c: char| !c.is_ascii_alphanumeric() && c != '.').any(|word| word == code));
}

async fn a_code_works_once_for_five_minutes_and_five_tries_across_processes(tier: Tier) {
    let (app, first, gateway) = start_with_gateway(tier, &[]).await;
    let (_process, second) = another_process(&app).await;
    let tries = |code: &str, count: usize| {
        send_all(Vec::from_iter((0..count).map(|it| enter([&first, &second][it % 2], code))), count)
    };
    let with_no_code = enter(&first, "123456").await.is_problem(401, "wrong_code");

    let code = texted_code(&first, &gateway).await;
    assert!(tries("x", 4).await.iter().all(|reply| reply.json() == with_no_code));
    assert_eq!(count_status(&tries(&code, 6).await, 200), 1);

    let code = texted_code(&first, &gateway).await;
    tries("x", 5).await;
    enter(&second, &code).await.is_problem(401, "wrong_code");

    let (replaced, code) = (texted_code(&first, &gateway).await, texted_code(&second, &gateway).await);
    assert!(replaced == code || enter(&first, &replaced).await.status == 401);
    let aged = format!("UPDATE sign_in_texts SET created_at = '{}'", from_now(-301));
    app.backing.sql().await.execute_unprepared(&aged).await.unwrap();
    enter(&first, &code).await.is_problem(401, "wrong_code");
}

async fn texts_are_limited_for_each_number_and_address_and_in_all(tier: Tier) {
    let limits = [
        ("DISCOVERY__TEXTS_PER_NUMBER_PER_HOUR", "2"),
        ("DISCOVERY__TEXTS_PER_ADDRESS_PER_HOUR", "3"),
        ("DISCOVERY__TEXTS_PER_HOUR", "7"),
        ("ENGINE__TRUSTED_PROXIES", "127.0.0.1"),
    ];
    let (app, first, gateway) = start_with_gateway(tier, &limits).await;
    let (_process, second) = another_process(&app).await;
    let sent = async |number_and_address: fn(usize) -> (usize, usize)| {
        let request = |(it, (number, address)): (usize, (usize, usize))| {
            ask([&first, &second][it % 2], &format!("+49151234567{number:02}"))
                .header("X-Forwarded-For", &format!("192.0.2.{address}"))
        };
        count_status(&send_all((0..8).map(number_and_address).enumerate().map(request), 8).await, 202)
    };

    assert_eq!(
        [sent(|it| (0, it)).await, sent(|it| (10 + it, 10)).await, sent(|it| (20 + it, 20 + it)).await],
        [2, 3, 2]
    );

    assert_eq!(gateway.count(), 7);
    let refused = ask(&first, PHONE).await;
    refused.is_problem(429, "rate_limited");
    assert!((3000..=3600).contains(&refused.header("retry-after").parse::<u32>().unwrap()));
    ask(&first, "+33612345678").await.is_invalid("phone");
    let aged = format!("UPDATE sign_in_texts SET created_at = '{}'", from_now(-3601));
    app.backing.sql().await.execute_unprepared(&aged).await.unwrap();
    gateway.answer(|_| Answer::status(500));
    assert!(ask(&first, PHONE).await.is_problem(503, "unavailable")["detail"].as_str().unwrap().contains("gateway"));
}

#[tokio::test]
async fn a_code_is_shown_only_by_the_demo_on_its_own_sample() {
    let (app, discovery) = start(Tier::Embedded).await;
    ask(&discovery, PHONE).await.is_problem(409, "sign_in_off");
    assert!(app.backing.try_spawn_with("couponry serve --demo", &[("DISCOVERY__COLOUR", "no")], &[]).await.is_err());
    app.shop("real").await;
    let stray_demo = app.backing.spawn("couponry serve --demo").await;
    ask(&stray_demo.client("discovery"), PHONE).await.is_problem(409, "sign_in_off");

    let sample = Backing::new(Tier::Embedded).await;
    let (demo, plain) =
        (sample.spawn("couponry serve --demo").await, sample.spawn_with("couponry", &[WITH_DISCOVERY]).await);
    let shown = ask(&demo.client("discovery"), PHONE).await.is(202);
    enter(&demo.client("discovery"), shown["demo_code"].as_str().unwrap()).await.is(200);
    ask(&plain.client("discovery"), PHONE).await.is_problem(409, "sign_in_off");
}

#[tokio::test]
async fn revoking_tokens_signs_customers_out() {
    let (app, discovery, gateway) = start_with_gateway(Tier::Embedded, &[]).await;
    let page = signed_in(&discovery, &gateway).await;

    app.backing.output(&["revoke-tokens"]).await;

    page.get(&format!("/v1/customers/{PHONE}/feed")).await.is_problem(401, "unauthenticated");
}

#[tokio::test]
async fn a_text_that_never_reached_the_gateway_does_not_count() {
    let closed = format!("http://127.0.0.1:{}/", free_port());
    let settings = [("DISCOVERY__SIGN_IN_WEBHOOK", &*closed), ("DISCOVERY__TEXTS_PER_NUMBER_PER_HOUR", "1")];
    let (_app, discovery, _) = start_with_gateway(Tier::Embedded, &settings).await;

    for _ in 0..2 {
        ask(&discovery, PHONE).await.is_problem(503, "unavailable");
    }
}

#[tokio::test]
async fn twilio_is_asked_as_its_specification_says() {
    const ACCOUNT: &str = "AC00000000000000000000000000000abc";
    for (from, field) in [("Old Town", "From"), ("MG00000000000000000000000000000def", "MessagingServiceSid")] {
        let twilio = WebhookReceiver::start();
        let settings = [
            WITH_DISCOVERY,
            ("DISCOVERY__TWILIO_URL", &twilio.url),
            ("DISCOVERY__TWILIO_ACCOUNT_SID", ACCOUNT),
            ("DISCOVERY__TWILIO_KEY_SID", "SK1"),
            ("DISCOVERY__TWILIO_SECRET", "hunter2"),
            ("DISCOVERY__TWILIO_FROM", from),
            ("DISCOVERY__NAME", "Ben & Zoë"),
            ("DISCOVERY__TEXTS_PER_NUMBER_PER_HOUR", "2"),
        ];
        let app = App::start_with(Tier::Embedded, &settings).await;
        let discovery = app.discovery().anonymous();
        let answer = |status, body| twilio.answer(move |_| Answer { body: Some(body), ..Answer::status(status) });

        answer(401, r#"{"code": 20003, "message": "Authenticate", "status": 401}"#);
        ask(&discovery, PHONE).await.is(503);
        answer(400, r#"{"code": 21614, "message": "+4915123456789 is not a mobile number", "status": 400}"#);
        ask(&discovery, PHONE).await.is_invalid("phone");
        answer(201, r#"{"status": "queued"}"#);
        ask(&discovery, PHONE).await.is(202);

        let sent = twilio.deliveries().pop().unwrap();
        assert_eq!(sent.path, format!("/2010-04-01/Accounts/{ACCOUNT}/Messages.json"));
        assert_eq!(sent.headers["authorization"], "Basic U0sxOmh1bnRlcjI=");
        assert_eq!(sent.headers["content-type"], "application/x-www-form-urlencoded");
        let fields = serde_json::Value::from_iter(form_urlencoded::parse(&sent.body).into_owned());
        let code = &fields["Body"].as_str().unwrap()[..6];
        let body = format!("{code} is your code for Ben & Zoë.");
        assert_eq!(fields, json!({"To": PHONE, field: from, "Body": body, "ValidityPeriod": "300"}));
        enter(&discovery, code).await.is(200);
        let log = app.processes[0].log() + &app.backing.output(&["config"]).await;
        assert!(log.contains("20003") && !log.contains("hunter2") && !log.contains(PHONE), "{log}");
    }
}
