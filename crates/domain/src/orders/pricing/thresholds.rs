//! Whether a cart reaches an offer's minimum spend and quantity, and which of its tiers.

use super::benefit::Benefit;
use super::contender::Contender;
use super::forming::Usable;
use super::obstacle::Obstacle;
use super::products::Products;
use super::sets::Formed;
use super::units::{Holder, Part, Units};
use crate::Refusal;
use crate::input::MAX_SAFE_INTEGER;
use crate::offers::discount::SimpleDiscount;
use crate::offers::sets::Sets;
use crate::offers::terms::LineKind;

/// A tier that the cart has reached, or the one benefit of an offer without tiers.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub benefit: Benefit<'a>,
    pub most_sets: i64,
    pub spend: i64,
    pub next_tier_shortfall: Option<i64>,
}

impl<'a> Step<'a> {
    fn of(benefit: Benefit<'a>, spend: i64) -> Self {
        Self { benefit, most_sets: i64::MAX, spend, next_tier_shortfall: None }
    }
}

impl<'a> Contender<'a> {
    /// Thresholds count all of its lines, whoever holds them.
    pub fn step_reached(&self, usable: &Usable<impl Fn(Holder) -> bool>) -> Result<Step<'a>, Obstacle> {
        let step = match self.benefits().next() {
            Some((_, benefit)) if !self.terms().has_spend_threshold() => Step::of(benefit, 0),
            _ => self.highest_step(usable)?,
        };
        self.check_quantity(usable.products).map(|()| step)
    }

    /// Each with the spend from which it is given.
    fn benefits(&self) -> impl Iterator<Item = (i64, Benefit<'a>)> + use<'a> {
        let terms = self.terms();
        let steps = terms.discount.steps().map(|(from, discount)| (from, Benefit::of(discount, terms.sets.as_deref())));
        steps.chain(self.offer.skus.filter(|_| terms.is_price_list()).map(|prices| (0, Benefit::Listed(prices))))
    }

    fn highest_step(&self, usable: &Usable<impl Fn(Holder) -> bool>) -> Result<Step<'a>, Obstacle> {
        let (terms, spend) = (self.terms(), self.spend(usable.products, usable.units));
        let (mut reached, mut next) = (None, None);
        self.benefits().for_each(|(from, benefit)| {
            let (needed, whole) = (from.max(terms.min_spend), Step::of(benefit, spend));
            let step = match terms.sets.as_deref() {
                Some(sets) => self.without_gifts(whole, sets, needed, usable),
                None => whole,
            };
            if step.spend >= needed {
                (reached, next) = (Some(step), None);
            } else {
                next = next.or(Some((needed - step.spend, needed)));
            }
        });
        let step = reached.ok_or(Obstacle { shortfall: next, ..Refusal::BelowMinSpend.into() })?;
        Ok(Step { next_tier_shortfall: next.map(|(missing, _)| missing), ..step })
    }

    /// A gift does not pay for its own threshold.
    fn without_gifts(
        &self,
        step: Step<'a>,
        sets: &'a Sets,
        needed: i64,
        usable: &Usable<impl Fn(Holder) -> bool>,
    ) -> Step<'a> {
        let gives_gifts =
            |it: &SimpleDiscount| step.spend > 0 && self.terms().applies_to == LineKind::Goods && it.can_make_free();
        let Some(discount) = step.benefit.discount().filter(gives_gifts) else { return step };
        let paid_for = |benefit, most_sets| {
            let formed = self.form(benefit, most_sets, usable);
            step.spend - formed.map_or(0, |formed| self.value_of_free(benefit, &formed, usable.products, usable.units))
        };
        let spend = paid_for(step.benefit, i64::MAX);
        if spend >= needed {
            return Step { spend, ..step };
        }
        // Fewer sets may leave enough that is paid for, so one more unit in the cart never loses the offer.
        let benefit = Benefit::InSets(discount, sets);
        let most_sets = most_for_which(|count| paid_for(benefit, count) >= needed);
        Step { benefit, most_sets, spend: paid_for(benefit, most_sets), ..step }
    }

    fn spend(&self, products: &Products, units: &Units) -> i64 {
        let counted = self.counted.as_deref().unwrap_or(&self.own);
        if self.terms().min_spend_after_discounts {
            units.of_products(counted).map(|(_, run)| run.cost).sum()
        } else {
            counted.iter().map(|product| &products.all[product]).map(|it| it.line.unit_price.get() * it.quantity).sum()
        }
    }

    /// What the units that it makes free add to [`Self::spend`]. A gift that a floor or a cap trims is one of them.
    fn value_of_free(&self, benefit: Benefit, formed: &Formed, products: &Products, units: &Units) -> i64 {
        let price = |part: &Part| products.all[units.get(part.run).product].line.unit_price.get() * part.units;
        let is_gift = benefit.discount().is_some_and(SimpleDiscount::makes_free);
        let is_counted = |part: &Part| self.counted.as_ref().is_none_or(|it| it.contains(units.get(part.run).product));
        let free = formed.parts[..formed.get_parts]
            .iter()
            .filter(|part| (is_gift || part.discount == part.cost) && is_counted(part));
        free.map(|part| if self.terms().min_spend_after_discounts { part.cost } else { price(part) }).sum()
    }

    fn check_quantity(&self, products: &Products) -> Result<(), Obstacle> {
        let Some(least) = self.terms().min_quantity.map(|least| least.get()) else { return Ok(()) };
        let counts_others = self.terms().applies_to == LineKind::Shipping || self.terms().spend_tags.is_some();
        let counted = self.counted.as_deref().filter(|_| counts_others).unwrap_or(&self.own);
        match counted.iter().fold(0, |sum: i64, product| sum.saturating_add(products.all[product].quantity)) {
            units if units < least => Err(Obstacle::short(Refusal::BelowMinQuantity, least - units, least)),
            _ => Ok(()),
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
