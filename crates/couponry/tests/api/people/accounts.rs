//! Invitations, resets, passwords, TOTP, removal, and the audit trail's names.

use chrono::{DateTime, Utc};
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, Tier, id_of};
use testkit::on_both_tiers;

use super::{PASSWORD, code_at, colleague, invite, join, link_of, sign_in, token_of};
use crate::visitor::{Visitor, assert_says, assert_shows, between, form, words_of};

on_both_tiers!(
    an_invitation_works_once_and_until_it_expires,
    a_reset_link_replaces_the_password_the_sessions_and_totp,
    totp_is_asked_for_and_each_code_works_once,
    a_new_password_takes_the_old_one_and_ends_other_sessions,
    removing_or_demoting_acts_at_once_and_voids_their_links,
    the_audit_trail_names_the_person_even_once_removed,
);

const EMAIL: &str = "staff@example.com";
const WRONG: &str = "The email, password or code is wrong.";

fn hours_left(person: &Value) -> i64 {
    let end: DateTime<Utc> = person["link_expires_at"].as_str().unwrap().parse().unwrap();
    ((end - Utc::now()).num_minutes() + 30) / 60
}

fn path_of(person: &Value) -> String {
    format!("/admin/v1/people/{}", id_of(person))
}

/// Gives the secret, and the time whose code was used.
pub async fn turn_totp_on(visitor: &Visitor) -> (String, i64) {
    let secret = between(&visitor.get("/admin/account").await.text, r#"name="totp_secret" value=""#, '"').to_owned();
    let send = |password, code: &str| {
        let fields = [("action", "totp_on"), ("totp_secret", &secret), ("totp_password", password), ("code", code)];
        visitor.send("/admin/account", &fields)
    };
    let now = Utc::now().timestamp();
    assert_shows(&send("not the password", &code_at(&secret, now)).await, 422, "not your password");
    assert_shows(&send(PASSWORD, &code_at(&secret, now - 300)).await, 422, &secret);
    send(PASSWORD, &code_at(&secret, now)).await.is(303);
    (secret, now)
}

async fn an_invitation_works_once_and_until_it_expires(tier: Tier) {
    let app = App::start(tier).await;
    let body = json!({"email": "Staff@Example.com", "role": "marketer"});
    let send = || app.admin.post("/admin/v1/people", body.clone()).idempotency_key("once");
    let person = send().await.is(201);
    let link = link_of(&person);
    assert_eq!((&person["email"], &person["status"], hours_left(&person)), (&json!(EMAIL), &json!("invited"), 7 * 24));
    assert_eq!(send().await.is(201)["link"], Value::Null);
    app.admin.post("/admin/v1/people", json!({"email": EMAIL, "role": "viewer"})).await.is_problem(409, "email_taken");
    app.admin.post("/admin/v1/people", json!({"email": "staff", "role": "viewer"})).await.is_invalid("email");
    assert_shows(&sign_in(&app.admin, EMAIL, PASSWORD, "").await, 422, WRONG);

    assert_shows(&app.admin.anonymous().get(link.strip_prefix(&app.admin.base_url).unwrap()).await, 200, EMAIL);
    assert_shows(&join(&app, link, "too short").await, 422, "12 to 256 characters");
    let rivals = crate::send_all([join(&app, link, PASSWORD), join(&app, link, PASSWORD)], 2).await;

    assert_eq!([303, 404].map(|status| crate::count_status(&rivals, status)), [1, 1]);
    assert!(
        Visitor::admitted_by(&app, &sign_in(&app.admin, "STAFF@example.com", PASSWORD, "").await)
            .await
            .is_signed_in()
            .await
    );
    let listed = &app.admin.list("/admin/v1/people?email=staff@example.com").await[0];
    assert_eq!((&listed["status"], &listed["link_expires_at"]), (&json!("active"), &Value::Null));
    let sql = app.backing.sql().await;
    assert_eq!(crate::count(&sql, "SELECT count(*) FROM people WHERE password_hash LIKE '$argon2id$%'").await, 1);
    for (table, column) in [("idempotency_records", "body"), ("audit_records", "details")] {
        assert_eq!(
            crate::count(&sql, &format!("SELECT count(*) FROM {table} WHERE {column} LIKE '%{}%'", token_of(link)))
                .await,
            0
        );
    }

    let late = invite(&app, "late@example.com", "viewer", None).await;
    sql.execute_unprepared("UPDATE people SET link_expires_at = created_at WHERE link_hash IS NOT NULL").await.unwrap();
    assert_shows(&join(&app, link_of(&late), PASSWORD).await, 404, "This link does not work");
}

async fn a_reset_link_replaces_the_password_the_sessions_and_totp(tier: Tier) {
    let app = App::start(tier).await;
    let (person, before) = colleague(&app, EMAIL, "viewer", None).await;
    turn_totp_on(&before).await;
    let replaced = app.admin.act(&format!("{}/reset-link", path_of(&person))).await.is(201);
    assert_eq!(hours_left(&replaced), 24);

    let printed = app.backing.output(&["reset-link", "Staff@example.com"]).await;
    join(&app, link_of(&replaced), "another password").await.is(404);
    assert!(before.is_signed_in().await);
    join(&app, &printed, "another password").await.is(303);

    assert!(!before.is_signed_in().await);
    assert_shows(&sign_in(&app.admin, EMAIL, PASSWORD, "").await, 422, WRONG);
    sign_in(&app.admin, EMAIL, "another password", "").await.is(303);
    let unknown = app.backing.command(&["reset-link", "nobody@example.com"]).await;
    assert!(!unknown.status.success() && String::from_utf8_lossy(&unknown.stderr).contains("no such person"));
}

async fn totp_is_asked_for_and_each_code_works_once(tier: Tier) {
    let app = App::start(tier).await;
    let (_, visitor) = colleague(&app, EMAIL, "viewer", None).await;
    let (secret, then) = turn_totp_on(&visitor).await;
    let with = |code: &str| sign_in(&app.admin, EMAIL, PASSWORD, code);

    assert_shows(&with("").await, 422, WRONG);
    assert_shows(&with(&code_at(&secret, then)).await, 422, WRONG);
    let next = code_at(&secret, then + 30);
    let rivals = crate::send_all([with(&next), with(&next)], 2).await;
    assert_eq!([303, 422].map(|status| crate::count_status(&rivals, status)), [1, 1]);

    assert!(!visitor.get("/admin/account").await.text.contains(&secret));
    visitor.send("/admin/account", &[("action", "totp_off"), ("totp_password", "not the password")]).await.is(422);
    visitor.send("/admin/account", &[("action", "totp_off"), ("totp_password", PASSWORD)]).await.is(303);
    with("").await.is(303);
}

async fn a_new_password_takes_the_old_one_and_ends_other_sessions(tier: Tier) {
    let app = App::start(tier).await;
    let (_, here) = colleague(&app, EMAIL, "support", None).await;
    let elsewhere = Visitor::admitted_by(&app, &sign_in(&app.admin, EMAIL, PASSWORD, "").await).await;
    let change = |visitor: &Visitor, current, repeated| {
        let fields =
            [("current_password", current), ("new_password", "another password"), ("repeated_password", repeated)];
        visitor.send("/admin/account", &[&fields[..], &[("action", "password")]].concat())
    };

    assert_shows(&change(&here, "not the password", "another password").await, 422, "not your password");
    assert_shows(&change(&here, PASSWORD, "a slip").await, 422, "not the same");
    change(&here, PASSWORD, "another password").await.is(303);

    assert_eq!([here.is_signed_in().await, elsewhere.is_signed_in().await], [true, false]);
    assert_shows(&sign_in(&app.admin, EMAIL, PASSWORD, "").await, 422, WRONG);
    sign_in(&app.admin, EMAIL, "another password", "").await.is(303);
    let carried = change(&elsewhere, PASSWORD, "another password").await;
    assert_shows(&carried, 200, r#"name="work" value="action=password""#);
}

async fn removing_or_demoting_acts_at_once_and_voids_their_links(tier: Tier) {
    let app = App::start(tier).await;
    app.shop("acme").await;
    let invited_by = async |owner: &Visitor, email| {
        let page = owner.send("/admin/people", &[("action", "invite"), ("email", email), ("role", "owner")]).await;
        between(&page.text, r#"id="link" class="secret" value=""#, '"').to_owned()
    };
    let (removed, of_removed) = colleague(&app, EMAIL, "owner", Some("acme")).await;
    let (demoted, of_demoted) = colleague(&app, "demoted@example.com", "owner", Some("acme")).await;
    let links = [invited_by(&of_removed, "a@example.com").await, invited_by(&of_demoted, "b@example.com").await];
    assert_eq!(app.admin.list("/admin/v1/people?shop_id=acme").await.len(), 4);

    app.admin.request("DELETE", &path_of(&removed)).await.is(204);
    app.admin.request("PATCH", &path_of(&demoted)).json(&json!({"role": "viewer"})).await.is(200);

    assert!(!of_removed.is_signed_in().await);
    assert_shows(&sign_in(&app.admin, EMAIL, PASSWORD, "").await, 422, WRONG);
    of_demoted.get("/admin/people").await.is(403);
    app.admin.request("PATCH", &path_of(&demoted)).json(&json!({"role": "owner"})).await.is(200);
    for link in links {
        join(&app, &link, PASSWORD).await.is(404);
    }
    assert_ne!(invite(&app, EMAIL, "viewer", None).await["id"], removed["id"]);
    let of_platform = id_of(&invite(&app, "platform@example.com", "owner", None).await);
    of_demoted.send("/admin/people", &[("action", "link"), ("person_id", &of_platform)]).await.is(404);
}

async fn the_audit_trail_names_the_person_even_once_removed(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({})).await;
    let (person, marketer) = colleague(&app, EMAIL, "marketer", None).await;
    app.admin.request("PATCH", &path_of(&person)).json(&json!({"name": "<b>Marketing</b>"})).await.is(200);
    marketer.send(&format!("/admin/templates/{template}"), &[("action", "pause")]).await.is(303);
    app.admin.request("DELETE", &path_of(&person)).await.is(204);

    let path = format!("/admin/v1/audit?template_id={template}");
    let records = app.admin.list(&path).await;
    assert_eq!(records[0]["person"], json!({"id": person["id"], "email": EMAIL, "name": "<b>Marketing</b>"}));
    assert_eq!((&records[0]["key_id"], &records[0]["role"]), (&person["id"], &json!("marketer")));
    assert_eq!((&records[1]["person"], &records[1]["role"]), (&Value::Null, &json!("operator")));
    let file = app.admin.get(&path).header("Accept", "text/csv").await.text;
    assert!(
        file.lines().next().unwrap().ends_with(",person_email") && file.lines().nth(1).unwrap().ends_with(EMAIL),
        "{file}"
    );
    let (_, viewer) = colleague(&app, "viewer@example.com", "viewer", None).await;
    assert_says(
        &viewer.get(&format!("/admin/templates/{template}/activity")).await,
        &["Paused <b>Marketing</b> staff@example.com"],
    );
}

#[tokio::test]
async fn a_refusal_reads_the_same_whether_or_not_the_account_exists() {
    let app = App::start(Tier::Embedded).await;
    colleague(&app, EMAIL, "viewer", None).await;
    for _ in 0..6 {
        let known = sign_in(&app.admin, EMAIL, "not the password", "").await;
        let unknown = sign_in(&app.admin, "nobody@example.com", "not the password", "").await;
        assert_eq!((known.status, words_of(&known)), (422, words_of(&unknown)));
        assert!(!known.text.contains("not the password"));
    }
}

#[tokio::test]
async fn a_form_is_carried_through_signing_in_with_a_password() {
    let app = App::start(Tier::Embedded).await;
    colleague(&app, EMAIL, "owner", None).await;
    let fields = [("work", "id=kept&name=Kept"), ("email", EMAIL), ("password", PASSWORD), ("time_zone", "UTC")];

    let page = form(&app.admin, "/admin/shops", &fields).await;

    assert_shows(&page, 200, r#"value="Kept""#);
    assert!(
        page.header("set-cookie").starts_with("couponry_session=")
            && app.admin.list("/admin/v1/shops").await.is_empty()
    );
}
