//! Which units one benefit would use, and what it would take off each.

use super::benefit::{Benefit, share_out};
use super::bundles;
use super::contender::Contender;
use super::obstacle::Obstacle;
use super::products::Products;
use super::seating::Fit;
use super::sets::{self, Eligible, Formed};
use super::units::{Holder, Part, Units};
use crate::Refusal;
use crate::input::MAX_SAFE_INTEGER;
use crate::offers::discount::SimpleDiscount;
use crate::offers::sets::Sets;

/// The runs that a bid may use.
pub(super) struct Usable<'u, MayUse> {
    pub contender: &'u Contender<'u>,
    pub products: &'u Products<'u>,
    pub units: &'u Units,
    pub may_use: MayUse,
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

impl Contender<'_> {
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
}
