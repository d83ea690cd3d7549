//! Sharing each discount out over the cart's lines, for the ledger and for refunds. Pricing is over by then, so nothing here
//! changes a total.

use smallvec::SmallVec;
use std::ops::Range;

use super::benefit::Benefit;
use super::product_set::ProductSet;
use super::products::Products;
use super::units::{Part, Run, Units};
use crate::offers::discount::SimpleDiscount;
use crate::orders::cart::{Cart, CartLine};
use crate::orders::split::split;

/// Amounts by the places of lines, in their order.
pub(super) type Shares = SmallVec<[(usize, i64); 2]>;

/// A discount that has been taken off the units.
pub(super) struct Award<'a> {
    pub benefit: Benefit<'a>,
    pub parts: Vec<Part>,
    /// Where to find each part's run, as it was before this discount.
    pub runs: Range<usize>,
}

struct Lines<'l> {
    cart: &'l Cart,
    products: &'l Products<'l>,
    left: Vec<i64>,
}

/// Gives each award's shares. `units` are as all of them have left them.
pub(super) fn allocate(
    cart: &Cart,
    products: &Products,
    units: &Units,
    awards: &[Award],
    before: &[Run],
) -> Vec<Shares> {
    let runs_of = |award: &Award| before[award.runs.clone()].iter();
    let at_floor = |line: &CartLine| line.floor() * line.quantity.get();
    let mut lines =
        Lines { cart, products, left: cart.lines.iter().map(|line| line.total() - at_floor(line)).collect() };
    let mut discounted_later = ProductSet::none_of(products.all.len());
    let is_the_last = |award: &Award| {
        let is_the_last = runs_of(award).all(|run| !discounted_later.contains(run.product));
        discounted_later.add(runs_of(award).map(|run| run.product));
        is_the_last
    };
    let are_last: Vec<bool> = awards.iter().rev().map(is_the_last).collect();

    let as_taken = |(award, is_last): (&Award, &bool)| {
        let is_pooled =
            matches!(award.benefit, Benefit::Together(_) | Benefit::EachUnit(SimpleDiscount::PercentOff { .. }));
        let shares = if is_pooled && *is_last && award.parts.iter().all(|part| part.floor == 0) {
            // No later discount depends on where its odd minor units fall, so they go by the cart's own order.
            let costs = lines.over_lines(runs_of(award).map(|run| (run, run.cost)));
            in_proportion(award.parts.iter().map(|part| part.discount).sum(), costs)
        } else {
            lines.over_lines(runs_of(award).zip(&award.parts).map(|(run, part)| (run, part.discount)))
        };
        lines.take(&shares);
        shares
    };
    let mut all: Vec<Shares> = awards.iter().zip(are_last.iter().rev()).map(as_taken).collect();

    // Floors have been judged. Spreading a set's discount changes no unit's price, only what its refund would be.
    lines.left.iter_mut().zip(cart.lines.iter()).for_each(|(left, line)| *left += at_floor(line));
    for (award, shares) in awards.iter().zip(&mut all) {
        if matches!(award.benefit, Benefit::InSets(_, sets) if sets.paid() > 0) {
            lines.spread_over_whole_sets(&before[award.runs.clone()], shares, units);
        }
        shares.retain(|(_, share)| *share > 0);
    }
    all
}

impl Lines<'_> {
    /// In proportion to what each unit would cost without this discount, so that returning the paid ones leaves no free one.
    fn spread_over_whole_sets(&mut self, runs: &[Run], shares: &mut Shares, units: &Units) {
        if let [(only, _)] = shares[..]
            && runs.iter().all(|run| self.products.lines_of(run.product) == [only])
        {
            return;
        }
        let cost_now = |run| (run, units.within(run).map(|(_, now)| now.cost).sum());
        let costs_without =
            merged(self.over_lines(runs.iter().map(cost_now)).into_iter().chain(shares.clone()).collect());
        shares.iter().for_each(|(line, share)| self.left[*line] += share);
        *shares = in_proportion(shares.iter().map(|(_, share)| share).sum(), costs_without);
        self.take(shares);
    }

    /// Puts each run's amount on the lines that have its units. No line gets more than is left of it.
    fn over_lines<'r>(&mut self, amounts: impl Iterator<Item = (&'r Run, i64)>) -> Shares {
        let mut shares = Shares::new();
        for (run, amount) in amounts {
            let (lines, mut rest) = (self.products.lines_of(run.product), amount);
            let mut put = |line: usize, wanted: i64| {
                let share = wanted.min(rest).min(self.left[line]);
                (self.left[line], rest) = (self.left[line] - share, rest - share);
                if share > 0 {
                    shares.push((line, share));
                }
            };
            if lines.len() > 1 {
                let mut first_unit = 0;
                let units_in_run = |line: &usize| {
                    let (start, end) = (first_unit, first_unit + self.cart.lines[*line].quantity.get());
                    first_unit = end;
                    (end.min(run.first_unit + run.units) - start.max(run.first_unit)).max(0)
                };
                let by_units = split(amount, &Vec::from_iter(lines.iter().map(units_in_run)));
                lines.iter().zip(by_units).for_each(|(line, share)| put(*line, share));
            }
            // Earlier rounding may have left one of its lines a little short.
            lines.iter().for_each(|line| put(*line, amount));
        }
        shares.iter().for_each(|(line, share)| self.left[*line] += share);
        merged(shares)
    }

    fn take(&mut self, shares: &Shares) {
        shares.iter().for_each(|(line, share)| self.left[*line] -= share);
    }
}

fn merged(mut shares: Shares) -> Shares {
    shares.sort_unstable();
    shares.dedup_by(|later, earlier| {
        earlier.1 += if later.0 == earlier.0 { later.1 } else { 0 };
        later.0 == earlier.0
    });
    shares
}

fn in_proportion(amount: i64, mut weights: Shares) -> Shares {
    if let [(_, only)] = &mut weights[..] {
        *only = amount;
    } else {
        let shares = split(amount, &SmallVec::<[i64; 32]>::from_iter(weights.iter().map(|(_, weight)| *weight)));
        weights.iter_mut().zip(shares).for_each(|((_, weight), share)| *weight = share);
    }
    weights
}
