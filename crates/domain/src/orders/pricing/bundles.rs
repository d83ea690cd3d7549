//! Bundles: how many a cart has, and of which units.

use super::seating::{Fit, Seating};
use super::set_discount::{Chosen, take_off};
use super::sets::most_for_which;
use super::units::Part;
use crate::offers::discount::SimpleDiscount;
use crate::offers::sets::{Pick, SetPart, Sets};

/// Runs with the parts that each fits, those that are preferred first.
struct Supply<'s> {
    parts: &'s [SetPart],
    runs: Vec<(Part, Fit)>,
}

/// The error is how many units each part of the first bundle lacks.
pub(super) fn form(
    sets: &Sets,
    discount: SimpleDiscount,
    at_most: i64,
    mut runs: Vec<(Part, Fit)>,
) -> Result<Vec<Part>, Box<[i64]>> {
    let takes_dearest = sets.picks(discount) != Pick::Cheapest;
    runs.sort_by(|(this, _), (that, _)| this.compare_unit_costs(that));
    if takes_dearest {
        runs.reverse();
    }
    let supply = Supply { parts: sets.parts(), runs };
    let mut count = supply.most_bundles(sets.max.map_or(at_most, |max| max.get().min(at_most)));
    if count == 0 {
        return Err(supply.seat(1).0.vacant[..].into());
    }
    // One more bundle may take dear units out of the others, where parts overlap, and so leave them all saving less.
    if let SimpleDiscount::FixedPrice { amount } = discount
        && takes_dearest
        && supply.runs.iter().any(|(_, fit)| fit.count_ones() > 1)
    {
        let saves_more = |count: i64| supply.cost_of(count) - supply.cost_of(count - 1) > amount.get();
        if count > 1 && !saves_more(count) {
            count = most_for_which(count - 1, saves_more);
        }
    }
    Ok(take_off(discount, &mut supply.choose(count), count).0)
}

impl Supply<'_> {
    /// Also gives how many units of each run found a place.
    fn seat(&self, bundles: i64) -> (Seating, Vec<i64>) {
        let mut seating = Seating::new(self.parts.iter().map(|part| bundles * part.quantity.get()));
        let seated = self.runs.iter().map(|(run, fit)| seating.seat(*fit, run.units)).collect();
        (seating, seated)
    }

    fn most_bundles(&self, at_most: i64) -> i64 {
        let size = |part: usize| self.parts[part].quantity.get();
        let units_for =
            |parts: Fit| self.runs.iter().filter(|(_, fit)| fit & parts != 0).map(|(run, _)| run.units).sum::<i64>();
        let by_each_part = (0..self.parts.len()).map(|part| units_for(1 << part) / size(part)).fold(at_most, i64::min);
        if by_each_part == 0 || self.runs.iter().all(|(_, fit)| fit.count_ones() == 1) {
            return by_each_part;
        }
        // The parts that are short allow no more than their units would fill. Each turn has fewer of them.
        let mut count = by_each_part;
        loop {
            match self
                .seat(count)
                .0
                .short_parts()
                .fold((0, 0), |(parts, all), part| (parts | 1 << part, all + size(part)))
            {
                (0, _) => return count,
                (parts, all) => count = units_for(parts) / all,
            }
        }
    }

    fn cost_of(&self, bundles: i64) -> i64 {
        self.runs.iter().zip(self.seat(bundles).1).map(|((run, _), units)| run.some(units).cost).sum()
    }

    fn choose(&self, bundles: i64) -> Vec<Chosen> {
        let mut chosen =
            Vec::from_iter(self.parts.iter().map(|part| Chosen { per_set: part.quantity.get(), parts: Vec::new() }));
        let (mut seating, seated) = self.seat(bundles);
        for ((run, fit), units) in self.runs.iter().zip(seated).filter(|(_, units)| *units > 0) {
            let mut rest = run.some(units);
            for places in seating.seated.iter_mut().filter(|it| it.fit == *fit && it.units > 0) {
                let piece = rest.some(rest.units.min(places.units));
                chosen[places.part].parts.push(piece);
                places.units -= piece.units;
                rest.remove(&piece);
                if rest.units == 0 {
                    break;
                }
            }
        }
        chosen
    }
}
