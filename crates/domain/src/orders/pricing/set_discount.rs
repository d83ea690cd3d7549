//! What comes off the units that have been chosen for sets.

use smallvec::SmallVec;

use super::benefit::{off_each, share_out, spread};
use super::units::Part;
use crate::offers::discount::SimpleDiscount;

/// The units that are chosen for one part of a bundle, or as the `get` units. Each set has the next `per_set` of them.
pub(super) struct Chosen {
    pub per_set: i64,
    pub parts: Vec<Part>,
}

/// Gives the parts with their discounts, one for each run, and how many sets save anything. Those that do not are left out. A
/// percentage is taken of all the sets together.
pub(super) fn take_off(discount: SimpleDiscount, chosen: &mut [Chosen], sets: i64) -> (Vec<Part>, i64) {
    if matches!(discount, SimpleDiscount::PercentOff { .. }) {
        let mut parts = match chosen {
            [only] => std::mem::take(&mut only.parts),
            _ => by_run(chosen.iter().flat_map(|it| &it.parts).copied().collect()),
        };
        share_out(discount, &mut parts);
        return (parts, sets);
    }
    chosen.iter_mut().for_each(|it| it.parts.reverse());
    let (mut kept, mut saving) = (Vec::new(), 0);
    // Sets that are alike are dealt with at once, since there may be trillions.
    while let Some(alike) = chosen.iter().map(|it| Some(it.parts.last()?.units / it.per_set)).min().flatten() {
        let (count, mut pieces) = (alike.max(1), SmallVec::<[Part; 4]>::new());
        chosen.iter_mut().for_each(|it| it.take(count, &mut pieces));
        if spread(off_each(discount, count, pieces.iter().map(|piece| piece.cost).sum()), &mut pieces) > 0 {
            kept.extend(pieces);
            saving += count;
        }
    }
    (by_run(kept), saving)
}

impl Chosen {
    /// From the end. The last set may be short.
    fn take(&mut self, sets: i64, pieces: &mut impl Extend<Part>) {
        let mut wanted = sets * self.per_set;
        while wanted > 0
            && let Some(next) = self.parts.last_mut()
        {
            let piece = next.some(next.units.min(wanted));
            next.remove(&piece);
            wanted -= piece.units;
            pieces.extend([piece]);
            self.parts.pop_if(|rest| rest.units == 0);
        }
    }
}

fn by_run(mut parts: Vec<Part>) -> Vec<Part> {
    parts.sort_by_key(|part| part.run);
    parts.dedup_by(|later, earlier| (later.run == earlier.run).then(|| earlier.add(later)).is_some());
    parts
}
