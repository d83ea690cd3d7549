//! Offers such as "3 for 2": which units are paid, and which are discounted.

use super::set_discount::{Chosen, take_off};
use super::units::Part;
use crate::offers::discount::SimpleDiscount;
use crate::offers::sets::{Pick, Sets};

/// A run that could take part.
#[derive(Clone, Copy)]
pub(super) struct Eligible {
    pub whole: Part,
    pub can_get: bool,
    pub can_buy: bool,
}

pub(super) struct Formed {
    /// The `get` units come first.
    pub parts: Vec<Part>,
    pub get_parts: usize,
}

/// The error is how many `get` units and how many `buy` units the first set lacks.
pub(super) fn form(
    sets: &Sets,
    discount: SimpleDiscount,
    at_most: i64,
    runs: Vec<Eligible>,
) -> Result<Formed, [i64; 2]> {
    // A unit at its floor must neither spoil a set by being the free one, nor make a dearer one free by filling the set up.
    let has_no_room = |run: &Eligible| run.can_get && run.whole.room() == 0;
    let without =
        runs.iter().any(has_no_room).then(|| Vec::from_iter(runs.iter().copied().filter(|run| !has_no_room(run))));
    let with_all = form_of(sets, discount, at_most, runs)?;
    let amount = |formed: &Formed| formed.parts.iter().map(|part| part.discount).sum::<i64>();
    let without = without.and_then(|runs| form_of(sets, discount, at_most, runs).ok());
    Ok(without.filter(|without| amount(without) >= amount(&with_all)).unwrap_or(with_all))
}

fn form_of(sets: &Sets, discount: SimpleDiscount, at_most: i64, mut runs: Vec<Eligible>) -> Result<Formed, [i64; 2]> {
    let (get, buy, pick) = (sets.discounted(), sets.paid(), sets.picks(discount));
    let count_if = |counts: bool, run: &Eligible| if counts { run.whole.units } else { 0 };
    let (gettable, buyable, all) = runs.iter().fold((0, 0, 0), |(gettable, buyable, all), run| {
        (gettable + count_if(run.can_get, run), buyable + count_if(run.can_buy, run), all + run.whole.units)
    });
    let allowed =
        [buyable.checked_div(buy), sets.max.map(|max| max.get())].into_iter().flatten().fold(at_most, i64::min);
    let whole_sets = allowed.min(gettable / get).min(all / (get + buy));
    let gets_in = |count: i64| (count * get).min(gettable).min(all - count * buy);
    let has_short_set = sets.up_to && whole_sets < allowed && gets_in(whole_sets + 1) > whole_sets * get;
    let most = whole_sets + i64::from(has_short_set);
    if most == 0 {
        let (size, to_buy) = (sets.least_size(), (buy - buyable).max(0));
        return Err([(size - buy - gettable).max(size - all - to_buy).max(0), to_buy]);
    }

    runs.sort_by(|this, that| this.whole.compare_unit_costs(&that.whole));
    // Until the end, a part's `run` is its place in `runs`.
    let discounted = |count: i64| {
        let (mut wanted, mut spare, mut passed) = (gets_in(count), buyable - count * buy, 0);
        let gets_among_dearest = |units: i64| units / (buy + get) * get + (units % (buy + get) - buy).max(0);
        let take = |place: usize| {
            let Eligible { whole, can_get, can_buy } = &runs[place];
            passed += whole.units;
            let units = wanted.min(match pick {
                Pick::CheapestInSet => gets_among_dearest(passed) - gets_among_dearest(passed - whole.units),
                _ if !can_get => 0,
                _ if *can_buy => whole.units.min(spare),
                _ => whole.units,
            });
            (wanted, spare) = (wanted - units, spare - if *can_buy { units } else { 0 });
            (units > 0).then(|| Part { run: place, ..whole.some(units) })
        };
        let in_order = (0..runs.len()).map(|place| if pick == Pick::Cheapest { place } else { runs.len() - 1 - place });
        take_off(discount, &mut [Chosen { per_set: get, parts: in_order.filter_map(take).collect() }], count)
    };
    // A set that would save nothing is not formed, and leaves its units to other offers. Fewer sets may have dearer units.
    let (mut parts, count) = match discounted(most) {
        (_, saving) if saving < most && pick == Pick::Dearest => discounted(saving),
        formed => formed,
    };

    for part in &mut parts {
        let rest = &mut runs[part.run].whole;
        rest.remove(part);
        part.run = rest.run;
    }
    let (get_parts, mut wanted) = (parts.len(), count * buy);
    for Eligible { whole, .. } in runs.iter().rev().filter(|run| run.can_buy && run.whole.units > 0) {
        if wanted == 0 {
            break;
        }
        parts.push(whole.some(whole.units.min(wanted)));
        wanted -= whole.units.min(wanted);
    }
    Ok(Formed { parts, get_parts })
}
