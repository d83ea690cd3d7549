//! A cart with a `discount_step` is priced as if the step were its currency's minor unit, so the rules need not know of steps. An
//! offer's amounts are rounded to the step in whichever direction gives less, so that no cap, floor or budget is passed.

use super::candidate::{Candidate, Offer};
use crate::Refusal;
use crate::input::List;
use crate::money::DiscountStep;
use crate::offers::discount::{Discount, SimpleDiscount, Tier};
use crate::offers::skus::Skus;
use crate::offers::template::Template;
use crate::orders::cart::{Cart, CartLine};
use crate::orders::price::Price;

/// Gives `work` the cart and the candidates, with every amount counted in steps.
pub(super) fn with<T>(cart: &Cart, candidates: &[Candidate], work: impl FnOnce(&Cart, &[Candidate]) -> T) -> T {
    let step = cart.step();
    let convert = |offer: Offer| (template(offer.template, step), offer.skus.and_then(|skus| prices(skus, cart)));
    let converted = Vec::from_iter(candidates.iter().map(|candidate| candidate.offer.ok().map(convert)));
    let mut candidates = candidates.to_vec();
    for (candidate, converted) in candidates.iter_mut().zip(&converted) {
        if let (Ok(offer), Some((template, prices))) = (&mut candidate.offer, converted) {
            *offer = Offer { template, skus: prices.as_ref().or(offer.skus), most: offer.most / step.get(), ..*offer };
        }
    }
    let line = |line: &CartLine| CartLine {
        unit_price: line.unit_price.in_steps(step),
        floor_price: line.floor_price.map(|floor| floor.in_steps(step)),
        ..line.clone()
    };
    let (currency, tags) = (cart.currency.clone(), cart.tags.clone());
    work(&Cart { currency, lines: List(cart.lines.iter().map(line).collect()), tags, discount_step: None }, &candidates)
}

fn template(template: &Template, step: DiscountStep) -> Template {
    let budget = template.budget_left().map(|left| left / step.get());
    let mut template = Template { budget, budget_used: 0, ..template.clone() };
    let terms = &mut template.terms;
    terms.min_spend = step.steps_to_reach(terms.min_spend);
    for it in std::iter::once(&mut terms.discount).chain(terms.shipping_discount.as_deref_mut()) {
        *it = discount(it, step);
    }
    template
}

fn discount(discount: &Discount, step: DiscountStep) -> Discount {
    let tier = |tier: &Tier| Tier { min_spend: tier.min_spend.in_steps(step), discount: simple(tier.discount, step) };
    match discount {
        Discount::Tiered { tiers } => Discount::Tiered { tiers: tiers.iter().map(tier).collect() },
        _ => discount.at_spend(0).map_or(Discount::PriceList, |only| simple(only, step).into()),
    }
}

fn simple(discount: SimpleDiscount, step: DiscountStep) -> SimpleDiscount {
    use SimpleDiscount::{AmountOff, FixedPrice, PercentOff};
    match discount {
        AmountOff { amount } => AmountOff { amount: amount.in_steps(step) },
        PercentOff { basis_points, max_amount } => {
            PercentOff { basis_points, max_amount: max_amount.map(|cap| cap.in_steps(step)) }
        }
        FixedPrice { amount } => FixedPrice { amount: amount.in_steps(step) },
    }
}

/// Only those of the cart's SKUs, since a list may have thousands. `None` unless it is a price list.
fn prices(skus: &Skus, cart: &Cart) -> Option<Skus> {
    let price = |sku: &str| Some((sku.into(), skus.price_of(sku)?.in_steps(cart.step())));
    matches!(skus, Skus::Priced(_)).then(|| Skus::Priced(cart.skus().filter_map(price).collect()))
}

impl Price {
    /// From steps back to minor units.
    pub(super) fn times(mut self, step: DiscountStep) -> Self {
        let of_lines = self
            .lines
            .iter_mut()
            .flat_map(|line| line.allocations.iter_mut().map(|share| &mut share.amount).chain([&mut line.discount]));
        let of_applied =
            self.applied.iter_mut().flat_map(|it| it.next_tier_shortfall.iter_mut().chain([&mut it.amount]));
        let below_spend = self.unusable.iter_mut().filter(|it| it.reason == Refusal::BelowMinSpend);
        let totals = [&mut self.subtotal, &mut self.discount, &mut self.total];
        let amounts = of_lines.chain(of_applied).chain(below_spend.flat_map(|it| &mut it.shortfall)).chain(totals);
        amounts.for_each(|amount| *amount *= step.get());
        self
    }
}
