use auth::Caller;
use domain::template::Template;
use serde::Serialize;
use store::cache_marks::{self, MarkKind};
use store::{Txn, outbox};

use crate::audit::Action;

/// Tells the cache, other systems and the audit trail of a change.
pub async fn publish(
    txn: &Txn,
    caller: &Caller,
    template: &Template,
    (verb, mark): (&str, MarkKind),
    details: &impl Serialize,
) -> store::Result<()> {
    let name = format!("template.{verb}");
    cache_marks::leave(txn, template, mark).await?;
    outbox::announce_template(txn, &name, template).await?;
    Action::in_template(&name, template.id, template).record(txn, caller, details).await
}
