//! Prices a paid order again, with another cart and the offers that it had.

use super::error::PlanError;
use super::plan::{Amended, Context, Plan, RedemptionChange};
use super::planner::Planner;
use super::records::{Answer, CouponUse, KeptReply, RedemptionRecord, json_of};
use super::snapshot::Snapshot;
use crate::id::RedemptionId;
use crate::input::{ExternalId, List};
use crate::offers::coupon::CouponSource;
use crate::offers::limits::Claimant;
use crate::offers::template::TemplateStatus;
use crate::orders::allowance::Carried;
use crate::orders::amendment::{AmendedLine, Amendment, MAX_AMENDMENTS};
use crate::orders::cart::{Cart, CartLine};
use crate::orders::price::{MAX_ALLOCATIONS, Price};
use crate::orders::pricing::{self, Candidate, Offer, Origin};
use crate::orders::redemption::{RedemptionStatus, VISITOR};
use crate::orders::refund::{KeptLine, Returned};
use crate::{Invalid, Refusal};

pub struct Amend {
    pub amendment_id: ExternalId,
    /// It has passed [`Cart::check`].
    pub cart: Cart,
    /// Of the cart. A repeat has the same.
    pub fingerprint: String,
    pub version: Option<i64>,
    pub dry_run: bool,
}

pub fn plan_amendment(
    id: RedemptionId,
    request: &Amend,
    snapshot: &mut Snapshot,
    context: Context,
) -> Result<(Answer<Amendment>, Plan), PlanError> {
    Planner::run(snapshot, context, |planner| {
        let mut record = planner.snapshot.redemption(id)?.clone();
        let (order, invalid) =
            (&record.redemption, |field, reason| PlanError::Rule(Invalid::new(field, reason).into()));
        match planner.snapshot.amendments.get(&(id, request.amendment_id.to_string())) {
            Some(first) if first.request == request.fingerprint => return Ok(Answer::Repeat(first.reply.clone())),
            Some(_) => return Err(invalid("amendment_id", "was used for another cart")),
            None if order.status != RedemptionStatus::Confirmed => return Err(Refusal::OrderNotConfirmed.into()),
            None if request.version.is_some_and(|it| it != order.version) => return Err(Refusal::VersionChanged.into()),
            None if order.amendments >= MAX_AMENDMENTS => return Err(Refusal::TooManyAmendments.into()),
            None if request.cart.currency != order.cart.currency => {
                return Err(invalid("cart.currency", "must be the order's"));
            }
            None if request.cart.discount_step.is_some_and(|step| step != order.cart.step()) => {
                return Err(invalid("cart.discount_step", "must be the order's"));
            }
            None => {}
        }
        let (mut amendment, returned) = planner.work_out(&record, request)?;
        if request.dry_run {
            return Ok(Answer::New(amendment));
        }
        for used in &mut record.uses {
            let applied = amendment.price.applied.iter().find(|it| it.template_id == used.template_id);
            let amount = used.reversed + applied.map_or(0, |applied| applied.amount);
            planner.spend_budget(used.template_id, amount - used.amount)?;
            (used.first_amount, used.amount) = (used.first_amount.or(Some(used.amount)), amount);
        }
        let order = &mut record.redemption;
        let earlier_cart = std::mem::replace(&mut order.cart, amendment.cart.clone());
        let earlier_price = std::mem::replace(&mut order.price, amendment.price.clone());
        (order.amendments, order.version, record.returned) = (order.amendments + 1, order.version + 1, returned);
        amendment.version = order.version;
        amendment.restored_coupon_ids = planner.restore_unused(&mut record, false)?;
        let kept = KeptReply { request: request.fingerprint.clone(), reply: json_of(&amendment) };
        let amended = Amended { amendment: amendment.clone(), kept, earlier_cart, earlier_price };
        planner.save_redemption(RedemptionChange::Amended(Box::new(amended)), record);
        Ok(Answer::New(amendment))
    })
}

impl Planner<'_, '_> {
    fn work_out(&self, record: &RedemptionRecord, request: &Amend) -> Result<(Amendment, Returned), PlanError> {
        let (order, asked) = (&record.redemption, &request.cart);
        // They describe the customer and the sale, which an exchange does not change.
        let tags = if asked.tags.is_empty() { &order.cart.tags } else { &asked.tags }.clone();
        let cart = &Cart { tags, discount_step: order.cart.discount_step, ..asked.clone() };
        cart.check().map_err(|invalid| PlanError::Rule(invalid.into()))?;
        let kept = record.returned.kept(&order.cart, &order.price);
        let only_kept = |it: &KeptLine| Some(CartLine { quantity: it.units.try_into().ok()?, ..it.line.clone() });
        let kept_cart = Cart { lines: List(kept.iter().filter_map(only_kept).collect()), ..order.cart.clone() };
        let kept_price = self.price_again(record, &kept_cart, false)?;
        let costs = kept_cart.lines.iter().zip(&kept_price.lines).map(|(line, priced)| line.total() - priced.discount);
        let carried = Carried::into(cart, &kept, &Vec::from_iter(costs));

        let price = self.price_again(record, cart, carried.takes_more())?;
        let returned = Returned::with_allowances(cart, &price, &carried.allowances(&price));
        let now_kept = returned.kept(cart, &price);
        let paid = |lines: &[KeptLine]| lines.iter().map(|line| line.paid).sum::<i64>();
        let amendment = Amendment {
            id: (self.context.new_id)().into(),
            amendment_id: request.amendment_id.to_string(),
            redemption_id: order.id,
            order_id: order.order_id.clone(),
            currency: cart.currency.as_str().to_owned(),
            amount_due: paid(&now_kept) - paid(&kept),
            allowance: price.total - paid(&now_kept),
            lines: AmendedLine::between(&kept, &now_kept),
            cart: cart.clone(),
            price,
            restored_coupon_ids: Vec::new(),
            version: order.version,
            dry_run: request.dry_run,
            created_at: self.ledger_time()?,
        };
        Ok((amendment, returned))
    }

    /// A budget refuses further goods that it cannot pay for. It only trims the discount on those that the customer has, so
    /// that goods can always be given back.
    fn price_again(&self, record: &RedemptionRecord, cart: &Cart, takes_more: bool) -> Result<Price, PlanError> {
        let uses = Vec::from_iter(record.all_uses()?.iter().filter(|used| !used.restored));
        let (mut templates, mut budgets) = (Vec::new(), Vec::new());
        for used in &uses {
            let template = self.snapshot.template(used.template_id)?;
            budgets.push(template.budget_left().map_or(i64::MAX, |left| left + used.amount - used.reversed));
            templates.push(crate::offers::template::Template { budget: None, ..template.clone() });
        }
        let mut candidates = Vec::new();
        for ((used, template), budget) in uses.iter().zip(&templates).zip(&budgets) {
            let coupon = used.has_coupon.then(|| self.snapshot.coupon(used.coupon_id)).transpose()?;
            let coupon = coupon.filter(|coupon| coupon.source != CouponSource::Automatic);
            let offer = Offer {
                most: self.most_for(record, used)?.min(if takes_more { i64::MAX } else { *budget }),
                ..Offer::new(
                    template,
                    self.snapshot.skus_of(template)?,
                    coupon.map_or(template.terms.ends_at, |it| it.expires_at),
                )
            };
            let origin = if coupon.is_some() { Origin::Named } else { Origin::NamedAutomatic };
            candidates.push(Candidate {
                coupon_id: coupon.map(|coupon| coupon.id),
                code: None,
                origin,
                offer: Ok(offer),
            });
        }
        let mut price = pricing::price(cart, &candidates, record.taken_at());
        for applied in &mut price.applied {
            let place = uses.iter().position(|used| used.template_id == applied.template_id);
            if place.is_some_and(|place| applied.amount > budgets[place]) {
                return Err(Refusal::BudgetExhausted.into());
            }
            let before = record.redemption.price.applied.iter().find(|it| it.template_id == applied.template_id);
            applied.code = before.and_then(|before| before.code.clone());
        }
        if price.allocation_count() > MAX_ALLOCATIONS {
            return Err(Refusal::OrderTooLarge.into());
        }
        price.assign_coupons(uses.iter().map(|used| (used.template_id, used.coupon_id)));
        price.unusable.clear();
        Ok(price)
    }

    fn most_for(&self, record: &RedemptionRecord, used: &CouponUse) -> Result<i64, PlanError> {
        let (template, order, now) = (self.snapshot.template(used.template_id)?, &record.redemption, self.context.now);
        let coupon = used.has_coupon.then(|| self.snapshot.coupon(used.coupon_id)).transpose()?;
        let is_running = template.status_at(now) == TemplateStatus::Active
            && template.terms.admit_time(now).is_ok()
            && coupon.is_none_or(|it| {
                it.source == CouponSource::Automatic || (now < it.expires_at && it.after_hold.is_none())
            });
        let most = if is_running { i64::MAX } else { used.first_amount.unwrap_or(used.amount) };
        if template.terms.per_customer_budget.is_none() {
            return Ok(most);
        }
        let customer_id = Some(order.customer_id.as_str()).filter(|id| *id != VISITOR);
        let claimant = Claimant { customer_id, identities: &record.named.identities, own_order: Some(order.id) };
        let left = self.snapshot.locked_takings(template, claimant)?.budget_left(template, claimant, record.taken_at());
        Ok(most.min(left.max(used.amount - used.reversed)))
    }
}
