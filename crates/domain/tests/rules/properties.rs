use std::collections::HashMap;

use chrono::DateTime;
use domain::offers::terms::LineKind;
use domain::orders::cart::Cart;
use domain::orders::price::Price;
use domain::orders::pricing::{self, Candidate, Origin};
use domain::orders::refund::Returned;
use domain::orders::split::split;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{Owned, amount_of, amount_off, candidate, cart, coupon, price, units_of};

const SHOPS: &[Option<&str>] = &[None, Some("a"), Some("b")];
const KINDS: &[&str] = &["goods", "goods", "shipping"];

pub fn carts() -> impl Strategy<Value = Cart> {
    let prices = prop_oneof![0..4_i64, 0..5000_i64, 0..5000_i64, 0..1_i64 << 45];
    let line = (select(SHOPS), select(KINDS), select(&["x", "y"][..]), prices, 1..8_i64, proptest::option::weighted(0.2, 0..3000)).prop_map(
        |(shop, kind, sku, price, quantity, floor)| {
            json!({"shop_id": shop, "kind": kind, "sku": sku, "tags": [sku], "unit_price": price, "quantity": quantity, "floor_price": floor})
        },
    );
    vec(line, 1..8).prop_map(|lines| cart(json!(lines)))
}

pub fn simple_discounts() -> impl Strategy<Value = Value> {
    let percent = (prop_oneof![1..=10_000, Just(10_000)], proptest::option::weighted(0.3, 1..3000))
        .prop_map(|(points, cap)| json!({"type": "percent_off", "basis_points": points, "max_amount": cap}));
    let fixed_price = (0..4000).prop_map(|amount| json!({"type": "fixed_price", "amount": amount}));
    prop_oneof![(1..9000_i64).prop_map(amount_off), Just(amount_off(100)), percent, fixed_price]
}

/// Up to three of the terms that go beyond a plain coupon.
fn promotions() -> impl Strategy<Value = Vec<(&'static str, Value)>> {
    let limits = || {
        (
            proptest::option::of(1..3),
            select(&[None, None, Some("cheapest"), Some("cheapest_in_set"), Some("dearest")][..]),
        )
    };
    let sets = (0..3, 1..3, any::<bool>(), limits()).prop_map(
        |(buy, get, up_to, (max, pick))| json!({"buy": buy, "get": get, "up_to": up_to, "max": max, "pick": pick}),
    );
    let part = (proptest::option::of(Just(["x"])), 1..3)
        .prop_map(|(skus, quantity)| json!({"skus": skus, "quantity": quantity}));
    let bundles =
        (vec(part, 1..4), limits()).prop_map(|(parts, (max, pick))| json!({"parts": parts, "max": max, "pick": pick}));
    let term = prop_oneof![
        3 => select(&["g", "h", "i"][..]).prop_map(|group| ("stack_group", json!(group))),
        2 => Just(("automatic", json!(true))),
        1 => Just(("alone_in_group", json!(true))),
        1 => Just(("line_tags", json!({"any": ["y"]}))),
        1 => Just(("exclusive", json!(true))),
        1 => (-1..2).prop_map(|priority| ("priority", json!(priority))),
        2 => sets.prop_map(|sets| ("sets", sets)),
        1 => Just(("line_tags", json!({"none": ["y"]}))),
        2 => bundles.prop_map(|sets| ("sets", sets)),
        1 => Just(("undiscounted_only", json!(true))),
        1 => (1..=10_000).prop_map(|most| ("max_total_basis_points", json!(most))),
        1 => Just(("spend_tags", json!({"none": ["y"]}))),
        1 => (0..4000, 0..4000).prop_map(|(x, y)| ("prices", json!({"x": x, "y": y}))),
        1 => Just(("min_quantity", json!(4))),
        1 => Just(("min_spend_on", json!("cart"))),
        2 => Just(("min_spend_after_discounts", json!(true))),
        2 => simple_discounts().prop_map(|discount| ("shipping_discount", discount)),
    ];
    vec(term, 0..4)
}

pub fn wallets() -> impl Strategy<Value = Vec<Owned>> {
    let tiered = (simple_discounts(), simple_discounts()).prop_map(|(low, high)| {
        json!({"type": "tiered", "tiers": [{"min_spend": 4000, "discount": low}, {"min_spend": 9000, "discount": high}]})
    });
    let discount = prop_oneof![4 => simple_discounts(), 1 => tiered];
    let limits = (
        proptest::option::weighted(0.3, Just(["x"])),
        select(&[0, 0, 4000][..]),
        proptest::option::weighted(0.2, 1..5000),
    );
    let terms = (select(SHOPS), select(KINDS), limits, discount, promotions()).prop_map(|(shop, kind, (skus, minimum, budget), discount, promotion)| {
        let mut terms = json!({"shop_id": shop, "applies_to": kind, "skus": skus, "min_spend": minimum, "budget": budget, "discount": discount});
        promotion.into_iter().for_each(|(name, value)| terms[name] = value);
        if terms["exclusive"] == true {
            terms["stack_group"] = Value::Null;
        }
        if terms.get("prices").is_some() {
            (terms["discount"], terms["skus"], terms["sets"]) = (json!({"type": "price_list"}), Value::Null, Value::Null);
        }
        if minimum == 0 {
terms["spend_tags"] = Value::Null;
}
        if kind == "shipping" {
            terms["shipping_discount"] = Value::Null;
        }
        terms
    });
    vec(terms, 0..12).prop_map(|all| all.into_iter().zip(1..).map(|(terms, number)| coupon(number, terms)).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn each_share_is_within_one_of_exact(weights in vec(0..1_i64 << 49, 1..12), part in any::<Index>()) {
        let whole: i64 = weights.iter().sum();
        let amount = part.index(whole as usize + 1) as i64;
        let shares = split(amount, &weights);
        prop_assert_eq!(shares.iter().sum::<i64>(), amount);
        for (share, weight) in shares.into_iter().zip(weights) {
            let error = i128::from(share) * i128::from(whole) - i128::from(amount) * i128::from(weight);
            prop_assert!(share <= weight && error.abs() < i128::from(whole.max(1)));
        }
    }

    #[test]
    fn shares_sum_to_the_discount_and_no_line_goes_below_zero(cart in carts(), wallet in wallets()) {
        let price = price(&cart, &wallet);
        for (line, priced) in cart.lines.iter().zip(&price.lines) {
            prop_assert!((0..=line.total()).contains(&priced.discount));
            prop_assert_eq!(priced.allocations.iter().map(|share| share.amount).sum::<i64>(), priced.discount);
        }
        for applied in &price.applied {
            let shares = price.lines.iter().flat_map(|line| &line.allocations).filter(|share| share.template_id == applied.template_id);
            prop_assert_eq!(shares.map(|share| share.amount).sum::<i64>(), applied.amount);
            let template = wallet.iter().map(|owned| &owned.template).find(|template| template.id == applied.template_id).unwrap();
            prop_assert!((1..=template.budget.unwrap_or(i64::MAX)).contains(&applied.amount));
        }
        prop_assert_eq!(price.applied.iter().map(|applied| applied.amount).sum::<i64>(), price.discount);
        prop_assert_eq!(price.total, cart.lines.iter().map(|line| line.total()).sum::<i64>() - price.discount);
        prop_assert_eq!(price.applied.len() + price.unusable.len(), wallet.len());
    }

    /// A set's discount is spread over its paid units at the end, and so is left out here.
    #[test]
    fn no_line_goes_below_its_floor_or_past_a_cap_that_every_offer_has(cart in carts(), mut wallet in wallets(), cap in 1..=10_000_i64) {
        wallet.retain(|owned| owned.template.terms.sets.as_ref().is_none_or(|sets| sets.paid() == 0));
        for (line, priced) in cart.lines.iter().zip(price(&cart, &wallet).lines) {
            prop_assert!(line.total() - priced.discount >= line.floor() * line.quantity.get());
        }
        for Owned { template, .. } in &mut wallet {
            (template.terms.max_total_basis_points, template.terms.shipping_discount) = (cap.try_into().ok(), None);
        }
        let price = price(&cart, &wallet);
        prop_assert!(i128::from(price.discount) * 10_000 <= i128::from(price.subtotal) * i128::from(cap));
    }

    #[test]
    fn the_order_of_coupons_does_not_matter(
        cart in carts(),
        (wallet, shuffled) in wallets().prop_flat_map(|wallet| (Just(wallet.clone()), Just(wallet).prop_shuffle())),
    ) {
        let mut reordered = price(&cart, &shuffled);
        reordered.unusable.sort_by_key(|unusable| unusable.template_id);
        prop_assert_eq!(price(&cart, &wallet), reordered);
    }

    #[test]
    fn naming_what_a_quote_applied_gives_the_same_price(cart in carts(), mut wallet in wallets()) {
        let quoted = price(&cart, &wallet);
        wallet.retain(|owned| quoted.applied.iter().any(|applied| applied.template_id == owned.template.id));
        prop_assert_eq!(price(&cart, &wallet), Price { unusable: Vec::new(), ..quoted });
    }

    #[test]
    fn naming_what_a_quote_picked_from_the_wallet_gives_the_same_price(cart in carts(), mut wallet in wallets()) {
        let picked = |owned| match candidate(owned) {
            named @ Candidate { origin: Origin::Named, .. } => Candidate { origin: Origin::Wallet, ..named },
            automatic => Candidate { origin: Origin::Automatic, ..automatic },
        };
        let quoted = pricing::price(&cart, &Vec::from_iter(wallet.iter().map(picked)), DateTime::UNIX_EPOCH);
        wallet.retain(|owned| quoted.applied.iter().any(|applied| applied.template_id == owned.template.id));
        prop_assert_eq!(price(&cart, &wallet), Price { unusable: Vec::new(), ..quoted });
    }

    #[test]
    fn moving_and_splitting_lines_changes_no_discount(cart in carts(), wallet in wallets(), places in vec(any::<Index>(), 56)) {
        let mut units = Vec::new();
        for line in cart.lines.iter() {
            for place in &places[units.len()..][..line.quantity.get() as usize] {
                let mut unit = serde_json::to_value(line).unwrap();
                unit["quantity"] = json!(1);
                units.insert(place.index(units.len() + 1), unit);
            }
        }
        prop_assert_eq!(price(&crate::cart(json!(units)), &wallet).applied, price(&cart, &wallet).applied);
    }

    #[test]
    fn a_group_gives_at_least_what_its_best_offer_would(cart in carts(), mut wallet in wallets()) {
        for Owned { template, .. } in &mut wallet {
            let terms = &mut template.terms;
            (terms.shop_id, terms.stack_group, terms.applies_to, terms.shipping_discount) = (None, None, LineKind::Goods, None);
        }
        let best = wallet.iter().map(|owned| price(&cart, std::slice::from_ref(owned)).discount).max().unwrap_or(0);
        prop_assert!(price(&cart, &wallet).discount >= best);
    }

    #[test]
    fn any_sequence_of_refunds_sums_to_what_was_paid(cart in carts(), wallet in wallets(), steps in vec((any::<Index>(), prop_oneof![1..4_i64, -3000..0_i64]), 0..20)) {
        let price = price(&cart, &wallet);
        let mut returned = Returned::default();
        let mut lines = Vec::new();
        for (line, step) in steps {
            let line = line.index(cart.lines.len());
            let part = if step > 0 { units_of(line, step) } else { amount_of(line, -step) };
            lines.extend(returned.take_back(&cart, &price, Some(&part)).unwrap_or_default());
        }
        lines.extend(returned.take_back(&cart, &price, None).unwrap_or_default());

        prop_assert!(lines.iter().all(|line| line.amount >= 0 && line.discount_reversed >= 0));
        prop_assert_eq!(lines.iter().map(|line| line.amount).sum::<i64>(), price.total);
        let mut reversed = HashMap::new();
        lines.iter().flat_map(|line| &line.allocations).for_each(|share| *reversed.entry(share.template_id).or_insert(0) += share.amount);
        prop_assert_eq!(reversed, price.applied.iter().map(|applied| (applied.template_id, applied.amount)).collect::<HashMap<_, _>>());
    }
}
