//! The routes of quotes and orders. The crate `checkout` does their work.

mod amend;
mod confirm;
mod hold;
mod quote;
mod read;
mod refund;
mod release;
mod void;

pub use quote::{price_products, quote_cart};
use service_kit::http::body::MIB;
use service_kit::http::openapi::Routes;

/// Room for 2,000 lines whose ids, shops and SKUs are all as long as they may be.
const MAX_BODY_BYTES: usize = 4 * MIB;
/// With room to name all that a quote of the largest cart has applied.
const MAX_HOLD_BYTES: usize = MAX_BODY_BYTES + MIB / 4;

pub fn routes(routes: &mut Routes) {
    routes
        .service(hold::hold_coupons)
        .service(confirm::confirm_redemption)
        .service(release::release_redemption)
        .service(void::void_order)
        .service(refund::refund_redemption)
        .service(amend::amend_redemption)
        .service(read::list_amendments)
        .service(read::get_redemption)
        .service(read::list_redemptions)
        .service(read::list_customer_redemptions)
        .service(read::list_refunds);
}
