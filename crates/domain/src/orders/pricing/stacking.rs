//! Which of one issuer's discounts of one kind apply together, and in what order.

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashSet;
use smallvec::SmallVec;

use super::bid::Bid;
use super::candidate::Origin;
use super::contender::Contender;
use super::group::Group;
use super::obstacle::Obstacle;
use super::products::Products;
use super::sharing::Winners;
use super::units::{Holder, Run, Units};
use crate::id::TemplateId;

/// How often the runners-up are given the units of winners that could not apply after all.
const SECOND_CHANCES: usize = 4;

/// A winner's bid. Only its parts are set apart if its turn is yet to come.
struct Move<'c, 'a> {
    contender: &'c Contender<'a>,
    bid: Bid<'a>,
    is_applied: bool,
}

/// What came of some contenders.
#[derive(Default)]
pub(super) struct Stack<'c, 'a> {
    moves: Vec<Move<'c, 'a>>,
    /// Of two for one candidate, the later counts.
    pub obstacles: Vec<(usize, Obstacle)>,
    /// Those that won, and then could not apply on what earlier discounts had left.
    fell_out: Vec<usize>,
}

impl<'c, 'a> Stack<'c, 'a> {
    /// Takes its discounts off the units. `award` is given each in turn, with the places in `runs` at which it has put the runs of its
    /// parts, as they were before it.
    pub fn carry_out(
        self,
        units: &mut Units,
        runs: &mut Vec<Run>,
        mut award: impl FnMut(&'c Contender<'a>, Bid<'a>, Range<usize>),
    ) {
        for step in self.moves {
            let first = runs.len();
            step.carry_out(units, |run| runs.push(*run));
            if step.is_applied {
                award(step.contender, step.bid, first..runs.len());
            }
        }
    }

    fn applied(&self) -> impl Iterator<Item = &Move<'c, 'a>> {
        self.moves.iter().filter(|step| step.is_applied)
    }

    fn applies(&self, contender: &Contender) -> bool {
        self.applied().any(|step| step.contender.index == contender.index)
    }

    /// Shipping gets at most one discount from each group, and no more than it costs.
    fn worth(&self, shipping_cost: i64) -> i64 {
        let with_shipping = self.applied().filter(|step| step.bid.worth_on_shipping() > 0);
        let mut of_groups =
            Vec::from_iter(with_shipping.map(|step| (step.contender.group, Reverse(step.bid.worth_on_shipping()))));
        of_groups.sort_unstable();
        of_groups.dedup_by_key(|(group, _)| *group);
        let on_shipping = of_groups.iter().fold(0, |sum: i64, (_, Reverse(worth))| sum.saturating_add(*worth));
        self.applied().map(|step| step.bid.amount).sum::<i64>() + on_shipping.min(shipping_cost)
    }

    fn strongest(&self) -> Option<TemplateId> {
        self.applied().min_by_key(|step| Reverse(step.bid.worth)).map(|step| step.contender.offer.template.id)
    }

    /// Every other contender that has no obstacle yet has lost to this stack.
    fn beats(mut self, losers: impl Iterator<Item = &'c Contender<'a>>) -> Self {
        let winner = self.strongest();
        self.obstacles.extend(losers.map(|loser| (loser.index, Obstacle::beaten_by(winner))));
        self
    }

    /// The obstacles are from another stack, whose winners may have lost since.
    fn knowing(mut self, mut earlier: Vec<(usize, Obstacle)>) -> Self {
        if earlier.is_empty() {
            return self;
        }
        let (applied, strongest) =
            (HashSet::from_iter(self.applied().map(|step| step.contender.offer.template.id)), self.strongest());
        for (_, obstacle) in earlier.iter_mut().filter(|(_, it)| it.beaten_by.is_some_and(|id| !applied.contains(&id)))
        {
            obstacle.beaten_by = strongest;
        }
        self.obstacles.splice(..0, earlier);
        self
    }
}

impl Move<'_, '_> {
    /// `note` is given the run of each part, before its discount.
    fn carry_out(&self, units: &mut Units, mut note: impl FnMut(&Run)) {
        for part in &self.bid.parts {
            let run = units.set_apart(part);
            note(units.get(run));
            if self.is_applied {
                units.discount(run, part.discount);
            }
        }
    }
}

/// The contenders are of one issuer and kind, and in the order of their turns. It leaves `units` as they were.
pub(super) fn choose<'c, 'a>(
    contenders: &[&'c Contender<'a>],
    products: &Products,
    units: &mut Units,
) -> Stack<'c, 'a> {
    let with_all = best_stack(contenders, products, units);
    let mut best_of = |is_wanted: &dyn Fn(&Contender) -> bool| {
        let (wanted, others): (Vec<_>, Vec<_>) = contenders.iter().copied().partition(|it| is_wanted(it));
        best_stack(&wanted, products, units).beats(others.into_iter())
    };
    let is_picked = |contender: &Contender| contender.candidate.origin == Origin::Wallet;
    let mut named =
        contenders.iter().filter(|it| matches!(it.candidate.origin, Origin::Named | Origin::NamedAutomatic));
    if !with_all.applied().any(|step| is_picked(step.contender)) || named.clone().all(|it| with_all.applies(it)) {
        return with_all;
    }

    // The wallet never displaces what was named, whether by being exclusive or by taking the cart below a minimum spend.
    let without_wallet = best_of(&|it| !is_picked(it));
    let kept = Vec::from_iter(named.by_ref().filter(|it| without_wallet.applies(it)));
    let keeps_named = |stack: &Stack| kept.iter().all(|it| stack.applies(it));
    if keeps_named(&with_all) {
        return with_all;
    }
    let mut stack =
        Some(best_of(&|it| !is_picked(it) || !it.terms().exclusive)).filter(keeps_named).unwrap_or(without_wallet);
    // A coupon that the cart does not meet keeps that reason.
    stack.obstacles.extend(with_all.obstacles.into_iter().filter(|(index, obstacle)| {
        obstacle.beaten_by.is_none() && contenders.iter().any(|it| it.index == *index && is_picked(it))
    }));
    stack
}

fn best_stack<'c, 'a>(contenders: &[&'c Contender<'a>], products: &Products, units: &mut Units) -> Stack<'c, 'a> {
    let mut others = contenders.to_vec();
    let exclusive = Vec::from_iter(others.extract_if(.., |it| it.terms().exclusive));
    if exclusive.is_empty() {
        return settle(others, products, units);
    }
    let (stacked, alone) = (settle(others, products, units), settle(exclusive, products, units));
    let shipping = contenders.iter().find_map(|contender| contender.shipping.as_deref());
    let shipping_cost = shipping.map_or(0, |shipping| units.of_products(shipping).map(|(_, run)| run.cost).sum());
    let (winner, loser) =
        if alone.worth(shipping_cost) > stacked.worth(shipping_cost) { (alone, stacked) } else { (stacked, alone) };
    let beaten = Vec::from_iter(loser.applied().map(|step| step.contender));
    winner.knowing(loser.obstacles).beats(beaten.into_iter())
}

/// A hold names only what applied, so a stack stands only once no winner has fallen out of it.
fn settle<'c, 'a>(mut contenders: Vec<&'c Contender<'a>>, products: &Products, units: &mut Units) -> Stack<'c, 'a> {
    let (mut obstacles, mut tries) = (Vec::new(), 0);
    loop {
        let mut stack = units.trying(|units| stack_groups(&contenders, products, units));
        if stack.fell_out.is_empty() {
            return stack.knowing(obstacles);
        }
        tries += 1;
        contenders
            .retain(|it| if tries <= SECOND_CHANCES { !stack.fell_out.contains(&it.index) } else { stack.applies(it) });
        obstacles.append(&mut stack.obstacles);
    }
}

/// Whose turn it is, by its place in a list.
#[derive(Clone, Copy)]
enum Due {
    Group(u32),
    Winner(u32),
}

/// A group whose units are not shared out yet.
#[derive(Default)]
struct Undecided<'c, 'a> {
    /// In the order of their turns.
    members: SmallVec<[&'c Contender<'a>; 4]>,
    has_been_tried: bool,
}

/// A group's units are shared out when its first winner has its turn. Each winner is then judged again at its own.
fn stack_groups<'c, 'a>(contenders: &[&'c Contender<'a>], products: &Products, units: &mut Units) -> Stack<'c, 'a> {
    let (Some(first), Some(last)) = (contenders.first(), contenders.last()) else { return Stack::default() };
    let turn_of = |contender: &Contender| (contender.turn - first.turn) as usize;
    let mut turns = vec![None; turn_of(last) + 1];
    let (lowest, highest) =
        contenders.iter().fold((u32::MAX, 0), |(low, high), it| (it.group.min(low), it.group.max(high)));
    let mut groups = Vec::from_iter((lowest..highest + 1).map(|_| Undecided::default()));
    for contender in contenders {
        let members = &mut groups[(contender.group - lowest) as usize].members;
        turns[turn_of(contender)] = members.is_empty().then_some(Due::Group(contender.group - lowest));
        members.push(contender);
    }
    let (moves, obstacles) = (Vec::with_capacity(contenders.len()), Vec::with_capacity(contenders.len()));
    let mut stack = Stack { moves, obstacles, fell_out: Vec::new() };
    let mut waiting = Vec::<(&Contender, Vec<Run>)>::new();
    for turn in 0..turns.len() {
        let group = match turns[turn] {
            None => continue,
            Some(Due::Group(place)) => &mut groups[place as usize],
            Some(Due::Winner(place)) => {
                let (winner, won) = &waiting[place as usize];
                stack.apply_to_what_it_won(winner, won, products, units);
                continue;
            }
        };
        let winners = group.decide(products, units, &mut stack);
        let Some(first_turn) = group.members.first().map(|first| turn_of(first)) else { continue };
        if turns[turn..first_turn].iter().skip(1).any(Option::is_some) {
            turns[first_turn] = turns[turn];
            continue;
        }
        for (contender, bid) in winners {
            let step = Move { contender, bid, is_applied: turn_of(contender) == first_turn };
            if step.is_applied {
                step.carry_out(units, |_| {});
            } else {
                let mut won = Vec::with_capacity(step.bid.parts.len());
                step.carry_out(units, |run| won.push(*run));
                turns[turn_of(contender)] = Some(Due::Winner(waiting.len() as u32));
                waiting.push((contender, won));
            }
            stack.moves.push(step);
        }
    }
    stack
}

impl<'c, 'a> Undecided<'c, 'a> {
    /// Only the winners stay members.
    fn decide(&mut self, products: &Products, units: &mut Units, stack: &mut Stack) -> Winners<'c, 'a> {
        let winners = Group { products, units, obstacles: &mut stack.obstacles }.decide(&self.members);
        if winners.len() < self.members.len() {
            let has_won = |member: &Contender| winners.iter().any(|(winner, _)| winner.index == member.index);
            stack.fell_out.extend(
                self.members.iter().filter(|it| self.has_been_tried && !has_won(it)).map(|member| member.index),
            );
            self.members.retain(|member| has_won(member));
        }
        self.has_been_tried = true;
        winners
    }
}

impl<'c, 'a> Stack<'c, 'a> {
    fn apply_to_what_it_won(
        &mut self,
        contender: &'c Contender<'a>,
        won: &[Run],
        products: &Products,
        units: &mut Units,
    ) {
        let bid = units.trying(|units| {
            let runs =
                SmallVec::<[usize; 8]>::from_iter(won.iter().flat_map(|won| units.within(won)).map(|(run, _)| run));
            runs.into_iter().for_each(|run| units.change(run).holder = Holder::Taken);
            contender.bid(products, units, |holder| holder == Holder::Taken)
        });
        let obstacle = match bid.map(|bid| (contender.objection_to(&bid), bid)) {
            Ok((None, bid)) => {
                let step = Move { contender, bid, is_applied: true };
                step.carry_out(units, |_| {});
                return self.moves.push(step);
            }
            Ok((Some(objection), _)) => objection.into(),
            Err(obstacle) => obstacle,
        };
        self.obstacles.push((contender.index, obstacle));
        self.fell_out.push(contender.index);
    }
}
