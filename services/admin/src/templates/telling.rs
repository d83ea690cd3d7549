use auth::Caller;
use domain::offers::template::Template;
use serde::Serialize;
use store::Txn;
use store::offers::announce;
use store::platform::cache_marks;
use store::platform::cache_marks::MarkKind;

use crate::audit::Action;

/// Tells the cache, other systems and the audit trail of a change.
pub async fn tell_of(
    txn: &Txn,
    caller: &Caller,
    template: &Template,
    (verb, mark): (&str, MarkKind),
    details: &impl Serialize,
) -> store::Result<()> {
    let name = format!("template.{verb}");
    cache_marks::leave(txn, template, mark).await?;
    announce::template(txn, &name, template).await?;
    Action::in_template(&name, template.id, template).record(txn, caller, details).await
}
