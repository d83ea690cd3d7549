//! A request with all that was learnt of it before its transaction, and what it takes of its queue.

use std::sync::Arc;

use catalog::Templates;
use domain::id::TemplateId;
use domain::offers::code::FoundCodes;
use domain::offers::skus::Skus;
use domain::orders::checkout::Hold;
use domain::orders::price::MAX_ALLOCATIONS;
use foldhash::HashMap;
use service_kit::telemetry::current_trace_parent;
use store::orders::checkout::OrderKeys;

use super::request::{Action, Request};
use crate::matches::Matches;

/// An order weighs one more for this many lines, tags or allocations, or for as many bytes of its reply as they usually take.
const LINES_PER_WEIGHT: usize = 100;
const TAGS_PER_WEIGHT: usize = 1000;
const ALLOCATIONS_PER_WEIGHT: usize = 1000;
pub const BYTES_PER_WEIGHT: usize = 64 * 1024;

/// What an order takes of its queue.
#[derive(Clone)]
pub struct Share {
    /// Whose turn it takes. `None` is a marketplace's order.
    pub shop_id: Option<String>,
    pub weight: usize,
}

impl Share {
    /// Of the automatic templates that merely match a cart, each takes few of its lines.
    pub fn of(Hold { cart, named, .. }: &Hold, matches: usize) -> Self {
        let tags: usize = cart.lines.iter().map(|line| line.tags.len()).sum();
        let offers = named.coupon_ids.len() + named.codes.len() + named.template_ids.len();
        let allocations = (cart.lines.len() * offers + matches).min(MAX_ALLOCATIONS);
        let weight =
            1 + cart.lines.len() / LINES_PER_WEIGHT + tags / TAGS_PER_WEIGHT + allocations / ALLOCATIONS_PER_WEIGHT;
        Self { shop_id: cart.only_shop().map(String::from), weight }
    }
}

pub struct Order {
    pub action: Arc<Action>,
    pub keys: OrderKeys,
    pub share: Share,
    /// As the cache has them.
    pub templates: Templates,
    /// For a hold that chooses among them.
    pub automatic: Matches,
    /// They may be right about this order's cart alone.
    pub skus: HashMap<TemplateId, Arc<Skus>>,
    /// What the named codes meant a moment ago.
    pub codes: FoundCodes,
    /// Whether the keys cover a confirmation that comes after its hold has lapsed.
    pub may_be_late: bool,
    /// Whether a refusal is the answer even with lapsed holds in the way.
    pub is_last_round: bool,
    pub trace_parent: Option<String>,
}

impl Order {
    pub fn new(request: &Request, keys: OrderKeys, share: Share) -> Self {
        Self {
            action: request.action.clone(),
            keys,
            share,
            templates: Templates::default(),
            automatic: Matches::default(),
            skus: HashMap::default(),
            codes: FoundCodes::default(),
            may_be_late: false,
            is_last_round: request.is_last_round,
            trace_parent: current_trace_parent(),
        }
    }
}
