//! Customers who check in for a reward, and like it, through discovery.

use std::time::Duration;

use rand::RngExt;
use serde_json::{Value, json};
use testkit::app::{Client, Request};
use uuid::Uuid;

use super::actor::{Actor, id_in};
use super::merchant::create;
use crate::history::{Coupon, Regulars, Rule};

const PAUSE: Duration = Duration::from_millis(400);

pub async fn visit_until_the_end(mut actor: Actor<'_>) {
    // About half of those who come get one, so the check-ins after the last are tried too.
    let stock = actor.run.length.as_secs() / 2;
    let terms = json!({"stock": stock, "per_customer_limit": null, "claimable": false});
    let Some(template) = create(&mut actor, terms).await else { return };
    let (reward, history) = (template.id, &actor.run.history);
    history.in_bulk.borrow_mut().push(template);
    let rewards = json!({"time_zone": "UTC", "rewards": [{"streak": 1, "template_id": reward}]});
    send(&mut actor, "rewards set", "admin", |admin| admin.request("PUT", "/admin/v1/check-in-rewards").json(&rewards))
        .await;
    *history.regulars.borrow_mut() = Regulars { reward, stock, ..Regulars::default() };
    actor.repeat(PAUSE, async |actor| _ = visit(actor, reward).await).await;
}

async fn visit(actor: &mut Actor<'_>, reward: Uuid) -> Option<()> {
    let (customer, history) = (actor.name("regular"), &actor.run.history);
    let path = |what: &str| format!("/v1/customers/{customer}/{what}");
    for _ in 0..actor.random.random_range(1..=2) {
        let reply = send(actor, "check-ins", "discovery", |discovery| discovery.act(&path("check-ins"))).await?;
        let coupon = Some(&reply["coupon"]).filter(|coupon| !coupon.is_null());
        let coupon = coupon.map(|coupon| Coupon { id: id_in(coupon), template: reward, customer: customer.clone() });
        history.regulars.borrow_mut().coupons.extend(coupon);
    }
    // Nothing is taken back, since a try that got no answer may still arrive after whatever follows it.
    send(actor, "likes", "discovery", |discovery| discovery.request("PUT", &path(&format!("likes/{reward}")))).await?;
    history.regulars.borrow_mut().customers.insert(customer);
    Some(())
}

/// For a write that needs no key, because repeating it changes nothing.
async fn send(actor: &mut Actor<'_>, what: &str, service: &str, request: impl Fn(&Client) -> Request) -> Option<Value> {
    let history = &actor.run.history;
    let Some((reply, _)) = actor.until_answered(service, request).await else {
        history.violated(Rule::Unfinished, format!("one of the {what} got no answer"));
        return None;
    };
    history.count(what);
    history.require(reply.status < 300, Rule::WrongReply, || format!("{what}: {}", reply.text));
    Some(reply.json())
}
