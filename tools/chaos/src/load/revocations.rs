//! A leaked code and a wrong list, each revoked while the faults go on.

use rand::RngExt;
use serde_json::json;

use super::actor::{Actor, id_in};
use super::merchant::create;
use crate::history::Revocation;

pub async fn revoke_something(actor: &mut Actor<'_>) {
    let Some(template) = create(actor, json!({"stock": null, "per_customer_limit": 1, "claimable": false})).await
    else {
        return;
    };
    let id = template.id;
    actor.run.history.in_bulk.borrow_mut().push(template);
    let keeping = match actor.random.random_bool(0.5) {
        true => revoke_code(actor, &id.to_string()).await,
        false => revoke_wrong_list(actor, &id.to_string()).await,
    };
    actor.run.history.revocations.borrow_mut().extend(keeping.map(|keeping| Revocation { template: id, keeping }));
}

fn customers(numbers: std::ops::Range<u32>) -> Vec<String> {
    numbers.map(|number| format!("member-{number}")).collect()
}

/// Gives the customers who must still have a coupon in the end.
async fn revoke_code(actor: &mut Actor<'_>, template: &str) -> Option<Vec<String>> {
    let text = actor.name("LEAK");
    let code =
        id_in(&actor.write_expecting_success("codes", "admin", |admin| admin.create_code(template, &text)).await?);
    for customer in customers(0..4) {
        actor.write_expecting_success("claims by code", "engine", |engine| engine.claim_code(&text, &customer)).await?;
    }
    actor.write_expecting_success("single grants", "admin", |admin| admin.grant(template, "member-9")).await?;
    actor
        .write_expecting_success("revocations", "admin", |admin| admin.act(&format!("/admin/v1/codes/{code}/revoke")))
        .await?;
    Some(customers(9..10))
}

/// Nothing waits for the list before, so the two lists and the revocation race.
async fn revoke_wrong_list(actor: &mut Actor<'_>, template: &str) -> Option<Vec<String>> {
    let (wrong, right) = (customers(0..60), customers(30..90));
    let file = |list: &[String]| format!("customer_id\n{}\n", list.join("\n"));
    let sent = actor.write_expecting_success("lists", "admin", |admin| admin.upload(template, file(&wrong))).await?;
    actor.write_expecting_success("lists", "admin", |admin| admin.upload(template, file(&right))).await?;
    let path = format!("/admin/v1/distributions/{}/revoke", id_in(&sent));
    actor.write_expecting_success("revocations", "admin", |admin| admin.act(&path)).await?;
    Some(right)
}
