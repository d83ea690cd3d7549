//! Two automations on the shoppers' orders, and an event that is reported again and again.

use serde_json::{Value, json};

use super::actor::Actor;
use super::merchant::create;

pub const EVERY: i64 = 3;
/// Short enough that refunds come on both sides of its end.
const DELAY_SECONDS: i64 = 1;

/// Before any order.
pub async fn set_up(actor: &mut Actor<'_>) -> Option<()> {
    let of_tills = json!({"all": ["loyal"]});
    let triggers: [(&str, Value); 3] = [
        ("order", json!({"type": "order", "cart_tags": of_tills})),
        ("stamps", json!({"type": "stamps", "count": "orders", "every": EVERY, "cart_tags": of_tills})),
        ("event", json!({"type": "event", "name": "signed_up"})),
    ];
    for (name, trigger) in triggers {
        let template = create(actor, json!({"stock": null, "per_customer_limit": null, "claimable": false})).await?;
        let body =
            json!({"name": name, "template_id": template.id, "delay_seconds": DELAY_SECONDS, "trigger": trigger});
        actor.run.history.in_bulk.borrow_mut().push(template);
        actor
            .write_expecting_success("automations", "admin", |admin| admin.post("/admin/v1/automations", body.clone()))
            .await?;
    }
    Some(())
}

pub async fn sign_up(actor: &mut Actor<'_>) {
    let customer = actor.name("newcomer");
    let (path, event) =
        (format!("/v1/customers/{customer}/events"), json!({"event_id": "welcome", "name": "signed_up"}));
    for _ in 0..2 {
        let reply = actor.until_answered("engine", |engine| engine.post(&path, event.clone())).await;
        if reply.is_some_and(|(reply, _)| reply.status == 200) {
            actor.run.history.count("events reported");
            actor.run.history.newcomers.borrow_mut().insert(customer.clone());
        }
    }
}
