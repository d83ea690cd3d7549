//! Checkout: quote a cart, hold its coupons for an order, then confirm, release, refund or amend.
//!
//! Every change to an order goes the same way: `prepare` finds its rows, `queues` puts it in a group, and `commit` loads,
//! decides and writes that group in one transaction.

mod code_guesses;
mod codes;
mod commit;
mod identities;
mod lapse;
mod matches;
mod offer_keys;
mod order;
mod prepare;
mod queues;
mod quote;
mod recent_holds;
mod request;

use catalog::Catalog;
pub use code_guesses::{CodeGuesses, Guesser};
pub use commit::Decided;
pub use lapse::start_sweeping;
pub use quote::QuoteRequest;
pub use request::{
    Action, Codes, CouponIds, Request, Settlement, TemplateIds, amend, check_coupons_have_a_customer, named,
};
use service_kit::Settings;
use store::Database;

pub struct Checkout {
    pub db: Database,
    catalog: Catalog,
    pub guesses: CodeGuesses,
    identity_secret: tokio::sync::OnceCell<Vec<u8>>,
    queues: queues::Queues,
    quotes: quote::Quotes,
    lapsing: lapse::Lapsing,
    recent_holds: recent_holds::RecentHolds,
}

impl Checkout {
    pub fn new(db: &Database, catalog: &Catalog, settings: &Settings) -> Self {
        Self {
            db: db.clone(),
            catalog: catalog.clone(),
            guesses: CodeGuesses::default(),
            identity_secret: Default::default(),
            queues: queues::Queues::new(db, settings),
            quotes: quote::Quotes::new(db),
            lapsing: Default::default(),
            recent_holds: Default::default(),
        }
    }
}
