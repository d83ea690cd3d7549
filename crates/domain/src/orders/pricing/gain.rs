//! What one template would take off a cart, as things stand.

use super::lines::{LineSet, Lines, Shares};
use super::sets::FormedSets;
use super::{Candidate, Issuer, Offer};
use crate::Refusal;
use crate::offers::discount::SimpleDiscount;
use crate::offers::template::Template;
use crate::offers::terms::{LineKind, SpendOn};

/// A reason, and the shortfall that goes with `BelowMinSpend` or `BelowMinQuantity`.
pub(super) type Obstacle = (Refusal, Option<i64>);

/// A candidate that would give something on what earlier issuers have left.
pub(super) struct Contender<'a> {
    /// Its place among the candidates.
    pub index: usize,
    pub candidate: &'a Candidate<'a>,
    pub offer: Offer<'a>,
    /// What it would give if it were applied first.
    pub worth: i64,
    coverage: Coverage,
}

struct Coverage {
    own: LineSet,
    /// Where a set's `buy` units come from, if not from `own`.
    to_buy: Option<LineSet>,
}

pub(super) struct Gain {
    amount: i64,
    pub next_tier_shortfall: Option<i64>,
    pub on_shipping: Option<SimpleDiscount>,
    /// What `on_shipping` takes off shipping as it stands. An earlier discount on shipping can only make it less.
    most_on_shipping: i64,
    sets: Option<FormedSets>,
}

impl<'a> Contender<'a> {
    pub fn new(
        index: usize,
        candidate: &'a Candidate<'a>,
        offer: Offer<'a>,
        lines: &mut Lines,
    ) -> Result<Self, Obstacle> {
        let coverage = Coverage::of(offer, lines);
        let worth = Gain::of(offer.template, &coverage, lines)?.worth();
        Ok(Self { index, candidate, offer, worth, coverage })
    }

    /// Judges it again on what is left now, and shares its discount out.
    pub fn shares(&self, lines: &mut Lines) -> Result<(Gain, Shares), Obstacle> {
        let gain = Gain::of(self.offer.template, &self.coverage, lines)?;
        let shares = match &gain.sets {
            Some(sets) => sets.split(gain.amount),
            None => lines.split(gain.amount, &self.coverage.own),
        };
        Ok((gain, shares))
    }
}

impl Coverage {
    fn of(offer: Offer, lines: &mut Lines) -> Self {
        let terms = &offer.template.terms;
        let mut own = lines.of(Issuer::of(offer.template), terms.applies_to);
        let to_buy = terms.sets.as_ref().and_then(|sets| sets.buy_tags.as_ref()).map(|wanted| {
            let mut to_buy = own.clone();
            lines.keep_matching(&mut to_buy, wanted);
            to_buy
        });
        terms.line_tags.iter().for_each(|wanted| lines.keep_matching(&mut own, wanted));
        offer.skus.iter().for_each(|skus| lines.keep_listed(&mut own, skus));
        Self { own, to_buy }
    }
}

impl Gain {
    pub fn worth(&self) -> i64 {
        self.amount + self.most_on_shipping
    }

    /// Checks the refusals in the order that the API documents.
    fn of(template: &Template, coverage: &Coverage, lines: &mut Lines) -> Result<Self, Obstacle> {
        const NOTHING_TO_GAIN: Obstacle = (Refusal::NoEligibleLines, None);
        let (terms, issuer) = (&template.terms, Issuer::of(template));
        if coverage.own.is_clear() {
            return Err(NOTHING_TO_GAIN);
        }
        let own = lines.totals(&coverage.own);
        // A discount on shipping is earned by goods.
        let is_shipping = terms.applies_to == LineKind::Shipping;
        let counts_all_goods = is_shipping || terms.min_spend_on == SpendOn::Cart;
        let counted = if counts_all_goods { lines.totals(&lines.of(issuer, LineKind::Goods)) } else { own };
        let spend = if terms.min_spend_after_discounts { counted.left } else { counted.before_discounts };
        let next_tier_shortfall = terms.discount.next_tier_above(spend).map(|next| next - spend);
        let discount = match terms.discount.at_spend(spend) {
            Some(_) if spend < terms.min_spend => return Err((Refusal::BelowMinSpend, Some(terms.min_spend - spend))),
            Some(discount) => discount,
            None => return Err((Refusal::BelowMinSpend, next_tier_shortfall)),
        };
        let units = if is_shipping { counted.units } else { own.units };
        let too_few = |missing: i128| (Refusal::BelowMinQuantity, missing.try_into().ok());
        if let Some(least) = terms.min_quantity.map(|least| i128::from(least.get())).filter(|least| units < *least) {
            return Err(too_few(least - units));
        }
        // A coupon is never spent for nothing, so lines that are free already are as good as none.
        if own.left == 0 {
            return Err(NOTHING_TO_GAIN);
        }

        let to_buy = coverage.to_buy.as_ref().unwrap_or(&coverage.own);
        let sets = terms.sets.as_ref().map(|sets| FormedSets::form(sets, discount, (&coverage.own, to_buy), lines));
        let sets = sets.transpose().map_err(too_few)?;
        let amount = sets.as_ref().map_or_else(|| discount.off(own.left), |sets| sets.amount_off(discount));
        let on_shipping = terms.shipping_discount.as_ref().and_then(|discount| discount.at_spend(spend));
        let most_on_shipping =
            on_shipping.map_or(0, |it| it.off(lines.totals(&lines.of(issuer, LineKind::Shipping)).left));
        let gain = Self { amount, next_tier_shortfall, on_shipping, most_on_shipping, sets };
        if amount == 0 {
            Err(NOTHING_TO_GAIN)
        } else if template.budget.is_some_and(|budget| gain.worth() > budget - template.budget_used) {
            Err((Refusal::BudgetExhausted, None))
        } else {
            Ok(gain)
        }
    }
}
