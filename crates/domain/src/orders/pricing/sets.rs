//! Offers such as "3 for 2": which units make up the sets, and what comes off them.

use std::cmp::Ordering;

use super::benefit::{off_each, share_out};
use super::units::{Part, cost_of_some};
use crate::offers::discount::SimpleDiscount;
use crate::offers::terms::Sets;

/// A run that could take part.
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

/// The error is the number of units that the first set lacks.
pub(super) fn form(
    sets: &Sets,
    discount: SimpleDiscount,
    at_most: i64,
    mut runs: Vec<Eligible>,
) -> Result<Formed, i64> {
    let (get, buy) = (sets.get.get(), sets.buy.get());
    let count_if = |counts: bool, run: &Eligible| if counts { run.whole.units } else { 0 };
    let (gettable, buyable, all) = runs.iter().fold((0, 0, 0), |(gettable, buyable, all), run| {
        (gettable + count_if(run.can_get, run), buyable + count_if(run.can_buy, run), all + run.whole.units)
    });
    let limits =
        [Some(gettable / get), buyable.checked_div(buy), Some(all / (get + buy)), sets.max.map(|max| max.get())];
    let most = limits.into_iter().flatten().fold(at_most, i64::min);
    if most == 0 {
        return Err(((get - gettable).max(0) + (buy - buyable).max(0)).max(get + buy - all));
    }

    runs.sort_by(|this, that| compare_unit_costs(&this.whole, &that.whole));
    // With the dearest units at a fixed price, adding a cheap item never spoils the offer.
    let gets_dearest = matches!(discount, SimpleDiscount::FixedPrice { .. });
    let get_parts = |count: i64| {
        let (mut wanted, mut spare) = (count * get, buyable - count * buy);
        let take = |place: usize| {
            let Eligible { whole, can_get, can_buy } = &runs[place];
            let units = if *can_get { whole.units.min(if *can_buy { wanted.min(spare) } else { wanted }) } else { 0 };
            (wanted, spare) = (wanted - units, spare - if *can_buy { units } else { 0 });
            (units > 0).then(|| (place, some_of(whole, units)))
        };
        let in_order = (0..runs.len()).map(|place| if gets_dearest { runs.len() - 1 - place } else { place });
        in_order.filter_map(take).unzip::<_, _, Vec<usize>, Vec<Part>>()
    };
    let (mut places, mut parts) = get_parts(most);
    let count = take_off(&mut parts, get, discount).min(most);
    // A set that would save nothing is not formed, and leaves its units to other offers.
    if count < most {
        (places, parts) = get_parts(count);
        take_off(&mut parts, get, discount);
    }

    for (place, part) in places.iter().zip(&parts) {
        let rest = &mut runs[*place].whole;
        (rest.units, rest.cost) = (rest.units - part.units, rest.cost - part.cost);
    }
    let (get_parts, mut wanted) = (parts.len(), count * buy);
    for Eligible { whole, .. } in runs.iter().rev().filter(|run| run.can_buy && run.whole.units > 0) {
        if wanted == 0 {
            break;
        }
        parts.push(some_of(whole, whole.units.min(wanted)));
        wanted -= whole.units.min(wanted);
    }
    Ok(Formed { parts, get_parts })
}

fn compare_unit_costs(this: &Part, that: &Part) -> Ordering {
    (i128::from(this.cost) * i128::from(that.units)).cmp(&(i128::from(that.cost) * i128::from(this.units)))
}

fn some_of(whole: &Part, units: i64) -> Part {
    Part { units, cost: cost_of_some(whole.cost, whole.units, units), ..*whole }
}

/// Sets the parts' discounts, and gives how many sets save anything. A percentage is taken of them all together.
fn take_off(parts: &mut [Part], set_size: i64, discount: SimpleDiscount) -> i64 {
    if matches!(discount, SimpleDiscount::PercentOff { .. }) {
        share_out(discount, parts);
        return i64::MAX;
    }
    // The set that the parts so far have begun. Each of its pieces has its part's place in `run`.
    let (mut begun, mut begun_units, mut saving) = (Vec::new(), 0, 0);
    for place in 0..parts.len() {
        let mut rest = Part { run: place, ..parts[place] };
        while rest.units > 0 {
            let whole_sets = if begun_units == 0 { rest.units / set_size } else { 0 };
            let piece = some_of(
                &rest,
                if whole_sets > 0 { whole_sets * set_size } else { rest.units.min(set_size - begun_units) },
            );
            (rest.units, rest.cost) = (rest.units - piece.units, rest.cost - piece.cost);
            if whole_sets > 0 {
                let off = off_each(discount, whole_sets, piece.cost);
                parts[place].discount += off;
                saving += if off > 0 { whole_sets } else { 0 };
                continue;
            }
            begun.push(Part { discount: 0, ..piece });
            begun_units = (begun_units + piece.units) % set_size;
            if begun_units == 0 {
                saving += i64::from(share_out(discount, &mut begun) > 0);
                begun.drain(..).for_each(|piece| parts[piece.run].discount += piece.discount);
            }
        }
    }
    saving
}
