//! Which of one issuer's discounts of one kind apply together, and in what order.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Origin;
use super::gain::{Contender, Gain, Obstacle};
use super::lines::{Lines, Shares};

/// Each discount has a share of every line that it covers, so this bounds the size of a price. Later winners give way.
const MAX_STACKED: usize = 50;

/// The candidates that were tried, in order, and what came of each.
pub(super) type Stack = Vec<(usize, Result<(Gain, Shares), Obstacle>)>;

/// Leaves `lines` as they were.
pub(super) fn choose(contenders: &[Contender], lines: &mut Lines) -> Stack {
    let origin = |contender: &Contender| contender.candidate.origin;
    let with_all = best_stack(contenders.iter(), lines);
    let is_named = |contender: &&Contender| matches!(origin(contender), Origin::Named | Origin::NamedAutomatic);
    if !contenders.iter().any(|contender| origin(contender) == Origin::Wallet)
        || !contenders.iter().any(|it| is_named(&it))
    {
        return with_all;
    }

    // The wallet never displaces what was named, whether by being exclusive or by taking the cart below a minimum spend.
    let without_wallet = best_stack(contenders.iter().filter(|contender| origin(contender) != Origin::Wallet), lines);
    let applies_in = |stack: &Stack, index| stack.iter().any(|(tried, outcome)| *tried == index && outcome.is_ok());
    let keeps_named = |stack: &Stack| {
        contenders
            .iter()
            .filter(is_named)
            .all(|it| applies_in(stack, it.index) || !applies_in(&without_wallet, it.index))
    };
    if keeps_named(&with_all) {
        return with_all;
    }
    let may_stay = |contender: &&Contender| origin(contender) != Origin::Wallet || !is_exclusive(contender);
    Some(best_stack(contenders.iter().filter(may_stay), lines)).filter(keeps_named).unwrap_or(without_wallet)
}

fn is_exclusive(contender: &Contender) -> bool {
    contender.offer.template.terms.exclusive
}

fn best_stack<'c, 'a: 'c>(contenders: impl Iterator<Item = &'c Contender<'a>>, lines: &mut Lines) -> Stack {
    let (mut exclusive, mut groups) = (Rivals::default(), BTreeMap::<_, Rivals>::new());
    for contender in contenders {
        let group = &contender.offer.template.terms.stack_group;
        (if is_exclusive(contender) { &mut exclusive } else { groups.entry(group).or_default() }).add(contender);
    }
    let mut winners: Vec<&Contender> = groups.values().filter_map(Rivals::winner).collect();
    winners.sort_by_key(|winner| order_of_applying(winner));
    winners.truncate(MAX_STACKED);

    let stack = apply_in_turn(&winners, lines);
    let worth: i64 = stack.iter().flat_map(|(_, outcome)| outcome).map(|(gain, _)| gain.worth()).sum();
    match exclusive.winner() {
        Some(alone) if alone.worth > worth => apply_in_turn(&[alone], lines),
        _ => stack,
    }
}

fn order_of_applying(contender: &Contender) -> impl Ord + use<> {
    let template = contender.offer.template;
    (template.terms.priority.get(), template.created_at, template.id)
}

fn apply_in_turn(winners: &[&Contender], lines: &mut Lines) -> Stack {
    let apply = |winner: &&Contender| (winner.index, winner.shares(lines).inspect(|(_, shares)| lines.take(shares)));
    let stack: Stack = winners.iter().map(apply).collect();
    stack.iter().flat_map(|(_, outcome)| outcome).for_each(|(_, shares)| lines.give_back(shares));
    stack
}

/// The best so far of those that cannot apply together.
#[derive(Default)]
struct Rivals<'c, 'a> {
    coupon: Option<&'c Contender<'a>>,
    automatic: Option<&'c Contender<'a>>,
}

impl<'c, 'a> Rivals<'c, 'a> {
    fn add(&mut self, contender: &'c Contender<'a>) {
        if matches!(contender.candidate.origin, Origin::Named | Origin::Wallet) {
            self.coupon = self.coupon.into_iter().chain([contender]).min_by_key(
                |Contender { candidate, offer, worth, .. }| {
                    (
                        candidate.origin == Origin::Wallet,
                        Reverse(*worth),
                        offer.expires_at,
                        candidate.code,
                        candidate.coupon_id,
                    )
                },
            );
        } else {
            let rivals = self.automatic.into_iter().chain([contender]);
            self.automatic = rivals.min_by_key(|rival| (Reverse(rival.worth), order_of_applying(rival)));
        }
    }

    /// An automatic template wins a tie, which saves the customer's coupon.
    fn winner(&self) -> Option<&'c Contender<'a>> {
        self.automatic
            .filter(|automatic| self.coupon.is_none_or(|coupon| automatic.worth >= coupon.worth))
            .or(self.coupon)
    }
}
