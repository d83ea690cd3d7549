//! One group's offers, against a plain and slow pricer that lays out every unit, and against a search of every order.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::{amount_off, cart, coupon, price};

const CARTS: usize = 2000;
/// Every price is a multiple of this, and so no percentage is rounded.
const STEP: i64 = 100;

#[derive(Clone, Copy, Debug)]
enum Gives {
    Percent(i64),
    OffEach(i64),
    PriceEach(i64),
    OffOrder(i64),
    /// The cheapest of each so many units is free.
    OneFreeIn(usize),
}

#[derive(Clone, Copy, Debug)]
struct Offer {
    gives: Gives,
    tag: Option<&'static str>,
}

#[derive(Clone, Copy, Debug)]
struct Unit {
    price: i64,
    tag: &'static str,
}

impl Offer {
    fn terms(self) -> Value {
        let each = json!({"buy": 0, "get": 1});
        let (discount, sets) = match self.gives {
            Gives::Percent(percent) => (json!({"type": "percent_off", "basis_points": 100 * percent}), Value::Null),
            Gives::OffEach(amount) => (amount_off(amount), each),
            Gives::PriceEach(amount) => (json!({"type": "fixed_price", "amount": amount}), each),
            Gives::OffOrder(amount) => (amount_off(amount), Value::Null),
            Gives::OneFreeIn(size) => {
                (json!({"type": "percent_off", "basis_points": 10_000}), json!({"buy": size - 1, "get": 1}))
            }
        };
        json!({"automatic": true, "discount": discount, "sets": sets, "line_tags": {"any": Vec::from_iter(self.tag)}})
    }

    fn covers(self, unit: &Unit) -> bool {
        self.tag.is_none_or(|tag| tag == unit.tag)
    }

    /// `None` for an offer that does not treat each unit by itself.
    fn off_one(self, unit: &Unit) -> Option<i64> {
        let off = match self.gives {
            Gives::Percent(percent) => unit.price * percent / 100,
            Gives::OffEach(amount) => amount.min(unit.price),
            Gives::PriceEach(amount) => (unit.price - amount).max(0),
            Gives::OffOrder(_) | Gives::OneFreeIn(_) => return None,
        };
        Some(if self.covers(unit) { off } else { 0 })
    }

    /// Its discount on those of the units that it may use, and the units that it leaves. They are the cheapest first.
    fn take(self, units: &[Unit], may_use: impl Fn(&Unit) -> bool) -> (i64, Vec<Unit>) {
        let is_usable = |unit: &Unit| self.covers(unit) && may_use(unit) && self.off_one(unit) != Some(0);
        let (own, mut left): (Vec<Unit>, Vec<Unit>) = units.iter().partition(|unit| is_usable(unit));
        let discount = match self.gives {
            Gives::OffOrder(amount) => amount.min(own.iter().map(|unit| unit.price).sum()),
            Gives::OneFreeIn(size) => {
                let sets = own.len() / size;
                left.extend(&own[sets..sets + own.len() % size]);
                own[..sets].iter().map(|unit| unit.price).sum()
            }
            _ => own.iter().filter_map(|unit| self.off_one(unit)).sum(),
        };
        left.sort_by_key(|unit| (unit.price, unit.tag));
        (discount, left)
    }
}

fn best_off_one(offers: &[Offer], unit: &Unit) -> i64 {
    offers.iter().filter_map(|offer| offer.off_one(unit)).max().unwrap_or(0)
}

fn unit_by_unit(offers: &[Offer], units: &[Unit]) -> i64 {
    units.iter().map(|unit| best_off_one(offers, unit)).sum()
}

/// The rule as a merchant is told it, for a group in which at most one offer does not treat each unit by itself.
fn by_the_rule(offers: &[Offer], units: &[Unit]) -> i64 {
    let taker = offers.iter().position(|offer| offer.off_one(&units[0]).is_none());
    let ways = taker.into_iter().flat_map(|place| {
        [offers[place].take(units, |_| true), offers[place].take(units, |unit| best_off_one(offers, unit) == 0)]
    });
    // Of two ways that give the same, the later displaces less.
    let (taken, left) =
        ways.chain([(0, units.to_vec())]).max_by_key(|(taken, left)| taken + unit_by_unit(offers, left)).unwrap();
    let first_with_most =
        |unit| offers.iter().position(|offer| offer.off_one(unit) == Some(best_off_one(offers, unit).max(1)));
    let has_won = |place: &usize| {
        taken > 0 && taker == Some(*place) || left.iter().any(|unit| first_with_most(unit) == Some(*place))
    };
    match Vec::from_iter((0..offers.len()).filter(has_won).map(|place| offers[place])) {
        winners if winners.len() < offers.len() => by_the_rule(&winners, units),
        _ => taken + unit_by_unit(offers, &left),
    }
}

/// The most that any of the offers give, in any order, if each takes what it can of what is left.
fn by_brute_force(offers: &[Offer], units: &[Unit]) -> i64 {
    let first = |place: usize| {
        let (mut others, (discount, left)) = (offers.to_vec(), offers[place].take(units, |_| true));
        others.remove(place);
        discount + by_brute_force(&others, &left)
    };
    (0..offers.len()).map(first).chain([unit_by_unit(offers, units)]).max().unwrap()
}

fn by_the_pricer(offers: &[Offer], units: &[Unit]) -> i64 {
    let lines = units.iter().map(|unit| json!({"unit_price": unit.price, "tags": [unit.tag]})).collect();
    price(&cart(lines), &Vec::from_iter(offers.iter().zip(1..).map(|(offer, number)| coupon(number, offer.terms()))))
        .discount
}

fn seeded_cases() -> impl Iterator<Item = (Vec<Offer>, Vec<Unit>)> {
    let amounts = |most: i64| (1..=most).prop_map(|steps| steps * STEP);
    let gives = prop_oneof![
        2 => (1..=10_i64).prop_map(|fives| Gives::Percent(5 * fives)),
        1 => amounts(5).prop_map(Gives::OffEach),
        1 => amounts(20).prop_map(Gives::PriceEach),
        1 => amounts(15).prop_map(Gives::OffOrder),
        2 => (2..=4_usize).prop_map(Gives::OneFreeIn),
    ];
    let offer =
        (gives, select(&[None, Some("x"), Some("y"), Some("z")][..])).prop_map(|(gives, tag)| Offer { gives, tag });
    let line = (amounts(30), select(&["x", "y", "z"][..]), 1..=3_usize)
        .prop_map(|(price, tag, count)| vec![Unit { price, tag }; count]);
    let cases = (vec(offer, 2..=4), vec(line, 1..=4));
    let mut runner = TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() });
    (0..CARTS).map(move |_| {
        let (offers, lines) = cases.new_tree(&mut runner).unwrap().current();
        let mut units = lines.concat();
        units.sort_by_key(|unit| (unit.price, unit.tag));
        (offers, units)
    })
}

#[test]
fn a_group_gives_what_the_plain_pricer_does() {
    let mut compared = 0;
    for (offers, units) in seeded_cases() {
        if offers.iter().filter(|offer| offer.off_one(&units[0]).is_none()).count() <= 1 {
            assert_eq!(by_the_pricer(&offers, &units), by_the_rule(&offers, &units), "{offers:?} {units:?}");
            compared += 1;
        }
    }
    assert!(compared > CARTS / 2);
}

#[test]
fn each_unit_gets_its_best_offer_within_its_floor_and_that_offers_cap() {
    for (number, (mut offers, units)) in seeded_cases().enumerate() {
        offers.retain(|offer| offer.off_one(&units[0]).is_some());
        let floor = |unit: &Unit| if unit.tag == "x" { unit.price * (number % 5) as i64 / 4 } else { 0 };
        let cap = |place: usize| [100, 30, 10][(number + place) % 3];
        let listed = |unit: &Unit| if unit.tag == "z" { 0 } else { (unit.price - 9 * STEP).max(0) };
        let best = |unit: &Unit| {
            let capped = offers
                .iter()
                .enumerate()
                .map(|(place, it)| it.off_one(unit).unwrap().min(unit.price * cap(place) / 100));
            capped.fold(listed(unit), i64::max).min(unit.price - floor(unit))
        };
        let mut terms = Vec::from_iter(offers.iter().map(|offer| offer.terms()));
        terms
            .iter_mut()
            .enumerate()
            .for_each(|(place, terms)| terms["max_total_basis_points"] = json!(100 * cap(place)));
        terms.push(
            json!({"automatic": true, "discount": {"type": "price_list"}, "prices": {"x": 9 * STEP, "y": 9 * STEP}}),
        );
        let line = |unit: &Unit| json!({"unit_price": unit.price, "sku": unit.tag, "tags": [unit.tag], "floor_price": floor(unit)});

        let priced = price(
            &cart(units.iter().map(line).collect()),
            &Vec::from_iter(terms.into_iter().zip(1..).map(|(it, id)| coupon(id, it))),
        );

        assert_eq!(
            Vec::from_iter(priced.lines.iter().map(|line| line.discount)),
            Vec::from_iter(units.iter().map(best)),
            "{number} {offers:?} {units:?}"
        );
    }
}

/// The reference on pricing states these figures.
#[test]
fn a_group_seldom_falls_short_of_a_search_of_every_order_and_never_of_its_best_offer() {
    let (mut short, mut missed, mut most) = (0, 0, 0);
    for (offers, units) in seeded_cases() {
        let (given, best) = (by_the_pricer(&offers, &units), by_brute_force(&offers, &units));
        let best_single = offers.iter().map(|offer| offer.take(&units, |_| true).0).max().unwrap();
        assert!(given >= best_single, "{offers:?} {units:?}");
        (short, missed, most) = (short + usize::from(given < best), missed + (best - given).max(0), most + best);
    }
    assert_eq!((short, missed * 1000 / most), (39, 5), "short on {short} carts, by {missed} of {most}");
}
