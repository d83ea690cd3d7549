//! Templates, as their merchants manage them. These routes read SQL and never the cache, so they never trail.

mod change;
mod create;
mod grant;
mod read;
mod stats;

use auth::{Caller, ShopAccess};
pub use change::change;
pub use create::{Creation, MAX_DRAFT_BYTES, create};
use domain::id::TemplateId;
use domain::template::Template;
pub use grant::{Grant, grant};
pub use read::{TemplateQuery, list};
use serde::Serialize;
use service_kit::http::openapi::Routes;
pub use stats::stats;
use store::cache_marks::{self, MarkKind};
use store::{Error, Reader, Txn, outbox};

use crate::audit::Action;

pub fn routes(routes: &mut Routes) {
    routes
        .service(create::create_template)
        .service(create::replace_template)
        .service(read::list_templates)
        .service(read::get_template)
        .service(read::list_skus)
        .service(stats::get_stats)
        .service(change::update_template)
        .service(change::add_stock)
        .service(change::add_budget)
        .service(change::pause_template)
        .service(change::resume_template)
        .service(change::end_template)
        .service(grant::grant_coupon);
}

/// Reads a template that the caller may see. Writers call this before they lock, so that a stranger cannot take the lock.
pub async fn find_own(sql: &impl Reader, caller: &ShopAccess, id: TemplateId) -> store::Result<Template> {
    find_owning(sql, caller, "template", id).await
}

/// Reads the template behind a `resource`, which is not found unless the caller may see that template.
pub async fn find_owning(
    sql: &impl Reader,
    caller: &ShopAccess,
    resource: &'static str,
    id: TemplateId,
) -> store::Result<Template> {
    let template = store::templates::find(sql, id).await?.ok_or(Error::NotFound(resource))?;
    caller.check_owner(resource, template.terms.shop_id.as_deref())?;
    Ok(template)
}

/// Tells the cache, other systems and the audit trail of a change.
async fn publish(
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
