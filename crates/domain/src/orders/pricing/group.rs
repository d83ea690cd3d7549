//! Which offers of one stack group get which units. Each unit gets at most one of their discounts.

use std::borrow::Cow;
use std::cmp::Reverse;

use smallvec::SmallVec;

use super::benefit::Benefit;
use super::bid::Bid;
use super::candidate::Origin;
use super::contender::Contender;
use super::obstacle::Obstacle;
use super::products::Products;
use super::sharing::{Rival, Winners, share};
use super::units::Units;
use crate::Refusal;
use crate::offers::discount::SimpleDiscount;

/// Of a group's coupons, only those that would give most by themselves are tried beside its automatic offers.
const COUPONS_COMBINED: usize = 4;
/// After this many tries, every offer that could pass its budget is left out, whether or not it would.
const TRIES_WITHIN_BUDGETS: usize = 4;

pub(super) struct Group<'g> {
    pub products: &'g Products<'g>,
    /// They are left as they were.
    pub units: &'g mut Units,
    /// Why each of the others does not apply, by its place among the candidates.
    pub obstacles: &'g mut Vec<(usize, Obstacle)>,
}

impl Group<'_> {
    /// `members` are in the order of their turns.
    pub fn decide<'c, 'a>(&mut self, members: &[&'c Contender<'a>]) -> Winners<'c, 'a> {
        let (mut rivals, mut bids) = (SmallVec::<[Rival; 4]>::new(), SmallVec::<[Option<Bid>; 4]>::new());
        for contender in members.iter().copied() {
            match contender.bid_alone(self.products, self.units) {
                Err(obstacle) => self.obstacles.push((contender.index, obstacle)),
                Ok(bid) => {
                    let rival = Rival {
                        contender,
                        benefit: bid.benefit,
                        worth: bid.worth,
                        worth_on_shipping: bid.worth_on_shipping(),
                        objection: contender.objection_to(&bid),
                    };
                    // The usual case needs no search.
                    if members.len() == 1 && rival.can_apply_alone() {
                        return Winners::from_buf([(contender, bid)]);
                    }
                    rivals.push(rival);
                    bids.push(Some(bid));
                }
            }
        }

        let could_share = rivals.len() > 1 && !one_takes_all(bids.iter().flatten());
        let mut best = self.best_with(Origin::Named, &rivals, &mut bids, could_share);
        // The wallet gives way to whatever was named and wins.
        let has_wallet = rivals.iter().any(|rival| rival.contender.candidate.origin == Origin::Wallet);
        if has_wallet && !best.iter().any(|(winner, _)| winner.is_coupon()) {
            let with_wallet = self.best_with(Origin::Wallet, &rivals, &mut bids, could_share);
            best = better(best, with_wallet);
        }
        self.explain_losses(&rivals, &best);
        best
    }

    /// The most that the automatic offers give, with up to one coupon of that origin. `bids` are the rivals' own, until one is
    /// given as a winner's.
    fn best_with<'c, 'a>(
        &mut self,
        origin: Origin,
        rivals: &[Rival<'c, 'a>],
        bids: &mut [Option<Bid<'a>>],
        could_share: bool,
    ) -> Winners<'c, 'a> {
        let is_of_origin = |rival: &Rival| {
            rival.contender.candidate.origin == origin && rival.objection != Some(Refusal::WouldLoseValue)
        };
        let singles = rivals
            .iter()
            .zip(bids)
            .filter(|(it, _)| it.can_apply_alone() && (!it.contender.is_coupon() || is_of_origin(it)));
        let among_equals = |it: &Rival<'c, 'a>| (it.contender.is_coupon(), stands_alone(it.contender), it.precedence());
        let single = singles.min_by(|(this, _), (that, _)| {
            that.worth.cmp(&this.worth).then_with(|| among_equals(this).cmp(&among_equals(that)))
        });
        let single = single.and_then(|(rival, bid)| Some([(rival.contender, bid.take()?)]));
        let mut best = single.map_or_else(Winners::new, Winners::from_buf);
        let is_automatic = |rival: &Rival| !rival.contender.is_coupon();
        if !could_share || !rivals.iter().any(is_automatic) {
            return best;
        }
        let combining = rivals.iter().filter(|rival| !stands_alone(rival.contender));
        let mut coupons = Vec::from_iter(combining.clone().filter(|rival| is_of_origin(rival)));
        coupons.sort_by_key(|coupon| coupon.precedence());
        let without_any = (origin == Origin::Named).then_some(None);
        for coupon in without_any.into_iter().chain(coupons.into_iter().take(COUPONS_COMBINED).map(Some)) {
            let automatic = combining.clone().filter(|rival| is_automatic(rival));
            best = better(best, self.combine(automatic.chain(coupon).copied().collect()));
        }
        best
    }

    /// Two winners or more, or none. A hold names only the winners, so they stand only once they would win the same by themselves.
    fn combine<'c, 'a>(&mut self, mut rivals: Vec<Rival<'c, 'a>>) -> Winners<'c, 'a> {
        while rivals.len() > 1 {
            // The order of the request must not matter, and an automatic offer wins a tie.
            rivals.sort_by_key(Rival::precedence);
            let mut winners = self.share_within_budgets(&rivals);
            // An amount off the order takes every unit that is left, so the sets may do better to come before it.
            let lateness =
                |rival: &Rival| (matches!(rival.benefit, Benefit::Together(_)), rival.contender.reach().len());
            if !rivals.iter().filter(|rival| !rival.competes_by_unit()).is_sorted_by_key(lateness) {
                let mut sets_first = rivals.clone();
                sets_first.sort_by_key(lateness);
                winners = better(winners, self.share_within_budgets(&sets_first));
            }
            if winners.len() == rivals.len() {
                return winners;
            }
            if winners.len() < 2 {
                break;
            }
            let mut indexes = Vec::from_iter(winners.iter().map(|(winner, _)| winner.index));
            indexes.sort_unstable();
            rivals.retain(|rival| indexes.binary_search(&rival.contender.index).is_ok());
        }
        Winners::new()
    }

    /// An offer that would pass its budget with the units that it wins leaves them to the runner-up.
    fn share_within_budgets<'c, 'a>(&mut self, rivals: &[Rival<'c, 'a>]) -> Winners<'c, 'a> {
        let (products, mut rivals) = (self.products, Cow::Borrowed(rivals));
        for tries in 1.. {
            let winners = self.units.trying(|units| share(&rivals, products, units));
            let is_over = |(winner, bid): &&(&Contender, Bid)| winner.objection_to(bid).is_some();
            let over = Vec::from_iter(winners.iter().filter(is_over).map(|(winner, _)| winner.index));
            if over.is_empty() {
                return winners;
            }
            rivals.to_mut().retain(|rival| {
                !over.contains(&rival.contender.index) && (rival.can_apply_alone() || tries < TRIES_WITHIN_BUDGETS)
            });
        }
        Winners::new()
    }

    fn explain_losses(&mut self, rivals: &[Rival], winners: &Winners) {
        if rivals.len() == winners.len() {
            return;
        }
        let mut strongest_first = SmallVec::<[_; 4]>::from_iter(winners);
        strongest_first.sort_by_key(|(_, bid)| Reverse(bid.worth));
        for Rival { contender, objection, .. } in rivals {
            if winners.iter().any(|(winner, _)| winner.index == contender.index) {
                continue;
            }
            let has_its_units = |(winner, _): &&&(&Contender, Bid)| winner.reach().overlaps(contender.reach());
            let has_its_turn = |(winner, _): &&&(&Contender, Bid)| winner.is_coupon() && contender.is_coupon();
            let winner = strongest_first
                .iter()
                .find(has_its_units)
                .or(strongest_first.iter().find(has_its_turn))
                .or(strongest_first.first());
            let beaten = || Obstacle::beaten_by(winner.map(|(winner, _)| winner.offer.template.id));
            let obstacle = objection.map_or_else(beaten, Obstacle::from);
            self.obstacles.push((contender.index, obstacle));
        }
    }
}

/// Whether they want the same runs, and whichever is best on one of those is best on all.
fn one_takes_all<'b, 'a: 'b>(mut bids: impl Iterator<Item = &'b Bid<'a>>) -> bool {
    let runs = |bid: &'b Bid| bid.parts.iter().map(|part| part.run);
    let mut first = None;
    bids.all(|bid| {
        let is_all_or_nothing = match bid.benefit {
            Benefit::Together(_) => true,
            Benefit::EachUnit(SimpleDiscount::PercentOff { .. }) if bid.parts.iter().all(|part| part.floor == 0) => {
                true
            }
            Benefit::EachUnit(_) | Benefit::Listed(_) => bid.parts.len() == 1,
            Benefit::InSets(..) => false,
        };
        is_all_or_nothing && runs(bid).eq(runs(first.get_or_insert(bid)))
    })
}

/// The exclusive offers are decided as one group.
fn stands_alone(contender: &Contender) -> bool {
    contender.terms().alone_in_group || contender.terms().exclusive
}

fn better<'c, 'a>(these: Winners<'c, 'a>, those: Winners<'c, 'a>) -> Winners<'c, 'a> {
    if merit(&those) > merit(&these) { those } else { these }
}

/// More is better; then no coupon spent; then offers that can combine; then fewer of them.
fn merit(winners: &Winners) -> impl Ord + use<> {
    let any = |is_so: fn(&Contender) -> bool| winners.iter().any(|(winner, _)| is_so(winner));
    // Shipping too gets only one of a group's discounts.
    let on_shipping = winners.iter().map(|(_, bid)| bid.worth_on_shipping()).max().unwrap_or(0);
    let worth = winners.iter().map(|(_, bid)| bid.amount).sum::<i64>() + on_shipping;
    (worth, !any(|it| it.is_coupon()), !any(stands_alone), Reverse(winners.len()))
}
