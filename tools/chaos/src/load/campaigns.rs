//! A once-only offer in two currencies. It is corrected while people try to have it again under new ids, which are then merged.

use std::time::UNIX_EPOCH;

use rand::RngExt;
use serde_json::{Value, json};
use testkit::app::{cart, from_now, template_body};

use super::actor::{Actor, Answer, id_in};
use super::merchant::create;
use super::shopper::order_of;
use crate::history::{Campaign, Ending, Template};

pub const LIMIT: i64 = 2;
const PEOPLE: u32 = 6;
const VERSIONS: usize = 3;

/// Midnight comes there within the hour, and has passed for a service whose clock is ahead.
fn zone_near_midnight() -> i64 {
    let hour = UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() / 3600 % 24) as i64;
    (35 - hour) % 24 - 12
}

fn terms(zone_hours: Option<i64>, more: Value) -> Value {
    // These names have the opposite sign.
    let of_a_day = |hours: i64| json!({"calendar": "day", "time_zone": format!("Etc/GMT{:+}", -hours)});
    let period = zone_hours.map_or(json!({"days": 30}), of_a_day);
    let mut terms = json!({"per_customer_limit": LIMIT, "limit_period": period, "starts_at": from_now(-60)});
    more.as_object().into_iter().flatten().for_each(|(name, value)| terms[name] = value.clone());
    terms
}

/// A merge may leave an account above the limit, so it is checked for each person and not for each id.
fn remember(actor: &Actor<'_>, template: Template) {
    actor.run.history.in_bulk.borrow_mut().push(Template { per_customer_limit: None, ..template });
}

pub async fn launch_or_correct(actor: &mut Actor<'_>) {
    let latest = actor.run.history.campaigns.borrow().last().cloned();
    match latest.filter(|campaign| campaign.in_euros.len() < VERSIONS) {
        Some(campaign) => correct(actor, &campaign).await,
        None => launch(actor).await,
    };
}

async fn launch(actor: &mut Actor<'_>) -> Option<()> {
    let zone_hours = actor.random.random_bool(0.5).then(zone_near_midnight);
    let euros = create(actor, terms(zone_hours, json!({"stock": 5}))).await?;
    remember(actor, euros.clone());
    let pounds = create(actor, terms(zone_hours, json!({"currency": "GBP", "campaign_of": euros.id}))).await?;
    remember(actor, pounds);
    let code = actor.name("WELCOME");
    actor.write_expecting_success("codes", "admin", |admin| admin.create_code(&euros.id.to_string(), &code)).await?;
    actor.run.history.campaigns.borrow_mut().push(Campaign { code, in_euros: vec![euros], zone_hours });
    Some(())
}

async fn correct(actor: &mut Actor<'_>, campaign: &Campaign) -> Option<()> {
    let (old, body) =
        (campaign.in_euros.last()?, template_body(terms(campaign.zone_hours, json!({"stock": "remaining"}))));
    let path = format!("/admin/v1/templates/{}/replace", old.id);
    let reply = actor.write_expecting_success("corrections", "admin", |admin| admin.post(&path, body.clone())).await?;
    let new = Template { id: id_in(&reply), ..old.clone() };
    remember(actor, new.clone());
    actor.run.history.campaigns.borrow_mut().last_mut()?.in_euros.push(new);
    Some(())
}

pub async fn come_back_as_a_stranger(actor: &mut Actor<'_>) {
    let history = &actor.run.history;
    let Some(code) = history.campaigns.borrow().last().map(|campaign| campaign.code.clone()) else { return };
    let person = format!("person-{}", actor.random.random_range(0..PEOPLE));
    let (guest, mut cart) = (actor.name(&format!("{person}:guest")), cart(json!([{"unit_price": 3000}])));
    cart["currency"] = json!(if actor.random.random_bool(0.6) { "EUR" } else { "GBP" });
    let request = json!({"cart": cart, "codes": [code], "identities": [actor.name("email"), person], "confirm": true});
    let sale = actor.write("sales with identities", "engine", |engine| engine.hold(&guest, &guest, request.clone()));
    let Answer::Done(sale) = sale.await else { return };
    history.orders.borrow_mut().push(order_of(&sale, Ending::Confirmed));
    if actor.random.random_ratio(1, 3) {
        let path = format!("/admin/v1/customers/{guest}/merge");
        actor
            .write_expecting_success("merges", "admin", |admin| {
                admin.post(&path, json!({"into": format!("{person}:account")}))
            })
            .await;
    }
}
