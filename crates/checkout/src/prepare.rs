//! What is learnt of an order before its transaction begins: which rows it touches, and its templates with their SKUs. No
//! transaction may call the cache.

use std::sync::Arc;

use catalog::Templates;
use domain::id::RedemptionId;
use domain::offers::terms::Terms;
use domain::orders::checkout::{Hold, Named};
use domain::orders::redemption::RedemptionStatus;
use foldhash::HashSet;
use service_kit::Problem;
use store::Error;
use store::orders::checkout::{KeyQuery, OrderKeys, RedemptionKeys, WantedRedemption};
use store::platform::idempotency::{Idempotency, Records};

use super::Checkout;
use super::request::{Action, Request, Settlement, Stage};
use crate::Guesser;
use crate::codes::owner_of_presented;
use crate::matches::Matches;
use crate::order::{BYTES_PER_WEIGHT, Order, Share};

impl Checkout {
    pub(super) async fn prepare(&self, request: &Request) -> Result<Order, Problem> {
        let passes_cache = request.was_attempted;
        let mut order = match &*request.action {
            Action::Hold(hold) => self.prepare_hold(request, hold).await?,
            Action::Settle(id, Settlement::Confirm) if let Some(hold) = self.recent_holds.take(*id, self.db.now()) => {
                Order::new(request, hold.keys_to_confirm, hold.share)
            }
            Action::Void(name) => {
                let query = KeyQuery { redemption: Some(WantedRedemption::CurrentOf(name.clone())), named: None };
                let current = self.queues.find_keys(Stage::Settling, query).await?.redemption;
                Order::new(
                    request,
                    OrderKeys::to_void(name, current.as_ref()),
                    Share { shop_id: name.made_by.clone(), weight: 1 },
                )
            }
            Action::Settle(id, settlement) => {
                self.prepare_settlement(request, &self.find_redemption(*id, request.idempotency).await?, settlement)
                    .await?
            }
        };
        let in_books = HashSet::from_iter(order.automatic.entries().map(|entry| entry.template.id));
        let ids = Vec::from_iter(order.keys.template_ids().iter().copied().filter(|id| !in_books.contains(id)));
        // The transaction reads what the cache does not give.
        let _ = self.catalog.fill(&mut order.templates, ids, passes_cache).await;
        // A confirmation that is in time was refused by no earlier try, and so need not look.
        let is_in_time = matches!(*request.action, Action::Settle(_, Settlement::Confirm)) && !order.may_be_late;
        (order.keys.idempotency, order.keys.refusal_key) =
            (request.idempotency, request.refusal_key.filter(|_| !is_in_time));
        Ok(order)
    }

    /// Its unknown codes count as guesses on its first attempt, and not again.
    async fn prepare_hold(&self, request: &Request, hold: &Hold) -> Result<Order, Problem> {
        let (named, passes_cache) = (&hold.named, request.was_attempted);
        let guessers = Guesser::all_of(hold.customer_id.as_ref(), &named.identities, named.only_shop.as_deref());
        let is_guessing = !request.was_attempted && !named.codes.is_empty();
        let mut guesses = self.guesses.of(if is_guessing { guessers } else { Vec::new() }).await?;
        let (typist, redemption) =
            (named.typist(hold.holder(), &hold.cart), Some(WantedRedemption::CurrentOf(hold.order_name())));
        let query = KeyQuery { redemption, named: Some((typist.clone(), named.clone())) };
        let mut found = self.queues.find_keys(Stage::Holding, query).await?;
        let templates = self.keep_usable(&mut found.codes, (&typist, named), passes_cache).await?;
        // A retry is no guess, and must get its hold back.
        let accepted = found.redemption.as_ref().map(|current| current.named.codes.as_slice());
        guesses.count(&named.codes, &found.codes, accepted.unwrap_or_default()).await?;
        drop(guesses);

        let owner = hold.customer_id.is_none().then(|| owner_of_presented(&found.codes, &templates, named)).flatten();
        let action = owner.map_or(request.action.clone(), |id| {
            Arc::new(Action::Hold(Hold { customer_id: Some(id), ..hold.clone() }))
        });
        let hold = if let Action::Hold(hold) = &*action { hold } else { hold };
        let automatic = if named.automatic { self.matches_for(&hold.cart, named).await? } else { Matches::default() };
        let (keys, share) =
            (OrderKeys::to_hold(hold, found.redemption.as_ref()), Share::of(hold, automatic.entries().count()));
        let mut order = Order { action: action.clone(), templates, automatic, ..Order::new(request, keys, share) };
        let chosen = self.catalog.templates_of(named.template_ids.iter().copied()).await?;
        check_automatic(named, &chosen)?;
        if !passes_cache {
            order.templates.add(chosen);
        }
        self.add_named(&mut order, (hold.holder(), named, &hold.cart), found, &named.template_ids, passes_cache)
            .await?;
        Ok(order)
    }

    async fn prepare_settlement(
        &self,
        request: &Request,
        redemption: &RedemptionKeys,
        settlement: &Settlement,
    ) -> Result<Order, Problem> {
        let has_lapsed = redemption.status.at(redemption.expires_at, self.db.now()) == RedemptionStatus::Expired;
        let keys = match settlement {
            Settlement::Confirm if has_lapsed => OrderKeys::to_confirm_late(redemption),
            Settlement::Confirm => OrderKeys::to_confirm(redemption),
            Settlement::Release | Settlement::Lapse => OrderKeys::to_give_back(redemption),
            Settlement::Refund(refund) => OrderKeys::to_refund(redemption, refund.refund_id.as_str()),
            Settlement::Amend(amend) => OrderKeys::to_amend(redemption, amend.amendment_id.as_str()),
        };
        let mut order = Order::new(request, keys, self.share_of(redemption).await);
        match settlement {
            Settlement::Confirm if has_lapsed => {
                self.add_what_lapsed(&mut order, redemption, request.was_attempted).await?
            }
            Settlement::Amend(amend) => {
                self.add_for_amendment(&mut order, redemption, &amend.cart, request.was_attempted).await?
            }
            _ => {}
        }
        Ok(order)
    }

    /// Its cart has not been read, so the issuer of one of its offers stands for its shop.
    async fn share_of(&self, redemption: &RedemptionKeys) -> Share {
        let templates = self.catalog.templates_of(redemption.any_template_id()).await.unwrap_or_default();
        let shop_id = templates.iter().find_map(|template| template.terms.shop_id.clone());
        Share { shop_id, weight: 1 + redemption.bytes / BYTES_PER_WEIGHT }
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
