//! What support staff need: finding coupons and redemptions, and revoking a coupon.

mod coupons;
mod export;
mod history;
pub mod page;
mod redemptions;
mod revoke;
mod search;

pub use export::Export;
pub use revoke::revoke;
pub use search::Search;
use service_kit::http::openapi::Routes;

pub fn routes(routes: &mut Routes) {
    routes.service(coupons::list_coupons).service(revoke::revoke_coupon).service(redemptions::list_redemptions);
}
