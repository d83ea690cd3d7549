//! What one offer would take off some of the units, as things stand.

use super::benefit::{Benefit, trim_to};
use super::candidate::Origin;
use super::contender::Contender;
use super::forming::Usable;
use super::obstacle::Obstacle;
use super::products::Products;
use super::sets::Formed;
use super::thresholds::Step;
use super::units::{Holder, Part, Run, Units};
use crate::Refusal;
use crate::offers::discount::SimpleDiscount;
use crate::offers::terms::LineKind;

pub(super) struct Bid<'a> {
    pub benefit: Benefit<'a>,
    /// Every unit that it uses, paid or not.
    pub parts: Vec<Part>,
    pub amount: i64,
    /// With the most that `on_shipping` can take off. An earlier discount on shipping can only make that less.
    pub worth: i64,
    /// What counted towards its tiers.
    pub spend: i64,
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
        let is_left_over = matches!(bid.benefit, Benefit::Together(SimpleDiscount::AmountOff { amount }) if bid.amount < amount.get().min(self.offer.most));
        (is_picked && is_left_over).then_some(Refusal::WouldLoseValue)
    }

    /// Its bid on all the units that its group has not taken.
    pub fn bid_alone(&self, products: &Products, units: &Units) -> Result<Bid<'a>, Obstacle> {
        self.bid(products, units, |holder| holder != Holder::Taken)
    }

    /// Checks the refusals in the order that the API documents.
    pub fn bid(
        &self,
        products: &Products,
        units: &Units,
        may_use: impl Fn(Holder) -> bool,
    ) -> Result<Bid<'a>, Obstacle> {
        let usable = Usable { contender: self, products, units, may_use };
        let Step { benefit, most_sets, spend, next_tier_shortfall } =
            self.step_reached(&usable).map_err(|obstacle| self.unless_it_has_no_lines(obstacle))?;

        let explain = |obstacle| self.explain(obstacle, &usable);
        let Formed { mut parts, .. } = self.form(benefit, most_sets, &usable).map_err(explain)?;
        let amount = trim_to(self.offer.most, &mut parts);
        if amount == 0 {
            return Err(explain(Refusal::NoEligibleLines.into()));
        }
        let on_shipping = self.on_shipping(spend);
        let shipping_cost = |shipping| units.of_products(shipping).map(|(_, run)| run.cost).sum();
        let most_on_shipping =
            on_shipping.zip(self.shipping.as_deref()).map_or(0, |(it, on)| it.off(shipping_cost(on)));
        let most_on_shipping = most_on_shipping.min(self.offer.most - amount);
        Ok(Bid { benefit, parts, amount, worth: amount + most_on_shipping, spend, next_tier_shortfall })
    }

    /// Its second discount.
    pub fn on_shipping(&self, spend: i64) -> Option<SimpleDiscount> {
        self.terms().shipping_discount.as_ref()?.at_spend(spend)
    }

    /// A threshold is only worth reaching for a gift, or with something to discount.
    fn unless_it_has_no_lines(&self, obstacle: Obstacle) -> Obstacle {
        if self.own.is_empty() && !self.terms().is_gift() { Refusal::NoEligibleLines.into() } else { obstacle }
    }

    /// For an offer that has found too little to take. A coupon is never spent for nothing, so free lines are as good as none.
    fn explain(
        &self,
        obstacle: Obstacle,
        Usable { products, units, may_use, .. }: &Usable<impl Fn(Holder) -> bool>,
    ) -> Obstacle {
        let is_allowed = |(place, run): (usize, &Run)| self.part_of(products, place, run).is_some();
        let own = || units.of_products(&self.own);
        match obstacle.reason {
            _ if units.of_products(self.reach()).any(|(_, run)| run.cost > 0 && !run.is_open()) => {
                Refusal::TooManyDiscounts.into()
            }
            _ if !self.own.is_empty() && !own().any(is_allowed) => Refusal::NoEligibleLines.into(),
            Refusal::GiftDue if self.offer.template.budget_is_exhausted() => Refusal::BudgetExhausted.into(),
            Refusal::GiftDue if own().all(|(_, run)| may_use(run.holder)) => obstacle,
            Refusal::GiftDue => Obstacle { reason: Refusal::BelowMinQuantity, ..obstacle },
            _ if self.own.is_empty() => Obstacle { reason: Refusal::NoEligibleLines, ..obstacle },
            _ => obstacle,
        }
    }
}
