//! Imported codes, and guests who are merged or erased, while the faults go on.

use rand::RngExt;
use serde_json::json;

use super::actor::{Actor, id_in};
use super::merchant::create;
use crate::history::Revocation;

pub async fn import_or_merge(actor: &mut Actor<'_>) {
    let Some(template) = create(actor, json!({"stock": null, "per_customer_limit": 1, "claimable": false})).await
    else {
        return;
    };
    let id = template.id;
    actor.run.history.in_bulk.borrow_mut().push(template);
    if actor.random.random_bool(0.5) {
        return import(actor, &id.to_string()).await;
    }
    let keeping = merge_and_erase(actor, &id.to_string()).await;
    actor.run.history.revocations.borrow_mut().extend(keeping.map(|keeping| Revocation { template: id, keeping }));
}

/// A worker takes 4,000 rows at a time, so the larger files can be interrupted between their steps.
async fn import(actor: &mut Actor<'_>, template: &str) {
    let (prefix, rows) = (actor.name("OLD"), actor.random.random_range(1..9000));
    let file = format!("code\n{}", (0..rows).map(|number| format!("{prefix}.{number}\n")).collect::<String>());
    let path = format!("/admin/v1/templates/{template}/code-imports");
    if let Some(import) =
        actor.write_expecting_success("imports", "admin", |admin| admin.act(&path).body(file.clone())).await
    {
        actor.run.history.imports.borrow_mut().push((id_in(&import), rows));
    }
}

/// Gives the customers who must still have a coupon in the end. The code's three uses go to them all.
async fn merge_and_erase(actor: &mut Actor<'_>, template: &str) -> Option<Vec<String>> {
    let [code, guest, account, leaver] = ["CAPPED", "guest", "account", "leaver"].map(|kind| actor.name(kind));
    let codes = format!("/admin/v1/templates/{template}/codes");
    actor
        .write_expecting_success("codes", "admin", |admin| admin.post(&codes, json!({"code": code, "max_uses": 3})))
        .await?;
    for customer in [&guest, &account, &leaver] {
        actor.write_expecting_success("claims by code", "engine", |engine| engine.claim_code(&code, customer)).await?;
    }
    let merge = format!("/admin/v1/customers/{guest}/merge");
    actor.write_expecting_success("merges", "admin", |admin| admin.post(&merge, json!({"into": account}))).await?;
    actor
        .write_expecting_success("erasures", "admin", |admin| admin.act(&format!("/admin/v1/customers/{leaver}/erase")))
        .await?;
    Some(vec![account])
}
