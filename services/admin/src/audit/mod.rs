//! The audit trail: who changed what, recorded in the transaction of the change.

mod list;
pub mod page;

use auth::Caller;
use domain::files::distribution::DistributionRecord;
use domain::id::TemplateId;
use domain::offers::template::Template;
pub use list::{AuditQuery, list, yields_of_files};
use serde::Serialize;
use service_kit::http::openapi::Routes;
use store::Txn;
use store::events::webhooks::WebhookRecord;
use store::identity::audit::Change;
use store::identity::people::Account;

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

    pub fn on_distribution(name: &'a str, record: &'a DistributionRecord) -> Self {
        Self::new(name, record.id, record.shop_id.as_deref()).belonging_to(record.template_id)
    }

    pub fn on_person(name: &'a str, account: &'a Account) -> Self {
        Self::new(name, account.id, account.shop_id.as_deref())
    }

    pub fn on_webhook(name: &'a str, webhook: &'a WebhookRecord) -> Self {
        Self::new(name, webhook.id, webhook.shop_id.as_deref())
    }

    fn belonging_to(self, template_id: TemplateId) -> Self {
        Self(Change { template_id: Some(template_id), ..self.0 })
    }

    pub async fn record(self, txn: &Txn, caller: &Caller, details: &impl Serialize) -> store::Result<()> {
        store::identity::audit::insert(txn, self.0, caller.id(), caller.role_name(), details).await
    }
}
