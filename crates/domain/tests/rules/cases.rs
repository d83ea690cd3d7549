use chrono::DateTime;
use domain::Refusal::{self, *};
use domain::input::MAX_SAFE_INTEGER;
use domain::orders::price::Price;
use domain::orders::pricing;
use domain::orders::pricing::{Candidate, Origin};
use domain::orders::refund::{Return, Returned};
use serde_json::json;

use crate::{amount_of, amount_off, candidate, cart, coupon, price, units_of};

fn discounts(price: &Price) -> Vec<i64> {
    price.lines.iter().map(|line| line.discount).collect()
}

fn obstacles(price: &Price) -> Vec<(Refusal, Option<i64>)> {
    price.unusable.iter().map(|unusable| (unusable.reason, unusable.shortfall)).collect()
}

#[test]
fn odd_cents_go_to_the_largest_remainders_and_then_the_earlier_lines() {
    let off_200 = [coupon(1, json!({"discount": amount_off(200)}))];
    let even = cart(json!([{"unit_price": 700}, {"unit_price": 700}, {"unit_price": 700}]));
    assert_eq!(discounts(&price(&even, &off_200)), [67, 67, 66]);
    let uneven = cart(json!([{"unit_price": 0}, {"unit_price": 100}, {"unit_price": 200}, {"unit_price": 400}]));
    assert_eq!(discounts(&price(&uneven, &off_200)), [0, 29, 57, 114]);
}

#[test]
fn a_platform_coupon_is_one_use_across_shops() {
    let cart = cart(json!([{"shop_id": "a", "unit_price": 2000}, {"shop_id": "b", "unit_price": 4000}]));
    let price = price(&cart, &[coupon(1, json!({"discount": amount_off(600)}))]);
    assert_eq!((discounts(&price), price.applied.len()), (vec![200, 400], 1));
}

#[test]
fn a_percentage_is_rounded_half_up_once_and_then_capped() {
    let percent = |cap: Option<i64>| json!({"type": "percent_off", "basis_points": 1500, "max_amount": cap});
    let mut yen = cart(json!([{"unit_price": 1999}]));
    yen.currency = "JPY".to_owned().try_into().unwrap();
    assert_eq!(price(&yen, &[coupon(1, json!({"currency": "JPY", "discount": percent(None)}))]).discount, 300);
    assert_eq!(price(&yen, &[coupon(1, json!({"currency": "JPY", "discount": percent(Some(299))}))]).discount, 299);

    let pennies = cart(json!([{"unit_price": 3}, {"unit_price": 3}, {"unit_price": 4}]));
    assert_eq!(price(&pennies, &[coupon(1, json!({"discount": percent(None)}))]).discount, 2);
    assert_eq!(obstacles(&price(&yen, &[coupon(1, json!({"discount": percent(None)}))])), [(CurrencyMismatch, None)]);
}

#[test]
fn a_goods_coupon_never_pays_for_shipping() {
    let cart = cart(json!([{"unit_price": 1200}, {"unit_price": 400, "kind": "shipping"}]));
    assert_eq!(price(&cart, &[coupon(1, json!({"discount": amount_off(2000)}))]).total, 400);
}

#[test]
fn the_minimum_counts_only_the_coupons_own_lines_before_any_discount() {
    let cart = cart(json!([
        {"shop_id": "a", "sku": "hat", "unit_price": 3000}, {"shop_id": "a", "sku": "cap", "unit_price": 1000},
        {"shop_id": "b", "sku": "hat", "unit_price": 9000}, {"shop_id": "a", "unit_price": 500, "kind": "shipping"},
    ]));
    let hats = coupon(1, json!({"shop_id": "a", "skus": ["hat"], "min_spend": 5000, "discount": amount_off(1)}));
    let shipping =
        coupon(2, json!({"shop_id": "a", "applies_to": "shipping", "min_spend": 4001, "discount": amount_off(1)}));
    let elsewhere = coupon(3, json!({"shop_id": "c", "min_spend": 1, "discount": amount_off(1)}));
    let expected = [(BelowMinSpend, Some(2000)), (BelowMinSpend, Some(1)), (NoEligibleLines, None)];
    assert_eq!(obstacles(&price(&cart, &[hats, shipping, elsewhere])), expected);

    let shop = coupon(1, json!({"shop_id": "b", "discount": amount_off(8000)}));
    let platform = coupon(2, json!({"min_spend": 13_000, "discount": {"type": "percent_off", "basis_points": 1000}}));
    assert_eq!(discounts(&price(&cart, &[platform, shop])), [300, 100, 8100, 0]);
}

#[test]
fn of_rivals_the_largest_wins_then_the_earliest_to_expire_but_a_code_beats_the_wallet() {
    let cart = cart(json!([{"unit_price": 1000}]));
    let rivals =
        [100, 300, 300, 200].into_iter().zip(1..).map(|(off, n)| coupon(n, json!({"discount": amount_off(off)})));
    let rivals: Vec<_> = rivals.collect();
    let named = price(&cart, &rivals);
    assert_eq!((named.applied[0].template_id.0.as_u128(), obstacles(&named)), (3, vec![(NotStackable, None); 3]));

    let code = Candidate { coupon_id: None, code: Some("SMALL"), ..candidate(&rivals[0]) };
    assert_eq!(
        pricing::price(
            &cart,
            &[Candidate { origin: Origin::Wallet, ..candidate(&rivals[1]) }, code],
            DateTime::UNIX_EPOCH
        )
        .discount,
        100
    );
}

#[test]
fn a_budget_never_pays_part_of_a_discount_and_a_coupon_is_never_spent_for_nothing() {
    let cart = cart(json!([{"shop_id": "a", "unit_price": 1000}]));
    let short = coupon(1, json!({"discount": amount_off(500), "budget": 499}));
    let smaller = coupon(2, json!({"discount": amount_off(100), "budget": 100}));
    let priced = price(&cart, &[short, smaller.clone()]);
    assert_eq!((priced.discount, obstacles(&priced)), (100, vec![(BudgetExhausted, None)]));

    let everything = coupon(3, json!({"shop_id": "a", "discount": amount_off(1000)}));
    assert_eq!(obstacles(&price(&cart, &[smaller, everything])), [(NoEligibleLines, None)]);
}

#[test]
fn the_largest_cart_is_exact_and_a_larger_one_is_refused() {
    let all_but_a_bit = coupon(1, json!({"discount": {"type": "percent_off", "basis_points": 9999}}));
    let largest = cart(json!([{"unit_price": MAX_SAFE_INTEGER - 1}, {"unit_price": 1}]));
    assert_eq!(price(&largest, &[all_but_a_bit]).total, 900_719_925_474);

    assert!(cart(json!([{"unit_price": MAX_SAFE_INTEGER}, {"unit_price": 1}])).check().is_err());
    assert!(cart(json!([{"unit_price": MAX_SAFE_INTEGER, "quantity": MAX_SAFE_INTEGER}])).check().is_err());
}

#[test]
fn a_refund_uses_the_stored_split_and_rounds_the_running_total_down() {
    let cart = cart(json!([{"unit_price": 3000}, {"unit_price": 7000}]));
    let priced = price(&cart, &[coupon(1, json!({"discount": amount_off(1000)}))]);
    let mut returned = Returned::default();
    let amounts = [0, 1].map(|line| returned.take_back(&cart, &priced, Some(&units_of(line, 1))).unwrap()[0].amount);
    assert_eq!(amounts, [2700, 6300]);
    assert_eq!(returned.take_back(&cart, &priced, None), Err(RefundExceedsOrder.into()));

    let cart = crate::cart(json!([{"unit_price": 700, "quantity": 3}]));
    let priced = price(&cart, &[coupon(1, json!({"discount": amount_off(200)}))]);
    let mut returned = Returned::default();
    let amounts = [(); 3].map(|()| returned.take_back(&cart, &priced, Some(&units_of(0, 1))).unwrap()[0].amount);
    assert_eq!(amounts, [633, 633, 634]);
}

#[test]
fn an_amount_is_refunded_and_the_units_then_share_what_is_left() {
    let cart = cart(json!([{"unit_price": 700, "quantity": 3.0}]));
    let priced = price(&cart, &[coupon(1, json!({"discount": amount_off(200)}))]);
    let mut returned = Returned::default();
    let mut refund = |part: &[Return]| {
        returned.take_back(&cart, &priced, Some(part)).map(|lines| (lines[0].amount, lines[0].discount_reversed))
    };
    assert_eq!(refund(&amount_of(0, 1901)), Err(RefundExceedsOrder.into()));
    assert_eq!(refund(&amount_of(0, 500)), Ok((500, 52)));
    assert_eq!([(); 3].map(|()| refund(&units_of(0, 1)).unwrap()), [(466, 50), (467, 49), (467, 49)]);
    assert_eq!(refund(&amount_of(0, 1)), Err(RefundExceedsOrder.into()));
}

#[test]
fn a_set_is_split_over_the_units_that_took_part_however_many_there_are() {
    let free = json!({"type": "percent_off", "basis_points": 10_000});
    let three_for_two = [coupon(1, json!({"discount": free, "sets": {"buy": 2, "get": 1}}))];
    let three = cart(json!([{"unit_price": 900}, {"unit_price": 600}, {"unit_price": 300}, {"unit_price": 0}]));
    assert_eq!(discounts(&price(&three, &three_for_two)), [150, 100, 50, 0]);
    let trillions = cart(json!([{"unit_price": 7, "quantity": 3_000_000_000_001_i64}]));
    assert_eq!(price(&trillions, &three_for_two).discount, 7_000_000_000_000);
}

#[test]
fn an_exclusive_coupon_in_the_wallet_never_displaces_a_named_one() {
    let cart = cart(json!([{"unit_price": 1000}]));
    let (small, large) = (
        coupon(1, json!({"discount": amount_off(100)})),
        coupon(2, json!({"discount": amount_off(900), "exclusive": true})),
    );
    let with = |origin| {
        pricing::price(&cart, &[candidate(&small), Candidate { origin, ..candidate(&large) }], DateTime::UNIX_EPOCH)
    };
    assert_eq!([with(Origin::Wallet).discount, with(Origin::Named).discount], [100, 900]);
}
