//! Templates, as their merchants manage them. These routes read SQL and never the cache, so they never trail.

mod change;
mod create;
pub mod drafts;
mod grant;
mod lifecycle;
pub mod pages;
mod read;
mod stats;
mod telling;

pub use change::{change, has_coupons_to_extend};
pub use create::{Creation, create};
pub use grant::{Grant, grant};
pub use read::{TemplateQuery, all_skus, list, sku_page};
use service_kit::http::openapi::Routes;
pub use stats::stats;

pub fn routes(routes: &mut Routes) {
    routes
        .service(create::create_template)
        .service(create::replace_template)
        .service(read::list_templates)
        .service(read::get_template)
        .service(read::get_definition)
        .service(read::list_skus)
        .service(read::list_prices)
        .service(stats::get_stats)
        .service(change::update_template)
        .service(change::add_stock)
        .service(change::add_budget)
        .service(change::pause_template)
        .service(change::resume_template)
        .service(change::end_template)
        .service(grant::grant_coupon)
        .service(drafts::rewrite_draft)
        .service(drafts::request_approval)
        .service(drafts::publish_draft)
        .service(drafts::delete_draft);
}
