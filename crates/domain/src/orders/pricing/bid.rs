//! What one offer would take off some of the units, as things stand.

use super::benefit::{Benefit, off_each, share_out};
use super::candidate::Origin;
use super::contender::Contender;
use super::products::Products;
use super::sets::{self, Eligible, Formed};
use super::units::{Holder, Part, Run, Units};
use crate::Refusal;
use crate::id::TemplateId;
use crate::input::MAX_SAFE_INTEGER;
use crate::offers::discount::SimpleDiscount;
use crate::offers::terms::LineKind;

/// Why an offer does not apply.
#[derive(Clone, Copy)]
pub(super) struct Obstacle {
    pub reason: Refusal,
    /// What is missing, and how much is needed in all.
    pub shortfall: Option<(i64, i64)>,
    pub beaten_by: Option<TemplateId>,
}

impl From<Refusal> for Obstacle {
    fn from(reason: Refusal) -> Self {
        Self { reason, shortfall: None, beaten_by: None }
    }
}

impl Obstacle {
    fn short(reason: Refusal, missing: i64, needed: i64) -> Self {
        Self { shortfall: Some((missing, needed)), ..reason.into() }
    }

    pub fn beaten_by(winner: Option<TemplateId>) -> Self {
        Self { beaten_by: winner, ..Refusal::NotStackable.into() }
    }
}

pub(super) struct Bid<'a> {
    pub benefit: Benefit<'a>,
    /// Every unit that it uses, paid or not.
    pub parts: Vec<Part>,
    pub amount: i64,
    /// With the most that `on_shipping` can take off. An earlier discount on shipping can only make that less.
    pub worth: i64,
    pub on_shipping: Option<SimpleDiscount>,
    pub next_tier_shortfall: Option<i64>,
}

impl Bid<'_> {
    pub fn worth_on_shipping(&self) -> i64 {
        self.worth - self.amount
    }
}

impl<'a> Contender<'a> {
    /// Why a bid that it could make must not apply.
    pub fn objection_to(&self, bid: &Bid) -> Option<Refusal> {
        let template = self.offer.template;
        if template.budget.is_some_and(|budget| bid.worth > budget - template.budget_used) {
            return Some(Refusal::BudgetExhausted);
        }
        // A quote does not pick from the wallet an amount off goods that it could not use up.
        let is_picked = self.candidate.origin == Origin::Wallet && self.terms().applies_to == LineKind::Goods;
        let is_left_over =
            matches!(bid.benefit, Benefit::Together(SimpleDiscount::AmountOff { amount }) if bid.amount < amount.get());
        (is_picked && is_left_over).then_some(Refusal::WouldLoseValue)
    }

    /// Its bid on all the units that its group has not taken.
    pub fn bid_alone(&self, products: &Products, units: &Units) -> Result<Bid<'a>, Obstacle> {
        self.bid(products, units, |holder| holder != Holder::Taken)
    }

    /// Thresholds count all of its lines, whoever holds them. Checks the refusals in the order that the API documents.
    pub fn bid(
        &self,
        products: &Products,
        units: &Units,
        may_use: impl Fn(Holder) -> bool,
    ) -> Result<Bid<'a>, Obstacle> {
        let terms = self.terms();
        if self.own.is_empty() {
            return Err(Refusal::NoEligibleLines.into());
        }
        let is_usable = |run: &Run| run.is_open() && may_use(run.holder);
        let form = |benefit, most_sets| self.form(benefit, most_sets, units, is_usable);
        let spend = if terms.has_spend_threshold() { self.spend(products, units) } else { 0 };
        let spend_without_gifts = |benefit, most_sets| {
            spend - form(benefit, most_sets).map_or(0, |formed| self.value_of_free(&formed, products, units))
        };
        let (mut reached, mut next) = (None, None);
        for (from, discount) in terms.discount.steps() {
            let (needed, benefit) = (from.max(terms.min_spend), Benefit::of(discount, terms.sets.as_deref()));
            let gifts = terms
                .sets
                .as_deref()
                .filter(|_| spend > 0 && terms.applies_to == LineKind::Goods && discount.can_make_free());
            let counted = gifts.map_or(spend, |_| spend_without_gifts(benefit, i64::MAX));
            // Fewer sets may leave enough that is paid for, so one more unit in the cart never loses the offer.
            let (benefit, most_sets, counted) =
                match gifts.filter(|_| counted < needed).map(|sets| Benefit::InSets(discount, sets)) {
                    Some(in_sets) => {
                        let most_sets = most_for_which(|count| spend_without_gifts(in_sets, count) >= needed);
                        (in_sets, most_sets, spend_without_gifts(in_sets, most_sets))
                    }
                    None => (benefit, i64::MAX, counted),
                };
            if counted >= needed {
                (reached, next) = (Some((benefit, most_sets, counted)), None);
            } else {
                next = next.or(Some((needed - counted, needed)));
            }
        }
        let Some((benefit, most_sets, spend)) = reached else {
            return Err(Obstacle { shortfall: next, ..Refusal::BelowMinSpend.into() });
        };
        self.check_quantity(products)?;

        let Formed { parts, .. } = form(benefit, most_sets).map_err(|obstacle| self.explain(obstacle, units))?;
        let amount: i64 = parts.iter().map(|part| part.discount).sum();
        if amount == 0 {
            return Err(self.explain(Refusal::NoEligibleLines.into(), units));
        }
        let on_shipping = terms.shipping_discount.as_ref().and_then(|discount| discount.at_spend(spend));
        let shipping_cost = |shipping| units.of_products(shipping).map(|(_, run)| run.cost).sum();
        let most_on_shipping = on_shipping.zip(self.shipping.as_ref()).map_or(0, |(it, on)| it.off(shipping_cost(on)));
        let next_tier_shortfall = next.map(|(missing, _)| missing);
        Ok(Bid { benefit, parts, amount, worth: amount + most_on_shipping, on_shipping, next_tier_shortfall })
    }

    fn spend(&self, products: &Products, units: &Units) -> i64 {
        let counted = self.counted.as_ref().unwrap_or(&self.own);
        if self.terms().min_spend_after_discounts {
            units.of_products(counted).map(|(_, run)| run.cost).sum()
        } else {
            counted.iter().map(|product| &products.all[product]).map(|it| it.line.unit_price.get() * it.quantity).sum()
        }
    }

    /// What the units that it makes free add to [`Self::spend`].
    fn value_of_free(&self, formed: &Formed, products: &Products, units: &Units) -> i64 {
        let price = |part: &Part| products.all[units.get(part.run).product].line.unit_price.get() * part.units;
        let free = formed.parts[..formed.get_parts].iter().filter(|part| part.discount == part.cost);
        free.map(|part| if self.terms().min_spend_after_discounts { part.cost } else { price(part) }).sum()
    }

    fn check_quantity(&self, products: &Products) -> Result<(), Obstacle> {
        let Some(least) = self.terms().min_quantity.map(|least| least.get()) else { return Ok(()) };
        let counted =
            self.counted.as_ref().filter(|_| self.terms().applies_to == LineKind::Shipping).unwrap_or(&self.own);
        match counted.iter().fold(0, |sum: i64, product| sum.saturating_add(products.all[product].quantity)) {
            units if units < least => Err(Obstacle::short(Refusal::BelowMinQuantity, least - units, least)),
            _ => Ok(()),
        }
    }

    fn form(
        &self,
        benefit: Benefit,
        most_sets: i64,
        units: &Units,
        is_usable: impl Fn(&Run) -> bool,
    ) -> Result<Formed, Obstacle> {
        let usable = |products| units.of_products(products).filter(|(_, run)| is_usable(run));
        let whole = |(place, run): (usize, &Run)| run.whole(place);
        let parts = match benefit {
            Benefit::EachUnit(discount @ SimpleDiscount::PercentOff { .. }) | Benefit::Together(discount) => {
                let mut parts = Vec::with_capacity(self.own.len());
                parts.extend(usable(&self.own).map(whole));
                share_out(discount, &mut parts);
                parts
            }
            Benefit::EachUnit(discount) => {
                let discounted = |part: Part| Part { discount: off_each(discount, part.units, part.cost), ..part };
                usable(&self.own).map(whole).map(discounted).filter(|part| part.discount > 0).collect()
            }
            Benefit::InSets(discount, sets) => {
                let eligible = |(place, run): (usize, &Run)| {
                    let can_get = self.own.contains(run.product);
                    let can_buy = self.to_buy.as_deref().is_none_or(|(to_buy, _)| to_buy.contains(run.product));
                    Eligible { whole: run.whole(place), can_get, can_buy }
                };
                let too_few =
                    |missing| Obstacle::short(Refusal::BelowMinQuantity, missing, sets.buy.get() + sets.get.get());
                return sets::form(sets, discount, most_sets, usable(self.reach()).map(eligible).collect())
                    .map_err(too_few);
            }
        };
        Ok(Formed { get_parts: parts.len(), parts })
    }

    /// For an offer that has found too little to take. A coupon is never spent for nothing, so free lines are as good as none.
    fn explain(&self, obstacle: Obstacle, units: &Units) -> Obstacle {
        if units.of_products(self.reach()).any(|(_, run)| run.cost > 0 && !run.is_open()) {
            Refusal::TooManyDiscounts.into()
        } else if units.of_products(&self.own).all(|(_, run)| run.cost == 0) {
            Refusal::NoEligibleLines.into()
        } else {
            obstacle
        }
    }
}

/// The largest count from 1 up to which something holds, or 1 if it never does.
fn most_for_which(holds: impl Fn(i64) -> bool) -> i64 {
    let (mut most, mut step) = (1, 1);
    while step <= MAX_SAFE_INTEGER && holds(most + step) {
        (most, step) = (most + step, step * 2);
    }
    while step > 1 {
        step /= 2;
        most += if holds(most + step) { step } else { 0 };
    }
    most
}
