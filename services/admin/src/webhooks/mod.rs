//! Webhooks: the operator's, which get every event, and each shop's own.

mod change;
mod create;
mod read;

use auth::OwnerAccess;
pub use change::{Change, ReplayRequest, WebhookPatch, change, delete, send_test};
pub use create::{NewWebhook, WebhookWithSecret, create, rotate};
use serde::Serialize;
use service_kit::http::openapi::Routes;
use store::Txn;
use store::webhooks::WebhookRecord;

use crate::audit::Action;

pub fn routes(routes: &mut Routes) {
    routes
        .service(create::create_webhook)
        .service(read::list_webhooks)
        .service(read::get_webhook)
        .service(read::list_webhook_attempts)
        .service(change::update_webhook)
        .service(change::delete_webhook)
        .service(change::test_webhook)
        .service(change::replay_webhook)
        .service(create::rotate_webhook_secret);
}

async fn audit(
    txn: &Txn,
    caller: &OwnerAccess,
    verb: &str,
    webhook: &WebhookRecord,
    details: &impl Serialize,
) -> store::Result<()> {
    Action::new(&format!("webhook.{verb}"), webhook.id, webhook.shop_id.as_deref()).record(txn, caller, details).await
}
