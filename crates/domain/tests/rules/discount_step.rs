//! Carts whose discounts must be multiples of a step.

use domain::Refusal;
use domain::orders::cart::Cart;
use domain::orders::refund::Returned;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::properties::{carts, wallets};
use crate::{amount_of, amount_off, cart, coupon, price, units_of};

fn in_hundreds(lines: Value) -> Cart {
    Cart { discount_step: Some(100.try_into().unwrap()), ..cart(lines) }
}

#[test]
fn a_percentage_is_rounded_to_the_step_and_an_offers_amounts_in_the_direction_that_gives_less() {
    let cart = in_hundreds(json!([{"sku": "x", "unit_price": 199_000}]));
    let percent = |cap: Option<i64>| json!({"type": "percent_off", "basis_points": 1500, "max_amount": cap});
    for (terms, discount) in [
        (json!({"discount": percent(None)}), 29_900),
        (json!({"discount": percent(Some(29_899))}), 29_800),
        (json!({"discount": percent(None), "budget": 29_899}), 0),
        (json!({"discount": amount_off(199)}), 100),
        (json!({"discount": amount_off(99)}), 0),
        (json!({"discount": {"type": "fixed_price", "amount": 99_901}}), 99_000),
        (json!({"discount": {"type": "price_list"}, "prices": {"x": 99_901}}), 99_000),
    ] {
        assert_eq!(price(&cart, &[coupon(1, terms.clone())]).discount, discount, "{terms}");
    }
    let short = price(&cart, &[coupon(1, json!({"discount": amount_off(100), "min_spend": 199_001}))]);
    assert_eq!((short.unusable[0].reason, short.unusable[0].shortfall), (Refusal::BelowMinSpend, Some(100)));
    let few = price(&cart, &[coupon(1, json!({"discount": amount_off(100), "min_quantity": 3}))]);
    assert_eq!((few.unusable[0].reason, few.unusable[0].shortfall), (Refusal::BelowMinQuantity, Some(2)));
}

#[test]
fn refunds_keep_to_the_step_and_what_does_not_is_refused() {
    let cart = in_hundreds(json!([{"unit_price": 700, "quantity": 3}]));
    let (priced, mut returned) =
        (price(&cart, &[coupon(1, json!({"discount": amount_off(200)}))]), Returned::default());
    let refusal = returned.take_back(&cart, &priced, Some(&amount_of(0, 150))).unwrap_err();
    assert!(format!("{refusal:?}").contains("lines[0].amount"), "{refusal:?}");
    let amounts = [(); 3].map(|()| returned.take_back(&cart, &priced, Some(&units_of(0, 1))).unwrap()[0].amount);
    assert_eq!(amounts, [600, 600, 700]);

    let refusal = in_hundreds(json!([{"unit_price": 700}, {"unit_price": 750}])).check().unwrap_err();
    assert!(format!("{refusal:?}").contains("cart.lines[1].unit_price"), "{refusal:?}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn every_share_is_a_multiple_and_no_floor_or_budget_is_passed(mut cart in carts(), offers in wallets(), step in select(&[5_i64, 10, 100][..])) {
        cart.discount_step = Some(step.try_into().unwrap());
        cart.lines.0.iter_mut().for_each(|line| line.unit_price = (line.unit_price.get() / step * step).try_into().unwrap());
        let priced = price(&cart, &offers);
        prop_assert!(priced.allocations().all(|share| share.amount > 0 && share.amount % step == 0));
        prop_assert_eq!(priced.allocations().map(|share| share.amount).sum::<i64>(), priced.discount);
        prop_assert_eq!(priced.total + priced.discount, cart.lines.iter().map(|line| line.total()).sum::<i64>());
        prop_assert!(priced.total >= cart.lines.iter().map(|line| line.floor() * line.quantity.get()).sum());
        for applied in &priced.applied {
            let offer = offers.iter().find(|it| it.template.id == applied.template_id).unwrap();
            prop_assert!(offer.template.budget.is_none_or(|budget| applied.amount <= budget));
        }
    }
}
