//! Worked cases of what each unit costs, and of how a group's offers share the units out.

use chrono::DateTime;
use domain::Refusal::{self, *};
use domain::orders::cart::Cart;
use domain::orders::price::Price;
use domain::orders::pricing::{self, Candidate, Origin};
use domain::orders::refund::Returned;
use serde_json::{Value, json};

use crate::{Owned, amount_off, candidate, cart, coupon, price, units_of};

pub fn percent(percent: i64) -> Value {
    json!({"type": "percent_off", "basis_points": 100 * percent})
}

/// An automatic offer on the lines with a tag, or with "" on all, and `more` laid over that.
pub fn offer(discount: Value, tag: &str, more: Value) -> Value {
    let mut terms =
        json!({"automatic": true, "discount": discount, "line_tags": {"any": Vec::from_iter(tag.split_whitespace())}});
    terms.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    terms
}

pub fn sale(off: i64, tag: &str) -> Value {
    offer(percent(off), tag, json!({}))
}

fn code(discount: Value) -> Value {
    json!({"discount": discount})
}

fn sets(buy: i64, get: i64, max: Option<i64>) -> Value {
    json!({"sets": {"buy": buy, "get": get, "max": max}})
}

pub fn socks_free_with_shoes() -> Value {
    offer(percent(100), "socks", json!({"sets": {"buy": 1, "get": 1, "buy_tags": {"any": ["shoes"]}}}))
}

/// In a group of its own, after the others.
pub fn then(mut terms: Value) -> Value {
    (terms["stack_group"], terms["priority"]) = (json!("later"), json!(1));
    terms
}

/// Each line is its quantity, its price and its tags.
pub fn lines(lines: &[(i64, i64, &str)]) -> Cart {
    let line = |(quantity, price, tags): &(i64, i64, &str)| json!({"quantity": quantity, "unit_price": price, "tags": Vec::from_iter(tags.split_whitespace())});
    cart(lines.iter().map(line).collect())
}

pub fn numbered(offers: impl IntoIterator<Item = Value>) -> Vec<Owned> {
    offers.into_iter().zip(1..).map(|(terms, number)| coupon(number, terms)).collect()
}

pub fn priced(offers: impl IntoIterator<Item = Value>, cart: &[(i64, i64, &str)]) -> Price {
    price(&lines(cart), &numbered(offers))
}

pub fn priced_from(origin: Origin, offers: impl IntoIterator<Item = Value>, cart: &[(i64, i64, &str)]) -> Price {
    let offers = numbered(offers);
    let candidates = Vec::from_iter(offers.iter().map(|offer| Candidate { origin, ..candidate(offer) }));
    pricing::price(&lines(cart), &candidates, DateTime::UNIX_EPOCH)
}

pub fn discounts(price: &Price) -> Vec<i64> {
    price.lines.iter().map(|line| line.discount).collect()
}

/// Each with the number of the offer that beat it.
fn reasons(price: &Price) -> Vec<(Refusal, Option<i64>, Option<u128>)> {
    price.unusable.iter().map(|it| (it.reason, it.shortfall, it.beaten_by.map(|id| id.0.as_u128()))).collect()
}

#[test]
fn each_unit_goes_to_the_offer_that_takes_most_off_it() {
    assert_eq!(
        priced([sale(20, "shoes"), sale(10, "socks")], &[(1, 10_000, "shoes"), (1, 1000, "socks")]).discount,
        2100
    );
    let cart = [(1, 10_000, "shoes brand"), (1, 10_000, "shoes"), (1, 5000, "brand")];
    assert_eq!(discounts(&priced([sale(20, "shoes"), sale(30, "brand")], &cart)), [3000, 2000, 1500]);
    let off_each = offer(amount_off(300), "", sets(0, 1, None));
    assert_eq!(discounts(&priced([off_each, sale(10, "")], &[(1, 5000, ""), (1, 500, "")])), [500, 300]);
}

#[test]
fn a_code_takes_the_units_that_a_sale_leaves() {
    let cart = [(1, 10_000, "sale"), (1, 10_000, "")];
    assert_eq!(discounts(&priced([sale(30, "sale"), code(percent(15))], &cart)), [3000, 1500]);
    assert_eq!(discounts(&priced([sale(30, "sale"), code(amount_off(1000))], &cart)), [3000, 1000]);
}

#[test]
fn an_amount_off_the_order_leaves_no_unit_for_a_second() {
    let from = |amount, spend: i64| offer(amount_off(amount), "", json!({"min_spend": spend}));
    let price = priced([from(500, 5000), from(1000, 10_000)], &[(2, 6000, "")]);
    assert_eq!((price.discount, reasons(&price)), (1000, vec![(NotStackable, None, Some(2))]));
}

#[test]
fn a_set_displaces_a_sale_only_where_that_gives_more() {
    let three_for_two = || offer(percent(100), "", sets(2, 1, None));
    assert_eq!(priced([three_for_two(), sale(10, "")], &[(4, 1000, "")]).discount, 1100);
    let price = priced([three_for_two(), sale(40, "")], &[(4, 1000, "")]);
    assert_eq!((price.discount, reasons(&price)), (1600, vec![(NotStackable, None, Some(2))]));
}

#[test]
fn a_set_comes_before_an_amount_off_the_order_if_both_then_apply() {
    let offers = [offer(percent(100), "socks", sets(2, 1, None)), offer(amount_off(1000), "", json!({}))];
    assert_eq!(priced(offers, &[(3, 900, "socks"), (1, 5000, "")]).discount, 1900);
}

#[test]
fn one_coupon_applies_in_a_group_and_one_that_adds_nothing_is_not_spent() {
    let on = |tag| json!({"discount": percent(10), "line_tags": {"any": [tag]}});
    let cart = [(1, 10_000, "shoes"), (1, 1000, "socks")];
    let price = priced([on("shoes"), on("socks")], &cart);
    assert_eq!((price.discount, reasons(&price)), (1000, vec![(NotStackable, None, Some(1))]));
    let price = priced([on("shoes"), sale(10, "shoes"), on("socks")], &cart);
    assert_eq!((price.discount, reasons(&price)), (1100, vec![(NotStackable, None, Some(2))]));
}

#[test]
fn a_later_offer_sees_what_each_unit_really_still_costs() {
    let gift = || offer(percent(100), "gift", sets(0, 1, Some(1)));
    assert_eq!(priced([gift(), then(gift())], &[(1, 6000, ""), (2, 400, "gift")]).total, 6000);
    let once = |buy| offer(percent(100), "", sets(buy, 1, Some(1)));
    assert_eq!(priced([once(3), then(once(6))], &[(11, 1000, "")]).discount, 2000);
    let price = priced([socks_free_with_shoes(), then(sale(25, "shoes"))], &[(1, 8000, "shoes"), (1, 2000, "socks")]);
    // Without the gift they would cost 6000 and 2000, so it is spread as 1500 and 500.
    assert_eq!((price.total, discounts(&price)), (6000, vec![3500, 500]));
    let price = priced([socks_free_with_shoes(), then(sale(50, "socks"))], &[(1, 8000, "shoes"), (1, 500, "socks")]);
    assert_eq!((price.total, reasons(&price)), (8000, vec![(NoEligibleLines, None, None)]));
}

#[test]
fn a_set_with_nothing_to_buy_keeps_its_discount_to_its_own_units() {
    assert_eq!(
        discounts(&priced([offer(amount_off(300), "", sets(0, 1, None))], &[(1, 5000, ""), (1, 500, "")])),
        [300, 300]
    );
    let gift = offer(percent(100), "", sets(0, 1, Some(1)));
    assert_eq!(discounts(&priced([gift], &[(1, 400, ""), (1, 400, "")])), [400, 0]);

    let cart = lines(&[(1, 2000, ""), (1, 600, ""), (1, 400, "")]);
    let price = price(&cart, &numbered([offer(json!({"type": "fixed_price", "amount": 500}), "", sets(0, 1, None))]));
    let refund = |line| Returned::default().take_back(&cart, &price, Some(&units_of(line, 1))).unwrap()[0].amount;
    assert_eq!([0, 1, 2].map(refund), [500, 500, 400]);
}

#[test]
fn a_gift_does_not_pay_its_own_threshold() {
    let gift = || {
        offer(
            percent(100),
            "gift",
            json!({"sets": {"buy": 0, "get": 1, "max": 1}, "min_spend": 6000, "min_spend_on": "cart"}),
        )
    };
    assert_eq!(reasons(&priced([gift()], &[(1, 4500, ""), (1, 1500, "gift")])), [(BelowMinSpend, Some(1500), None)]);
    assert_eq!(reasons(&priced([gift()], &[(1, 4000, ""), (1, 1500, "gift")])), [(BelowMinSpend, Some(2000), None)]);
    assert_eq!(priced([gift()], &[(1, 4500, ""), (2, 1500, "gift")]).discount, 1500);
}

#[test]
fn a_threshold_counts_the_lines_that_another_offer_wins() {
    let offers = [sale(30, "sale"), offer(percent(10), "", json!({"min_spend": 10_000}))];
    assert_eq!(discounts(&priced(offers, &[(1, 9000, "sale"), (1, 1000, "")])), [2700, 100]);
}

#[test]
fn an_offer_that_cannot_apply_after_all_leaves_its_units_to_the_runner_up() {
    let cart = [(1, 10_000, "shoes"), (1, 1000, "")];
    let price = priced([offer(percent(30), "shoes", json!({"budget": 2999})), sale(10, "")], &cart);
    assert_eq!((price.discount, reasons(&price)), (1100, vec![(BudgetExhausted, None, None)]));
    // A budget has to cover only the units that its offer wins.
    assert_eq!(priced([sale(30, "shoes"), offer(percent(10), "", json!({"budget": 100}))], &cart).discount, 3100);

    let late = offer(percent(50), "", json!({"priority": 2, "min_spend": 11_000, "min_spend_after_discounts": true}));
    let price = priced([sale(10, ""), then(sale(10, "")), late], &cart);
    assert_eq!((price.discount, reasons(&price)), (1100 + 990, vec![(BelowMinSpend, Some(1100), None)]));
}

#[test]
fn a_groups_winners_each_keep_their_own_priority() {
    let offers = [
        sale(50, "shoes"),
        then(offer(amount_off(200), "", sets(0, 1, None))),
        offer(percent(50), "socks", json!({"priority": 2})),
    ];
    assert_eq!(discounts(&priced(offers, &[(1, 1000, "shoes"), (1, 1000, "socks")])), [500 + 200, 200 + 400]);
}

#[test]
fn an_offer_that_is_alone_in_its_group_applies_if_it_gives_more_than_the_others_together() {
    let with = |amount| {
        [sale(20, "shoes"), sale(10, "socks"), offer(amount_off(amount), "hats", json!({"alone_in_group": true}))]
    };
    let cart = [(1, 10_000, "shoes"), (1, 1000, "socks"), (1, 5000, "hats")];
    assert_eq!(discounts(&priced(with(2100), &cart)), [2000, 100, 0]);
    assert_eq!(discounts(&priced(with(2101), &cart)), [0, 0, 2101]);
}

#[test]
fn a_template_that_was_stored_without_the_term_is_alone_in_its_group() {
    let mut stored = serde_json::to_value(&coupon(1, sale(10, "")).template.terms).unwrap();
    assert_eq!(stored.as_object_mut().unwrap().remove("alone_in_group"), Some(json!(false)));
    assert!(crate::parse::<domain::offers::terms::Terms>(&stored).alone_in_group);
}

#[test]
fn the_limit_of_fifty_discounts_is_for_one_unit() {
    let tags = Vec::from_iter((0..60).map(|number| format!("sku{number}")));
    let prices = tags.iter().map(|tag| offer(json!({"type": "fixed_price", "amount": 900}), tag, sets(0, 1, None)));
    assert_eq!(priced(prices, &Vec::from_iter(tags.iter().map(|tag| (1, 1000, tag.as_str())))).applied.len(), 60);

    let stacked = tags[..51].iter().map(|group| offer(amount_off(1), "", json!({"stack_group": group})));
    let price = priced(stacked, &[(1, 1000, "")]);
    assert_eq!((price.discount, reasons(&price)), (50, vec![(TooManyDiscounts, None, None)]));
}

#[test]
fn an_amount_that_the_cart_cannot_use_up_is_not_picked_from_the_wallet_and_can_still_be_named() {
    let (goodwill, coffee) = (|| code(amount_off(2500)), [(1, 320, "")]);
    let price = priced_from(Origin::Wallet, [goodwill(), code(percent(10))], &coffee);
    assert_eq!((price.discount, reasons(&price)), (32, vec![(WouldLoseValue, None, None)]));
    assert_eq!(priced_from(Origin::Wallet, [goodwill()], &[(1, 2500, "")]).total, 0);
    assert_eq!(priced([goodwill()], &coffee).total, 0);
}

#[test]
fn only_the_twenty_nearest_of_the_automatic_offers_are_listed() {
    let from = |step: i64| offer(amount_off(1), "", json!({"min_spend": 1000 + step}));
    let price = priced_from(Origin::Automatic, (1..=30).rev().map(from), &[(1, 1000, "")]);
    assert!(price.unusable.iter().map(|it| it.shortfall.unwrap()).eq((1..=20).rev()), "{:?}", reasons(&price));
}

#[test]
fn quantities_in_the_billions_are_priced_exactly() {
    let offers = [sale(15, ""), then(offer(percent(100), "", sets(2, 1, None)))];
    assert_eq!(priced(offers, &[(3_000_000_000, 10, "")]).total, 17_000_000_000);
}

#[test]
fn no_more_automatic_offers_apply_than_a_hold_can_name() {
    let tags = Vec::from_iter((0..1001).map(|number| format!("t{number}")));
    let cart = Vec::from_iter(tags.iter().zip(10_000..).map(|(tag, price)| (1, price, tag.as_str())));
    let offers = tags
        .iter()
        .flat_map(|tag| [sale(50, tag), then(offer(amount_off(if tag == "t7" { 1 } else { 9 }), tag, json!({})))]);

    let price = priced_from(Origin::Automatic, offers.take(2001), &cart);

    assert_eq!(price.applied.len(), pricing::MAX_AUTOMATIC_APPLIED);
    assert_eq!(reasons(&price), [(TooManyDiscounts, None, None)]);
    assert_eq!(price.lines[7].allocations.len(), 1);
}

fn with_free_shipping(mut terms: Value) -> Value {
    terms["shipping_discount"] = percent(100);
    terms
}

fn with_shipping(offers: impl IntoIterator<Item = Value>) -> Price {
    let lines = json!([
        {"unit_price": 5000, "tags": ["a"]}, {"unit_price": 5000, "tags": ["b"]}, {"unit_price": 900, "kind": "shipping"},
    ]);
    price(&cart(lines), &numbered(offers))
}

#[test]
fn shipping_gets_one_discount_from_a_group_and_counts_once() {
    let small = |tag| with_free_shipping(offer(amount_off(100), tag, json!({})));
    assert_eq!(with_shipping([small("a"), small("b")]).discount, 1100);
    for rival in [json!({}), json!({"alone_in_group": true}), json!({"exclusive": true})] {
        assert!(with_shipping([small("a"), small("b"), offer(percent(15), "", rival)]).discount >= 1500);
    }
    let stacked = with_shipping([small("a"), then(small("b")), offer(percent(15), "", json!({"exclusive": true}))]);
    assert_eq!(stacked.discount, 1500);
    assert_eq!(with_shipping([with_free_shipping(sale(20, "a")), sale(15, "b"), small("b")]).discount, 2650);
    let half = |tag| offer(percent(10), tag, json!({"shipping_discount": percent(50)}));
    assert_eq!(discounts(&with_shipping([half("a"), half("b")])), [500, 500, 450]);
}

#[test]
fn the_order_of_a_lines_tags_does_not_matter() {
    let total = |tags| {
        priced([offer(percent(100), "", sets(0, 1, Some(1))), then(sale(50, "a"))], &[(1, 1000, tags), (1, 1000, "m")])
            .total
    };
    assert_eq!([total("z a"), total("z a z")], [total("a z"); 2]);
}

#[test]
fn no_kind_of_gift_counts_towards_its_own_minimum_spend() {
    let terms = json!({"sets": {"buy": 0, "get": 1, "max": 1}, "min_spend": 6000, "min_spend_on": "cart"});
    let capped = json!({"type": "percent_off", "basis_points": 10_000, "max_amount": 2000});
    for discount in [capped, amount_off(1500), json!({"type": "fixed_price", "amount": 0})] {
        let price = priced([offer(discount, "gift", terms.clone())], &[(1, 4500, ""), (1, 1500, "gift")]);
        assert_eq!(reasons(&price), [(BelowMinSpend, Some(1500), None)]);
    }
    assert_eq!(priced([offer(amount_off(1000), "gift", terms)], &[(1, 4500, ""), (1, 1500, "gift")]).discount, 1000);
}

#[test]
fn fewer_sets_are_formed_when_all_would_leave_too_little_spend() {
    let off = |sets: Value, min_spend: i64, quantity| {
        priced([offer(percent(100), "", json!({"sets": sets, "min_spend": min_spend}))], &[(quantity, 1000, "")])
            .discount
    };
    assert_eq!(
        [4, 5, 6, 7, 9].map(|quantity| off(json!({"buy": 1, "get": 2}), 3000, quantity)),
        [0, 2000, 2000, 4000, 6000]
    );
    assert_eq!(off(json!({"buy": 0, "get": 1}), 777_000, 1_000_000_000), 1000 * (1_000_000_000 - 777));
}

#[test]
fn a_named_coupon_that_wins_nothing_leaves_its_turn_to_the_wallet() {
    let on = |tag: &str, off| json!({"discount": percent(off), "line_tags": {"any": [tag]}});
    let offers = numbered([sale(30, "a"), on("a", 10), on("b", 20)]);
    let candidates =
        [candidate(&offers[0]), candidate(&offers[1]), Candidate { origin: Origin::Wallet, ..candidate(&offers[2]) }];
    let price = pricing::price(&lines(&[(1, 10_000, "a"), (1, 5000, "b")]), &candidates, DateTime::UNIX_EPOCH);
    assert_eq!((price.discount, reasons(&price)), (4000, vec![(NotStackable, None, Some(1))]));
}

#[test]
fn each_winner_of_a_group_applies_at_its_own_turn() {
    let offers =
        [sale(10, "a"), offer(percent(50), "", json!({"stack_group": "x"})), offer(amount_off(1000), "b", json!({}))];
    assert_eq!(discounts(&priced(offers, &[(1, 5000, "a"), (1, 5000, "b")])), [2750, 3500]);
    let after_discounts = offer(amount_off(1000), "", json!({"min_spend": 10_000, "min_spend_after_discounts": true}));
    let price = priced([sale(30, "a"), after_discounts], &[(1, 6000, "a"), (1, 5000, "")]);
    assert_eq!((price.discount, reasons(&price)), (1800, vec![(BelowMinSpend, Some(800), None)]));
}

#[test]
fn a_loser_is_beaten_by_an_offer_that_applies() {
    let price =
        priced([sale(10, ""), sale(5, ""), offer(percent(50), "", json!({"exclusive": true}))], &[(1, 1000, "")]);
    assert_eq!(reasons(&price), [(NotStackable, None, Some(3)); 2]);
}
