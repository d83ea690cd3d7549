//! What one offer would take off some of the units, as things stand.

use super::benefit::{Benefit, share_out, trim_to};
use super::bundles;
use super::candidate::Origin;
use super::contender::Contender;
use super::obstacle::Obstacle;
use super::products::Products;
use super::seating::Fit;
use super::sets::{self, Eligible, Formed};
use super::thresholds::Step;
use super::units::{Holder, Part, Run, Units};
use crate::Refusal;
use crate::input::MAX_SAFE_INTEGER;
use crate::offers::discount::SimpleDiscount;
use crate::offers::sets::Sets;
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

/// The runs that a bid may use.
pub(super) struct Usable<'u, MayUse> {
    contender: &'u Contender<'u>,
    pub products: &'u Products<'u>,
    pub units: &'u Units,
    may_use: MayUse,
}

impl<MayUse: Fn(Holder) -> bool> Usable<'_, MayUse> {
    /// `convert` is given all of a run, and its product. Plain loops are much quicker here than a chain of iterators.
    fn collect<T>(&self, convert: impl Fn(Part, usize) -> Option<T>) -> Vec<T> {
        let reach = self.contender.reach();
        let mut all = Vec::with_capacity(reach.len());
        for product in reach.iter() {
            for (place, run) in self.units.of_product(product) {
                if (self.may_use)(run.holder)
                    && let Some(whole) = self.contender.part_of(self.products, place, run)
                    && let Some(converted) = convert(whole, product)
                {
                    all.push(converted);
                }
            }
        }
        all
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

    pub fn form(
        &self,
        benefit: Benefit,
        most_sets: i64,
        usable: &Usable<impl Fn(Holder) -> bool>,
    ) -> Result<Formed, Obstacle> {
        let parts = match (benefit, self.terms().sets.as_deref()) {
            (Benefit::InSets(discount, sets), _) if sets.parts.is_some() => {
                let fit =
                    |product| self.parts.iter().rev().fold(0, |fit, part| fit << 1 | Fit::from(part.contains(product)));
                let runs = usable.collect(|whole, product| Some((whole, fit(product))));
                bundles::form(sets, discount, most_sets, runs)
                    .map_err(|lacking| self.too_few(&lacking, discount, sets))?
            }
            (Benefit::InSets(discount, sets), _) => {
                let eligible = |whole, product| {
                    let can_buy = self.to_buy.as_deref().is_none_or(|(to_buy, _)| to_buy.contains(product));
                    Some(Eligible { whole, can_get: self.own.contains(product), can_buy })
                };
                let formed = sets::form(sets, discount, most_sets, usable.collect(eligible));
                return formed.map_err(|lacking| self.too_few(&lacking, discount, sets));
            }
            (Benefit::EachUnit(discount), Some(sets)) if self.own.is_empty() => {
                return Err(self.too_few(&[1, 0], discount, sets));
            }
            (Benefit::EachUnit(discount @ SimpleDiscount::PercentOff { .. }) | Benefit::Together(discount), _) => {
                let mut parts = usable.collect(|whole, _| Some(whole));
                share_out(discount, &mut parts);
                parts
            }
            (Benefit::EachUnit(_) | Benefit::Listed(_), _) => usable.collect(|whole, product| {
                let discount = benefit.off(usable.products.all[product].line, &whole);
                (discount > 0).then_some(Part { discount, ..whole })
            }),
        };
        Ok(Formed { get_parts: parts.len(), parts })
    }

    fn too_few(&self, lacking: &[i64], discount: SimpleDiscount, sets: &Sets) -> Obstacle {
        let has_paid = sets.parts.is_some() || lacking.last() == Some(&0);
        let is_due = self.terms().gives_free(discount) && sets.discounts_units_apart() && has_paid;
        let reason = if is_due { Refusal::GiftDue } else { Refusal::BelowMinQuantity };
        // Where any of its units would do, the shortfall says it all.
        let lacking_by_part = (is_due || sets.parts.is_some() || sets.buy_tags.is_some()).then(|| lacking.into());
        Obstacle {
            lacking: lacking_by_part,
            ..Obstacle::short(reason, lacking.iter().sum::<i64>().min(MAX_SAFE_INTEGER), sets.least_size())
        }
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
