//! Bundles: how many a cart has, and of which units.

use smallvec::SmallVec;

use super::seating::{Fit, Seating};
use super::set_discount::{Chosen, take_off};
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
    let mut count = most_bundles(sets.parts(), &runs, sets.max.map_or(at_most, |max| max.get().min(at_most)))?;
    runs.sort_by(|(this, _), (that, _)| this.compare_unit_costs(that));
    if takes_dearest {
        runs.reverse();
    }
    let supply = Supply { parts: sets.parts(), runs };
    // One more bundle may take dear units out of the others, where parts overlap, and so leave them all saving less.
    if let SimpleDiscount::FixedPrice { amount } = discount
        && takes_dearest
        && supply.runs.iter().any(|(_, fit)| fit.count_ones() > 1)
    {
        count =
            peak_of(count, |count| i128::from(supply.cost_of(count)) - i128::from(amount.get()) * i128::from(count));
    }
    Ok(take_off(discount, &mut supply.choose(count), count).0)
}

fn places_for(parts: &[SetPart], bundles: i64) -> Seating {
    Seating::new(parts.iter().map(|part| bundles * part.quantity.get()))
}

fn most_bundles(parts: &[SetPart], runs: &[(Part, Fit)], at_most: i64) -> Result<i64, Box<[i64]>> {
    let mut by_fit = SmallVec::<[(Fit, i64); 8]>::new();
    for (run, fit) in runs {
        match by_fit.iter_mut().find(|(known, _)| known == fit) {
            Some((_, units)) => *units += run.units,
            None => by_fit.push((*fit, run.units)),
        }
    }
    let units_for = |parts: Fit| by_fit.iter().filter(|(fit, _)| fit & parts != 0).map(|(_, units)| units).sum::<i64>();
    let size = |part: usize| parts[part].quantity.get();
    let mut count = (0..parts.len()).map(|part| units_for(1 << part) / size(part)).fold(at_most, i64::min).max(1);
    // The parts that are short allow no more than their units would fill. Each turn has fewer of them.
    loop {
        let mut seating = places_for(parts, count);
        by_fit.iter().for_each(|(fit, units)| _ = seating.seat(*fit, *units));
        match seating.short_parts().fold((0, 0), |(short, all), part| (short | 1 << part, all + size(part))) {
            (0, _) => return Ok(count),
            _ if count == 1 => return Err(seating.vacant[..parts.len()].into()),
            (short, all) => count = (units_for(short) / all).max(1),
        }
    }
}

/// The count from 1 to `most` at which `saving` is greatest. Each further bundle adds no more than the one before.
fn peak_of(most: i64, saving: impl Fn(i64) -> i128) -> i64 {
    /// The saving is straight between a few bends, so where two slopes meet is soon the peak. Rounding may bend it everywhere.
    const TRIES_BY_SLOPES: usize = 12;
    let probe = |count: i64| {
        let height = saving(count);
        (count, height, height - saving(count - 1))
    };
    let mut high = probe(most);
    if most == 1 || high.2 > 0 {
        return most;
    }
    let mut low = probe(1);
    for tries in 0.. {
        let ((left, left_height, rise), (right, right_height, fall)) = (low, high);
        if rise <= 0 || right - left == 1 {
            break;
        }
        let ahead = match tries {
            ..TRIES_BY_SLOPES => (right_height - left_height - fall * i128::from(right - left)) / (rise - fall) + 1,
            _ => i128::from(right - left) / 2,
        };
        let next = probe(left + ahead.clamp(1, i128::from(right - left - 1)) as i64);
        *(if next.2 > 0 { &mut low } else { &mut high }) = next;
    }
    low.0
}

impl Supply<'_> {
    /// `take` is given the units of each run that found a place.
    fn seat(&self, bundles: i64, mut take: impl FnMut(Part, Fit)) -> Seating {
        let mut seating = places_for(self.parts, bundles);
        let mut vacant: i64 = seating.vacant.iter().sum();
        for (run, fit) in &self.runs {
            if vacant == 0 {
                break;
            }
            let units = seating.seat(*fit, run.units);
            if units > 0 {
                take(run.some(units), *fit);
                vacant -= units;
            }
        }
        seating
    }

    fn cost_of(&self, bundles: i64) -> i64 {
        let mut cost = 0;
        self.seat(bundles, |part, _| cost += part.cost);
        cost
    }

    fn choose(&self, bundles: i64) -> Vec<Chosen> {
        let mut chosen = Vec::from_iter(
            self.parts
                .iter()
                .map(|part| Chosen { per_set: part.quantity.get(), parts: Vec::with_capacity(self.runs.len()) }),
        );
        let mut seated = Vec::with_capacity(self.runs.len());
        let mut seating = self.seat(bundles, |part, fit| seated.push((part, fit)));
        for (mut rest, fit) in seated {
            for places in seating.seated.iter_mut().filter(|it| it.fit == fit && it.units > 0) {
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
