//! What is asked of an order.

use std::sync::Arc;

use domain::id::{CouponId, RedemptionId, TemplateId};
use domain::input::{ExternalId, List};
use domain::offers::code_text::TypedCode;
use domain::orders::cart::Cart;
use domain::orders::checkout::{Amend, Hold, Named, Refunding};
use domain::orders::pricing::{MAX_AUTOMATIC_APPLIED, MAX_COUPONS_APPLIED};
use domain::orders::redemption::OrderName;
use service_kit::Problem;
use service_kit::http::connection::ClientConnection;
use sha2::{Digest, Sha256};
use store::platform::idempotency::Idempotency;

pub enum Action {
    Hold(Hold),
    Settle(RedemptionId, Settlement),
    Void(OrderName),
}

/// What becomes of a redemption that exists.
pub enum Settlement {
    Confirm,
    Release,
    Lapse,
    Refund(Refunding),
    Amend(Amend),
}

/// The cart has passed [`Cart::check`].
pub fn amend(amendment_id: ExternalId, cart: Cart, version: Option<i64>, dry_run: bool) -> Result<Settlement, Problem> {
    let fingerprint = hex::encode(Sha256::digest(serde_json::to_vec(&cart).map_err(Problem::internal)?));
    Ok(Settlement::Amend(Amend { amendment_id, cart, fingerprint, version, dry_run }))
}

pub type CouponIds = List<CouponId, MAX_COUPONS_APPLIED>;
pub type Codes = List<TypedCode, 20>;
pub type TemplateIds = List<TemplateId, MAX_AUTOMATIC_APPLIED>;

pub fn named(coupon_ids: &Option<CouponIds>, codes: &Option<Codes>, template_ids: &Option<TemplateIds>) -> Named {
    Named::new(
        coupon_ids.as_deref().unwrap_or_default(),
        codes.as_deref().unwrap_or_default(),
        template_ids.as_deref().unwrap_or_default(),
    )
}

pub fn check_coupons_have_a_customer(
    coupon_ids: &Option<CouponIds>,
    customer_id: &Option<ExternalId>,
) -> Result<(), Problem> {
    if customer_id.is_none() && coupon_ids.as_ref().is_some_and(|ids| !ids.is_empty()) {
        return Err(Problem::invalid("customer_id", "must be given along with coupons"));
    }
    Ok(())
}

impl Action {
    pub fn stage(&self) -> Stage {
        match self {
            Self::Hold(_) => Stage::Holding,
            Self::Settle(..) | Self::Void(_) => Stage::Settling,
        }
    }
}

/// The two are queued apart, so that a flood of holds keeps no payment from being confirmed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    Holding,
    Settling,
}

/// One request on its way through the queues.
pub struct Request {
    pub action: Arc<Action>,
    pub idempotency: Option<Idempotency>,
    pub refusal_key: Option<Idempotency>,
    pub client: Option<ClientConnection>,
    pub was_attempted: bool,
    pub is_last_round: bool,
}

impl Request {
    pub fn new(action: Action, idempotency: Option<Idempotency>) -> Self {
        let action = Arc::new(action);
        Self { action, idempotency, refusal_key: None, client: None, was_attempted: false, is_last_round: false }
    }

    /// Its refusal is kept under this key. Otherwise a try that was held up could spend money after its retry was told no.
    pub fn refused_for_good(self, refusal_key: Option<Idempotency>) -> Self {
        Self { refusal_key, ..self }
    }

    /// The request is dropped if this client goes away while it waits.
    pub fn for_as_long_as(self, client: ClientConnection) -> Self {
        Self { client: Some(client), ..self }
    }
}
