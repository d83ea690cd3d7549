//! What a customer pays for an amended order: the price of its goods, less what is not asked back on those that they keep.

use foldhash::HashMap;

use crate::money::DiscountStep;
use crate::offers::terms::LineKind;
use crate::orders::cart::{Cart, CartLine};
use crate::orders::price::Price;
use crate::orders::refund::{Allowance, KeptLine};

/// Some units that the customer has had since before the amendment.
#[derive(Clone, Copy, Default)]
struct Share {
    units: i64,
    /// Before any discount.
    value: i64,
    paid: i64,
    goodwill: i64,
    forgone: i64,
}

impl Share {
    /// Moves so many units to another, with their part of the money.
    fn give(&mut self, units: i64, to: &mut Self, step: DiscountStep) {
        let all = self.units;
        let figures = [
            (&mut self.value, &mut to.value),
            (&mut self.paid, &mut to.paid),
            (&mut self.goodwill, &mut to.goodwill),
            (&mut self.forgone, &mut to.forgone),
        ];
        for (from, to) in figures {
            let part = step.share_of(*from, units, all);
            (*from, *to) = (*from - part, *to + part);
        }
        (self.units, to.units) = (all - units, to.units + units);
    }
}

/// For each line of a new cart, the units of it that the customer has already.
pub struct Carried<'c> {
    cart: &'c Cart,
    shares: Vec<Share>,
    paid_in_all: i64,
}

/// A line with no SKU is known by its id.
fn product_of(line: &CartLine) -> (Option<&str>, LineKind, Result<&str, &str>) {
    (line.shop(), line.kind, line.sku.as_ref().map(|sku| sku.as_str()).ok_or(line.id.as_str()))
}

impl<'c> Carried<'c> {
    /// `costs` are what the kept lines would cost if they were priced by themselves.
    pub fn into(cart: &'c Cart, kept: &[KeptLine], costs: &[i64]) -> Self {
        let unpaid = Vec::from_iter(kept.iter().zip(costs).map(|(line, cost)| cost - line.paid - line.goodwill));
        let forgone = in_proportion(unpaid.iter().sum(), &unpaid, cart.step());
        let whole = |(&KeptLine { line, units, paid, goodwill, .. }, forgone)| Share {
            units,
            value: line.unit_price.get() * units,
            paid,
            goodwill,
            forgone,
        };
        let mut left = Vec::from_iter(kept.iter().zip(forgone).map(whole));
        let mut places = HashMap::<_, Vec<usize>>::default();
        kept.iter().enumerate().for_each(|(place, it)| places.entry(product_of(it.line)).or_default().push(place));

        let mut shares = vec![Share::default(); cart.lines.len()];
        for needs_same_id in [true, false] {
            for (line, share) in cart.lines.iter().zip(&mut shares) {
                let alike = places.get(&product_of(line)).into_iter().flatten();
                for &place in alike.filter(|place| !needs_same_id || kept[**place].line.id == line.id) {
                    let units = left[place].units.min(line.quantity.get() - share.units);
                    left[place].give(units, share, cart.step());
                }
            }
        }
        Self { cart, shares, paid_in_all: kept.iter().map(|line| line.paid).sum() }
    }

    /// Whether the customer gets anything that they did not have, or the same at a higher price.
    pub fn takes_more(&self) -> bool {
        self.cart
            .lines
            .iter()
            .zip(&self.shares)
            .any(|(line, had)| had.units < line.quantity.get() || had.value < line.total())
    }

    /// For each line of the new cart at this price.
    pub fn allowances(&self, price: &Price) -> Vec<Allowance> {
        let (mut goodwill, mut unpaid) = (Vec::new(), Vec::new());
        for ((line, priced), had) in self.cart.lines.iter().zip(&price.lines).zip(&self.shares) {
            let cost = self.cart.step().share_of(line.total() - priced.discount, had.units, line.quantity.get());
            goodwill.push(had.goodwill.min(cost));
            unpaid.push(cost - had.goodwill.min(cost) - had.paid);
        }
        // A discount that new goods earn again is not forgone any more, or returning and buying again would give it twice.
        let mut forgone = self.shares.iter().map(|had| had.forgone).sum::<i64>().min(unpaid.iter().sum());
        if !self.takes_more() {
            forgone = forgone.max(price.total - goodwill.iter().sum::<i64>() - self.paid_in_all);
        }
        let lines = goodwill.into_iter().zip(in_proportion(forgone, &unpaid, self.cart.step()));
        lines.map(|(goodwill, forgone)| Allowance { goodwill, forgone }).collect()
    }
}

/// What is below 0 counts as 0.
fn in_proportion(amount: i64, weights: &[i64], step: DiscountStep) -> Vec<i64> {
    step.split(amount.max(0), &Vec::from_iter(weights.iter().map(|weight| 0.max(*weight))))
}
