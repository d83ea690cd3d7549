//! People, roles and the limits of keys.

mod accounts;
mod approval;
mod console_chromium;
mod expectations;
mod keys;
mod mailpit;
mod permissions;
mod sessions;
mod shop_checkout;
mod throttle;

use serde_json::{Value, json};
use testkit::app::{App, Client, Request};

use crate::visitor::{Visitor, form};

pub const PASSWORD: &str = "a password of the test suite";

async fn invite(app: &App, email: &str, role: &str, shop_id: Option<&str>) -> Value {
    app.admin.post("/admin/v1/people", json!({"email": email, "role": role, "shop_id": shop_id})).await.is(201)
}

fn token_of(link: &str) -> &str {
    link.split_once("/admin/join?token=").unwrap().1.trim()
}

fn join(app: &App, link: &str, password: &str) -> Request {
    let fields =
        [("token", token_of(link)), ("new_password", password), ("repeated_password", password), ("time_zone", "UTC")];
    form(&app.admin, "/admin/join", &fields)
}

fn link_of(person: &Value) -> &str {
    person["link"].as_str().unwrap()
}

/// Invites somebody, who then chooses [`PASSWORD`] and is signed in.
pub async fn colleague(app: &App, email: &str, role: &str, shop_id: Option<&str>) -> (Value, Visitor) {
    let person = invite(app, email, role, shop_id).await;
    let visitor = Visitor::admitted_by(app, &join(app, link_of(&person), PASSWORD).await).await;
    (person, visitor)
}

fn sign_in(site: &Client, email: &str, password: &str, code: &str) -> Request {
    form(site, "/admin/sign-in", &[("email", email), ("password", password), ("code", code), ("time_zone", "UTC")])
}

/// What an authenticator app shows at a time, in seconds since 1970.
fn code_at(secret: &str, time: i64) -> String {
    let totp = totp_rs::Builder::new().with_secret(totp_rs::Secret::try_from_base32(secret).unwrap()).build().unwrap();
    totp.generate(time.try_into().unwrap()).to_string()
}
