//! The audit trail: who changed what, recorded in the transaction of the change.

mod list;

use auth::Caller;
use domain::id::{DistributionId, TemplateId};
use domain::template::Template;
pub use list::{AuditQuery, list};
use serde::Serialize;
use service_kit::http::openapi::Routes;
use store::Txn;
use store::audit::Change;

pub fn routes(routes: &mut Routes) {
    routes.service(list::list_audit_records);
}

/// A change to one resource.
pub struct Action<'a>(Change<'a>);

impl<'a> Action<'a> {
    pub fn new(name: &'a str, resource_id: impl ToString, shop_id: Option<&'a str>) -> Self {
        Self(Change { action: name, resource_id: resource_id.to_string(), shop_id, template_id: None })
    }

    /// A change to a template, or to one of its coupons or codes.
    pub fn in_template(name: &'a str, resource_id: impl ToString, template: &'a Template) -> Self {
        Self::new(name, resource_id, template.terms.shop_id.as_deref()).belonging_to(template.id)
    }

    pub fn on_distribution(
        name: &'a str,
        id: DistributionId,
        template_id: TemplateId,
        shop_id: Option<&'a str>,
    ) -> Self {
        Self::new(name, id, shop_id).belonging_to(template_id)
    }

    fn belonging_to(self, template_id: TemplateId) -> Self {
        Self(Change { template_id: Some(template_id), ..self.0 })
    }

    pub async fn record(self, txn: &Txn, caller: &Caller, details: &impl Serialize) -> store::Result<()> {
        store::audit::insert(txn, self.0, caller.id(), caller.role_name(), details).await
    }
}
