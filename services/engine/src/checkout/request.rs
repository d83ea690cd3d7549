//! What is asked of an order.

use std::sync::Arc;

use domain::id::RedemptionId;
use domain::input::ExternalId;
use domain::orders::checkout::Hold;
use domain::orders::redemption::OrderName;
use domain::orders::refund::Return;
use service_kit::http::connection::ClientConnection;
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
    Refund { refund_id: ExternalId, returns: Option<Vec<Return>> },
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
