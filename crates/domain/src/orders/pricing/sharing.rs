//! One way of sharing the units out among a group's offers: unit by unit, and then in turn.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::benefit::{Benefit, exactly};
use super::bid::Bid;
use super::contender::Contender;
use super::products::Products;
use super::units::{Holder, Run, Units};
use crate::Refusal;

/// Their parts must be set apart in this order.
pub(super) type Winners<'c, 'a> = SmallVec<[(&'c Contender<'a>, Bid<'a>); 1]>;

/// An offer that would give something if it had the group to itself.
#[derive(Clone, Copy)]
pub(super) struct Rival<'c, 'a> {
    pub contender: &'c Contender<'a>,
    pub benefit: Benefit<'a>,
    pub worth: i64,
    pub worth_on_shipping: i64,
    pub objection: Option<Refusal>,
}

impl<'a> Rival<'_, 'a> {
    pub fn can_apply_alone(&self) -> bool {
        self.objection.is_none()
    }

    pub fn competes_by_unit(&self) -> bool {
        self.benefit.is_by_unit()
    }

    /// The lowest is the best. An automatic offer wins a tie, which saves the customer's coupon.
    pub fn precedence(&self) -> impl Ord + use<'a> {
        (Reverse(self.worth), self.contender.order_among_equals())
    }
}

/// Each unit is first held by the offer that would take most off it. The other offers then have their turns, in the order given.
pub(super) fn share<'c, 'a>(rivals: &[Rival<'c, 'a>], products: &Products, units: &mut Units) -> Winners<'c, 'a> {
    let off = |place: usize, run: &Run| {
        let Rival { contender, benefit, .. } = rivals[place];
        contender.part_of(products, 0, run).map_or(0, |part| benefit.exactly_off(products.all[run.product].line, &part))
    };
    let held_for = |run: &Run| if let Holder::Best(place) = run.holder { off(place as usize, run) } else { 0 };
    let mut by_unit =
        SmallVec::<[usize; 8]>::from_iter((0..rivals.len()).filter(|place| rivals[*place].competes_by_unit()));
    by_unit.sort_by_key(|place| rivals[*place].contender.order_among_equals());
    for &place in &by_unit {
        let better = units.of_products(&rivals[place].contender.own).filter(|(_, run)| off(place, run) > held_for(run));
        for run in SmallVec::<[usize; 8]>::from_iter(better.map(|(run, _)| run)) {
            units.change(run).holder = Holder::Best(place as u32);
        }
    }

    let holds_any = |place: usize, units: &Units| {
        units.of_products(&rivals[place].contender.own).any(|(_, run)| run.holder == Holder::Best(place as u32))
    };
    let with_shipping = by_unit.iter().filter(|it| rivals[**it].worth_on_shipping > 0 && holds_any(**it, units));
    let mut on_shipping = with_shipping.map(|place| rivals[*place].worth_on_shipping).max().unwrap_or(0);
    let mut winners = Winners::new();
    for Rival { contender, .. } in rivals.iter().filter(|rival| !rival.competes_by_unit()) {
        let gain = |bid: &Bid| {
            exactly(bid.amount + (bid.worth_on_shipping() - on_shipping).max(0))
                - bid.parts.iter().map(|part| held_for(&units.get(part.run).narrowed_to(part))).sum::<i128>()
        };
        let (mut best, mut most) = (None, 1);
        let mut consider = |bid: Result<Bid<'a>, _>| {
            if let Ok(bid) = bid
                && contender.objection_to(&bid).is_none()
                && let gain = gain(&bid)
                && gain >= most
            {
                (best, most) = (Some(bid), gain);
            }
        };
        let holders = || units.of_products(contender.reach()).map(|(_, run)| run.holder);
        if holders().any(|holder| matches!(holder, Holder::Best(_))) {
            consider(contender.bid_alone(products, units));
        }
        if holders().any(|holder| holder == Holder::Nobody) {
            consider(contender.bid(products, units, |holder| holder == Holder::Nobody));
        }
        let Some(bid) = best else { continue };
        for part in &bid.parts {
            let run = units.set_apart(part);
            units.change(run).holder = Holder::Taken;
        }
        on_shipping = on_shipping.max(bid.worth_on_shipping());
        winners.push((*contender, bid));
    }
    for &place in by_unit.iter().filter(|place| holds_any(**place, units)) {
        let contender = rivals[place].contender;
        if let Ok(bid) = contender.bid(products, units, |holder| holder == Holder::Best(place as u32)) {
            winners.push((contender, bid));
        }
    }
    winners
}
