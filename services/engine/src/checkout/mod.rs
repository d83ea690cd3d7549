//! Checkout: quote a cart, hold its coupons for an order, then confirm, release or refund.

mod candidates;
mod confirm;
mod hold;
mod lapse;
mod order;
mod quote;
mod read;
mod refund;
mod release;
mod reserve;
mod selection;
mod turns;

use std::sync::Arc;

use catalog::Catalog;
use service_kit::http::body::MIB;
use service_kit::http::openapi::Routes;
use store::Database;

use crate::code_guesses::CodeGuesses;
pub use lapse::start_sweeping;

/// Room for 2,000 lines whose ids, shops and SKUs are all as long as they may be.
const MAX_BODY_BYTES: usize = 4 * MIB;

pub struct Checkout {
    db: Database,
    catalog: Catalog,
    guesses: Arc<CodeGuesses>,
    turns: turns::Turns,
}

impl Checkout {
    pub fn new(db: &Database, catalog: &Catalog, guesses: Arc<CodeGuesses>) -> Self {
        Self { db: db.clone(), catalog: catalog.clone(), guesses, turns: turns::Turns::default() }
    }
}

pub fn routes(routes: &mut Routes) {
    routes
        .service(quote::quote_cart)
        .service(hold::hold_coupons)
        .service(confirm::confirm_redemption)
        .service(release::release_redemption)
        .service(refund::refund_redemption)
        .service(read::get_redemption)
        .service(read::list_redemptions);
}
