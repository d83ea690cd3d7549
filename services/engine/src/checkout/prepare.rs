//! What is learnt of an order before its transaction begins: which rows it touches, and its templates with their SKUs. No
//! transaction may call the cache.

use std::sync::Arc;

use catalog::Templates;
use domain::id::{RedemptionId, TemplateId};
use domain::offers::code::FoundCodes;
use domain::offers::skus::Skus;
use domain::offers::terms::Terms;
use domain::orders::cart::Cart;
use domain::orders::checkout::{Hold, Named};
use domain::orders::price::MAX_ALLOCATIONS;
use domain::orders::redemption::RedemptionStatus;
use foldhash::HashMap;
use service_kit::Problem;
use service_kit::telemetry::current_trace_parent;
use store::Error;
use store::orders::checkout::{FoundKeys, KeyQuery, OrderKeys, RedemptionKeys, WantedRedemption};
use store::platform::idempotency::{Idempotency, Records};

use super::Checkout;
use super::request::{Action, Request, Settlement, Stage};

/// An order weighs one more for this many lines, tags or allocations, or for as many bytes of its reply as they usually take.
const LINES_PER_WEIGHT: usize = 100;
const TAGS_PER_WEIGHT: usize = 1000;
const ALLOCATIONS_PER_WEIGHT: usize = 1000;
const BYTES_PER_WEIGHT: usize = 64 * 1024;

/// What an order takes of its queue.
#[derive(Clone)]
pub struct Share {
    /// Whose turn it takes. `None` is a marketplace's order.
    pub shop_id: Option<String>,
    pub weight: usize,
}

impl Share {
    fn of(Hold { cart, named, .. }: &Hold) -> Self {
        let tags: usize = cart.lines.iter().map(|line| line.tags.len()).sum();
        let offers = named.coupon_ids.len() + named.codes.len() + named.template_ids.len();
        let allocations = (cart.lines.len() * offers).min(MAX_ALLOCATIONS);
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

impl Checkout {
    /// A hold's unknown codes count as guesses on its first attempt, and not again.
    pub(super) async fn prepare(&self, request: &Request) -> Result<Order, Problem> {
        let &Request { ref action, idempotency, refusal_key, was_attempted, is_last_round, .. } = request;
        let mut late_cart = None;
        let (mut keys, found, automatic_ids, share) = match &**action {
            Action::Hold(hold) => {
                let found = self.find_for_hold(hold, !was_attempted).await?;
                let keys = OrderKeys::to_hold(hold, found.redemption.as_ref());
                (keys, Some(found), &hold.named.template_ids[..], Share::of(hold))
            }
            Action::Settle(id, Settlement::Confirm) if let Some(hold) = self.recent_holds.take(*id, self.db.now()) => {
                (hold.keys_to_confirm, None, &[][..], hold.share)
            }
            Action::Void(name) => {
                let query = KeyQuery { redemption: Some(WantedRedemption::CurrentOf(name.clone())), named: None };
                let current = self.queues.find_keys(Stage::Settling, query).await?.redemption;
                let share = Share { shop_id: name.made_by.clone(), weight: 1 };
                (OrderKeys::to_void(name, current.as_ref()), None, &[][..], share)
            }
            Action::Settle(id, settlement) => {
                let redemption = self.find_redemption(*id, idempotency).await?;
                let (keys, late) = self.keys_to_settle(&redemption, settlement).await?;
                let found;
                (found, late_cart) = late.unzip();
                (keys, found, &[][..], self.share_of(&redemption).await)
            }
        };
        let mut skus = HashMap::default();
        let templates = if let Some(found) = &found {
            let of_codes = found.codes.records.iter().map(|code| code.template_id);
            let of_coupons = found.coupons.iter().map(|(_, template_id)| *template_id);
            let ids: Vec<TemplateId> =
                of_codes.chain(of_coupons).chain([keys.template_ids(), automatic_ids].concat()).collect();
            let templates = self.catalog.templates_of(ids).await?;
            if let Action::Hold(hold) = &**action {
                check_automatic(&hold.named, &templates)?;
            }
            // A late confirmation issues again from every automatic template that its hold had.
            let is_late = matches!(**action, Action::Settle(..));
            let applicable = if is_late { keys.template_ids().to_vec() } else { automatic_ids.to_vec() };
            let applicable = applicable.into_iter().filter_map(|id| templates.find(id));
            applicable.filter(|template| template.terms.automatic).for_each(|template| keys.add_automatic(template));
            keys.add_named(found, |id| templates.find(id).is_none_or(|template| template.budget.is_some()));
            let cart = if let Action::Hold(hold) = &**action { Some(&hold.cart) } else { late_cart.as_ref() };
            skus = self.catalog.skus(templates.iter(), Vec::from_iter(cart.into_iter().flat_map(Cart::skus))).await?;
            templates
        } else {
            // The transaction reads what the cache does not give.
            self.catalog.templates_of(keys.template_ids().to_vec()).await.unwrap_or_default()
        };
        // A confirmation that is in time was refused by no earlier try, and so need not look.
        (keys.idempotency, keys.refusal_key) = (idempotency, refusal_key.filter(|_| found.is_some()));
        let (may_be_late, codes) = (found.is_some(), found.map(|found| found.codes).unwrap_or_default());
        let (action, trace_parent) = (action.clone(), current_trace_parent());
        Ok(Order { action, keys, share, templates, skus, codes, may_be_late, is_last_round, trace_parent })
    }

    /// Its cart has not been read, so the issuer of one of its offers stands for its shop.
    async fn share_of(&self, redemption: &RedemptionKeys) -> Share {
        let templates = self.catalog.templates_of(redemption.any_template_id()).await.unwrap_or_default();
        let shop_id = templates.iter().find_map(|template| template.terms.shop_id.clone());
        Share { shop_id, weight: 1 + redemption.bytes / BYTES_PER_WEIGHT }
    }

    async fn find_for_hold(&self, hold: &Hold, counts_guesses: bool) -> Result<FoundKeys, Problem> {
        let guesses = match counts_guesses && !hold.named.codes.is_empty() {
            true => Some(self.guesses.of(&hold.customer_id).await?),
            false => None,
        };
        let typist = hold.named.typist(hold.customer_id.as_str(), &hold.cart);
        let redemption = Some(WantedRedemption::CurrentOf(hold.order_name()));
        let query = KeyQuery { redemption, named: Some((typist, hold.named.clone())) };
        let found = self.queues.find_keys(Stage::Holding, query).await?;
        if let Some(mut guesses) = guesses {
            // A retry is no guess, and must get its hold back.
            let accepted = found.redemption.as_ref().map(|current| current.named.codes.as_slice());
            guesses.count(&hold.named.codes, &found.codes, accepted.unwrap_or_default())?;
        }
        Ok(found)
    }

    async fn find_redemption(
        &self,
        id: RedemptionId,
        idempotency: Option<Idempotency>,
    ) -> Result<RedemptionKeys, Problem> {
        let query = KeyQuery { redemption: Some(WantedRedemption::ById(id)), named: None };
        if let Some(redemption) = self.queues.find_keys(Stage::Settling, query).await?.redemption {
            return Ok(redemption);
        }
        // A key that was used for something else is refused before anything else is.
        let records = Records::read(&self.db, idempotency).await?;
        idempotency.and_then(|request| records.replay::<()>(&request)).transpose()?;
        Err(Error::NotFound("redemption").into())
    }

    /// For a late confirmation, this also finds again what the hold named. Those codes are no guesses.
    async fn keys_to_settle(
        &self,
        redemption: &RedemptionKeys,
        settlement: &Settlement,
    ) -> Result<(OrderKeys, Option<(FoundKeys, Cart)>), Problem> {
        let has_lapsed = redemption.status.at(redemption.expires_at, self.db.now()) == RedemptionStatus::Expired;
        Ok(match settlement {
            Settlement::Confirm if has_lapsed => {
                let cart = store::orders::redemptions::find(&self.db, redemption.id).await?.cart;
                let named = (redemption.named.typist(&redemption.customer_id, &cart), redemption.named.clone());
                let found = self.queues.find_keys(Stage::Settling, KeyQuery { redemption: None, named: Some(named) });
                (OrderKeys::to_confirm_late(redemption), Some((found.await?, cart)))
            }
            Settlement::Confirm => (OrderKeys::to_confirm(redemption), None),
            Settlement::Release | Settlement::Lapse => (OrderKeys::to_give_back(redemption), None),
            Settlement::Refund { refund_id, .. } => (OrderKeys::to_refund(redemption, refund_id.as_str()), None),
        })
    }
}

/// Any other template would give its discount to somebody who has no coupon of it.
pub(super) fn check_automatic(named: &Named, templates: &Templates) -> Result<(), Problem> {
    let is_allowed = |terms: &Terms| terms.automatic && named.may_use(terms.shop_id.as_deref());
    match named.template_ids.iter().find(|id| templates.find(**id).is_none_or(|template| !is_allowed(&template.terms)))
    {
        Some(id) => Err(Problem::invalid(
            "template_ids",
            format_args!("takes only automatic templates that this key may use, and {id} is none"),
        )),
        None => Ok(()),
    }
}
