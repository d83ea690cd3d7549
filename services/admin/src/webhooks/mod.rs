//! Webhooks: the operator's, which get every event, and each shop's own.

mod change;
mod create;
pub mod pages;
mod read;

pub use change::{Change, ReplayRequest, WebhookPatch, change, delete, has_events_for, send_test};
pub use create::{NewWebhook, WebhookWithSecret, create, rotate};
pub use read::{AttemptQuery, find, list, list_attempts};
use service_kit::http::openapi::Routes;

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
