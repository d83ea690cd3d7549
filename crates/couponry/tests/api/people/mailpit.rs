//! Mail to staff, through a real server that asks for TLS and a password.

use chrono::TimeDelta;
use serde_json::{Value, json};
use testkit::app::{
    Answer, App, Backing, LOCAL_RECEIVERS, MOVABLE_CLOCK, Mailpit, Request, Tier, WebhookReceiver, cart, id_of,
};
use testkit::{eventually, on_both_tiers};

use super::accounts::turn_totp_on;
use super::{PASSWORD, code_at, colleague, invite, join, link_of, sign_in, token_of};
use crate::campaigns::replace;
use crate::count;
use crate::upgrades::assert_refuses;
use crate::visitor::{Visitor, assert_says, assert_shows, form, words_of};

on_both_tiers!(
    an_invitation_outlasts_an_outage_and_a_crash_and_names_stay_text,
    a_forgotten_password_is_replaced_once_and_totp_still_guards_it,
    those_who_can_act_hear_of_drafts_webhooks_and_what_is_nearly_out,
);

const CONSOLE: &str = "https://offers.example.com";
const NEW_PASSWORD: &str = "another password of the suite";

pub async fn start(tier: Tier) -> (App, Mailpit) {
    let (mailpit, mut backing) = (Mailpit::start().await, Backing::new(tier).await);
    let mail =
        [("MAIL__URL", &*mailpit.url), ("MAIL__FROM", "Offers <offers@example.com>"), ("ADMIN__PUBLIC_URL", CONSOLE)];
    mail.into_iter().chain([MOVABLE_CLOCK, LOCAL_RECEIVERS]).for_each(|(name, value)| backing.set(name, value));
    backing.authorities = Some(mailpit.authority());
    (App::start_on(backing).await, mailpit)
}

pub fn link_in(message: &Value) -> &str {
    message["Text"].as_str().unwrap().lines().find(|line| line.starts_with(CONSOLE)).unwrap().trim()
}

fn ask_for_link(app: &App, email: &str) -> Request {
    form(&app.admin, "/admin/forgot-password", &[("email", email)]).header("X-Forwarded-Host", "elsewhere.example")
}

async fn all_is_sent(app: &App) {
    let sql = app.backing.sql().await;
    eventually("the letters", async || count(&sql, "SELECT count(*) FROM letters WHERE sent_at IS NULL").await == 0)
        .await;
}

async fn an_invitation_outlasts_an_outage_and_a_crash_and_names_stay_text(tier: Tier) {
    let (app, mailpit) = start(tier).await;
    let name = r#"Café "Zoë" <x@example.com>, Bcc: y@example.com =?utf-8?q?=0D=0A?="#;
    app.admin.post("/admin/v1/shops", json!({"id": "cafe", "name": name})).await.is(201);
    mailpit.stop();
    invite(&app, "nobody@elsewhere.example", "viewer", None).await;
    let pat = invite(&app, "pat@example.com", "owner", Some("cafe")).await;
    let operator = Visitor::new(&app, testkit::app::OPERATOR_KEY).await;
    eventually("the Health page", async || words_of(&operator.get("/admin/health").await).contains("mail.url")).await;
    assert!(app.processes.iter().all(|process| !process.log().contains("p%40ss") && !process.log().contains("p@ss")));

    // In this order, since a letter whose sender dies just after sending it is rightly sent again.
    let app = app.crash_and_restart().await;
    mailpit.restart().await;
    let first = mailpit.nth_to("pat@example.com", 1).await;
    assert_eq!(first["Subject"], format!("You are invited to {name}"));
    assert_eq!(
        json!([first["To"], first["Cc"], first["Bcc"]]),
        json!([[{"Name": "", "Address": "pat@example.com"}], [], []])
    );
    assert!(link_of(&pat).starts_with(CONSOLE));

    let again = app.admin.act(&format!("/admin/v1/people/{}/reset-link", id_of(&pat))).await.is(201);
    let second = mailpit.nth_to("pat@example.com", 2).await;
    join(&app, link_in(&first), PASSWORD).await.is(404);
    join(&app, link_in(&second), PASSWORD).await.is(303);
    for used in [link_in(&second), link_of(&again)] {
        join(&app, used, PASSWORD).await.is(404);
    }
    app.admin.act(&format!("/admin/v1/people/{}/reset-link", id_of(&pat))).await.is(201);
    all_is_sent(&app).await;
    assert_eq!(mailpit.messages().await.len(), 2);

    app.advance_clock(TimeDelta::days(8));
    let sql = app.backing.sql().await;
    eventually("old letters to go", async || count(&sql, "SELECT count(*) FROM letters").await == 0).await;
}

async fn a_forgotten_password_is_replaced_once_and_totp_still_guards_it(tier: Tier) {
    let (app, mailpit) = start(tier).await;
    invite(&app, "invited@example.com", "viewer", None).await;
    let (_, before) = colleague(&app, "pat@example.com", "owner", None).await;
    let (secret, _) = turn_totp_on(&before).await;
    assert_shows(&app.admin.anonymous().get("/admin/sign-in").await, 200, "I forgot my password");
    all_is_sent(&app).await;
    let earlier = mailpit.messages().await.len();

    for email in ["unknown@example.com", "invited@example.com", "Pat@example.com", "pat@example.com"] {
        assert_eq!(ask_for_link(&app, email).await.header("location"), "/admin/sign-in?done=link_asked_for");
    }
    all_is_sent(&app).await;
    let [first] = &mailpit.messages().await[earlier..] else { panic!("not one link") };
    app.advance_clock(TimeDelta::minutes(61));
    join(&app, link_in(first), NEW_PASSWORD).await.is(404);

    ask_for_link(&app, "pat@example.com").await.is(303);
    all_is_sent(&app).await;
    let second = mailpit.messages().await.pop().unwrap();
    let choose = |code: &str| {
        let passwords = [("new_password", NEW_PASSWORD), ("repeated_password", NEW_PASSWORD)];
        let others = [("token", token_of(link_in(&second))), ("code", code), ("time_zone", "UTC")];
        form(&app.admin, "/admin/join", &[&passwords[..], &others].concat())
    };
    assert_shows(&choose("").await, 422, "not the code");
    assert!(before.is_signed_in().await);
    let code = |later| code_at(&secret, app.now().timestamp() + later);
    choose(&code(0)).await.is(303);
    choose(&code(30)).await.is(404);
    assert!(!before.is_signed_in().await);
    sign_in(&app.admin, "pat@example.com", NEW_PASSWORD, "").await.is(422);
    sign_in(&app.admin, "pat@example.com", NEW_PASSWORD, &code(30)).await.is(303);

    for _ in 0..5 {
        ask_for_link(&app, "unknown@example.com").await.is(303);
    }
    assert_shows(&ask_for_link(&app, "unknown@example.com").await, 422, "too many");
}

async fn those_who_can_act_hear_of_drafts_webhooks_and_what_is_nearly_out(tier: Tier) {
    let (app, mailpit) = start(tier).await;
    for shop in ["cafe", "other"] {
        app.admin.post("/admin/v1/shops", json!({"id": shop, "name": shop})).await.is(201);
    }
    let (_, owner) = colleague(&app, "owner@example.com", "owner", Some("cafe")).await;
    let (_, marketer) = colleague(&app, "marketer@example.com", "marketer", Some("cafe")).await;
    let (_, neighbour) = colleague(&app, "neighbour@example.com", "marketer", Some("other")).await;
    colleague(&app, "platform@example.com", "owner", None).await;

    for shop in ["cafe", "other"] {
        let draft = app.admin.template(json!({"shop_id": shop, "name": shop, "draft": true})).await;
        app.admin.act(&format!("/admin/v1/templates/{draft}/request-approval")).await.is(200);
    }
    let scarce = app.admin.template(json!({"shop_id": "cafe", "name": "Scarce", "stock": 20})).await;
    for customer in 0..19 {
        app.engine.claim(&scarce, &customer.to_string()).await.is(201);
    }
    let receiver = WebhookReceiver::start();
    receiver.answer(|_| Answer::status(410));
    app.admin.post("/admin/v1/webhooks", json!({"url": receiver.url, "shop_id": "cafe"})).await.is(201);
    app.admin.template(json!({"shop_id": "cafe"})).await;

    let notices = async || {
        let all = mailpit.messages().await;
        let line =
            |it: &Value| format!("{} {}", it["To"][0]["Address"].as_str().unwrap(), it["Subject"].as_str().unwrap());
        let mut lines = Vec::from_iter(all.iter().map(line).filter(|line| !line.contains("invited")));
        lines.sort();
        lines
    };
    eventually("the last notice", async || notices().await.iter().any(|line| line.contains("webhook"))).await;
    all_is_sent(&app).await;
    assert_eq!(
        notices().await,
        [
            "marketer@example.com “Scarce” is nearly out",
            "owner@example.com A webhook was disabled",
            "owner@example.com “Scarce” is nearly out",
            "owner@example.com “cafe” is waiting for your approval",
            "platform@example.com “other” is waiting for your approval",
        ]
    );
    assert_says(&owner.get("/admin/home").await, &["1 webhook stopped"]);
    for visitor in [marketer, neighbour] {
        assert!(!words_of(&visitor.get("/admin/home").await).contains("webhook stopped"));
    }

    app.engine.claim(&scarce, "last").await.is(201);
    let first = app.admin.template(json!({"shop_id": "cafe", "budget": 500})).await;
    let coupon = app.engine.coupon(&first, "ann").await;
    replace(&app.admin, &first, json!({"shop_id": "cafe", "name": "Second", "budget": "remaining"})).await.is(201);
    let cart = cart(json!([{"shop_id": "cafe", "unit_price": 3000}]));
    app.engine.buy("A", "ann", json!({"coupon_ids": [coupon], "cart": cart})).await;
    for name in ["Scarce", "Second"] {
        let wanted = format!("owner@example.com “{name}” has run out");
        eventually(&wanted, async || notices().await.contains(&wanted)).await;
    }
}

#[tokio::test]
async fn without_a_server_nothing_is_written_and_half_a_setup_is_refused() {
    let mut app = App::start(Tier::Embedded).await;
    colleague(&app, "pat@example.com", "owner", None).await;
    assert_says(&ask_for_link(&app, "pat@example.com").await, &["sends no mail"]);
    assert_eq!(count(&app.backing.sql().await, "SELECT count(*) FROM letters").await, 0);

    app.backing.set("MAIL__URL", "smtp://127.0.0.1:1");
    assert_refuses(&app.backing, &["config"], "needs mail.from and admin.public_url").await;
}
