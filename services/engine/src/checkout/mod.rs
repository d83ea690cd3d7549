//! Checkout: quote a cart, hold its coupons for an order, then confirm, release or refund.
//!
//! Every change to an order goes the same way: `prepare` finds its rows, `queues` puts it in a group, and `commit` loads,
//! decides and writes that group in one transaction.

mod commit;
mod confirm;
mod hold;
mod lapse;
mod prepare;
mod queues;
mod quote;
mod read;
mod recent_holds;
mod refund;
mod release;
mod request;
mod void;

use std::sync::Arc;

use catalog::Catalog;
use domain::id::{CouponId, TemplateId};
use domain::input::List;
use domain::offers::code_text::TypedCode;
use domain::orders::checkout::Named;
use domain::orders::pricing::{MAX_AUTOMATIC_APPLIED, MAX_COUPONS_APPLIED};
pub use lapse::start_sweeping;
pub use quote::{price_products, quote_cart};
use service_kit::Settings;
use service_kit::http::body::MIB;
use service_kit::http::openapi::Routes;
use store::Database;

use crate::code_guesses::CodeGuesses;

/// Room for 2,000 lines whose ids, shops and SKUs are all as long as they may be.
const MAX_BODY_BYTES: usize = 4 * MIB;
/// With room to name all that a quote of the largest cart has applied.
const MAX_HOLD_BYTES: usize = MAX_BODY_BYTES + MIB / 4;

type CouponIds = List<CouponId, MAX_COUPONS_APPLIED>;
type Codes = List<TypedCode, 20>;
type TemplateIds = List<TemplateId, MAX_AUTOMATIC_APPLIED>;

fn named(coupon_ids: &Option<CouponIds>, codes: &Option<Codes>, template_ids: &Option<TemplateIds>) -> Named {
    Named::new(
        coupon_ids.as_deref().unwrap_or_default(),
        codes.as_deref().unwrap_or_default(),
        template_ids.as_deref().unwrap_or_default(),
    )
}

pub struct Checkout {
    db: Database,
    catalog: Catalog,
    guesses: Arc<CodeGuesses>,
    queues: queues::Queues,
    quotes: quote::Quotes,
    lapsing: lapse::Lapsing,
    recent_holds: recent_holds::RecentHolds,
}

impl Checkout {
    pub fn new(db: &Database, catalog: &Catalog, guesses: Arc<CodeGuesses>, settings: &Settings) -> Self {
        let (queues, lapsing) = (queues::Queues::new(db, settings), lapse::Lapsing::default());
        Self {
            db: db.clone(),
            catalog: catalog.clone(),
            guesses,
            queues,
            quotes: quote::Quotes::new(db),
            lapsing,
            recent_holds: Default::default(),
        }
    }
}

pub fn routes(routes: &mut Routes) {
    routes
        .service(hold::hold_coupons)
        .service(confirm::confirm_redemption)
        .service(release::release_redemption)
        .service(void::void_order)
        .service(refund::refund_redemption)
        .service(read::get_redemption)
        .service(read::list_redemptions)
        .service(read::list_customer_redemptions)
        .service(read::list_refunds);
}
