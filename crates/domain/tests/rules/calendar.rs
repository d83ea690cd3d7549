//! Worked cases of bundles, gifts, floors, caps and price lists.

use chrono::DateTime;
use domain::Refusal::{self, *};
use domain::offers::draft::TemplateDraft;
use domain::orders::price::Price;
use domain::orders::pricing::Origin;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::by_the_unit::{discounts, numbered, offer, percent, priced, priced_from, sale, socks_free_with_shoes, then};
use crate::{amount_off, cart, parse, price};

fn fixed_price(amount: i64) -> Value {
    json!({"type": "fixed_price", "amount": amount})
}

fn bundle(discount: Value, parts: &[&str]) -> Value {
    let parts =
        Vec::from_iter(parts.iter().map(|tags| json!({"tags": {"any": Vec::from_iter(tags.split_whitespace())}})));
    offer(discount, "", json!({"sets": {"parts": parts}}))
}

fn mug_from_6000(more: Value) -> Value {
    let mut terms = offer(
        percent(100),
        "",
        json!({"skus": ["MUG"], "sets": {"buy": 0, "get": 1, "max": 1}, "min_spend": 6000, "min_spend_on": "cart"}),
    );
    terms.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    terms
}

/// With each missing part as its tags or SKUs, and its quantity.
fn lack(price: &Price) -> (Refusal, Option<i64>, Vec<String>) {
    let unusable = &price.unusable[0];
    let parts = unusable.missing.iter().map(|part| {
        let names =
            part.tags.iter().flat_map(|tags| tags.any.iter()).chain(part.skus.iter().flat_map(|skus| skus.iter()));
        format!("{} {}", part.quantity.get(), Vec::from_iter(names.map(|name| name.as_str())).join("|"))
    });
    (unusable.reason, unusable.shortfall, parts.collect())
}

#[test]
fn a_meal_deal_takes_one_of_each_part_and_says_which_are_missing() {
    let deal = || [bundle(fixed_price(500), &["main", "snack", "drink"])];

    let mains = priced_from(Origin::Automatic, deal(), &[(3, 350, "main")]);
    assert_eq!(lack(&mains), (BelowMinQuantity, Some(2), vec!["1 snack".to_owned(), "1 drink".to_owned()]));
    let meals = priced(deal(), &[(3, 350, "main"), (3, 120, "snack"), (3, 180, "drink")]);
    assert_eq!((meals.total, discounts(&meals)), (1500, vec![242, 83, 125]));
    let trillions = priced(deal(), &[(1 << 40, 350, "main"), (1 << 41, 120, "snack"), (1 << 42, 180, "drink")]);
    assert_eq!(trillions.discount, 150 << 40);
}

#[test]
fn a_unit_that_fits_two_parts_serves_once_and_a_cheap_one_spoils_nothing() {
    let pair = || [bundle(fixed_price(1200), &["x", "x y"])];

    assert_eq!(lack(&priced(pair(), &[(1, 1000, "x")])).1, Some(1));
    assert_eq!(priced(pair(), &[(2, 1000, "x")]).discount, 800);
    assert_eq!(priced(pair(), &[(2, 1000, "x"), (2, 10, "y")]).discount, 800);
    assert_eq!(priced(pair(), &[(1 << 40, 1000, "x"), (1 << 40, 10, "y")]).discount, 400 << 40);
}

#[test]
fn a_bundle_that_saves_nothing_leaves_its_units_to_a_sale() {
    let offers = [bundle(fixed_price(1000), &["x", "y"]), sale(10, "")];

    assert_eq!(priced(offers, &[(1, 900, "x"), (1, 900, "y"), (1, 300, "x"), (1, 300, "y")]).discount, 860);
}

#[test]
fn a_set_takes_up_to_so_many_and_the_units_that_it_is_told_to() {
    let pods = || {
        [offer(
            percent(50),
            "pods",
            json!({"sets": {"buy": 1, "get": 4, "up_to": true, "buy_tags": {"any": ["machine"]}}}),
        )]
    };
    assert_eq!(priced(pods(), &[(1, 9000, "machine"), (3, 400, "pods")]).discount, 600);
    assert_eq!(priced(pods(), &[(1, 9000, "machine"), (9, 400, "pods")]).discount, 800);
    assert_eq!(lack(&priced(pods(), &[(3, 400, "pods")])), (BelowMinQuantity, Some(1), vec!["1 machine".to_owned()]));
    assert_eq!(lack(&priced(pods(), &[(1, 9000, "machine")])), (NoEligibleLines, None, vec!["1 pods".to_owned()]));

    let three_for_two = |pick| [offer(percent(100), "", json!({"sets": {"buy": 2, "get": 1, "pick": pick}}))];
    let given =
        |cart: &[_]| ["cheapest", "cheapest_in_set", "dearest"].map(|pick| priced(three_for_two(pick), cart).discount);
    assert_eq!(given(&[(3, 5000, ""), (1, 100, "")]), [100, 5000, 5000]);
    assert_eq!(given(&[(1, 900, ""), (1, 800, ""), (3, 500, ""), (1, 200, ""), (1, 100, "")]), [300, 700, 1700]);
}

#[test]
fn a_gift_is_due_only_once_it_is_earned_and_can_be_given() {
    let lacks = |terms: Value, cart: &[_]| lack(&priced_from(Origin::Automatic, [terms], cart));

    assert_eq!(lacks(mug_from_6000(json!({})), &[(1, 7000, "")]), (GiftDue, Some(1), vec!["1 MUG".to_owned()]));
    assert_eq!(lacks(mug_from_6000(json!({})), &[(1, 4500, "")]), (BelowMinSpend, Some(1500), vec![]));
    assert_eq!(lacks(socks_free_with_shoes(), &[(1, 8000, "shoes")]), (GiftDue, Some(1), vec!["1 socks".to_owned()]));
    assert_eq!(
        lacks(socks_free_with_shoes(), &[(1, 500, "socks")]),
        (BelowMinQuantity, Some(1), vec!["1 shoes".to_owned()])
    );
    for (terms, cart, reason) in [
        (mug_from_6000(json!({"budget": 0})), vec![(1, 7000, "")], BudgetExhausted),
        (mug_from_6000(json!({"shop_id": "elsewhere"})), vec![(1, 7000, "")], NoEligibleLines),
        (socks_free_with_shoes(), vec![(1, 8000, "shoes"), (1, 0, "socks")], NoEligibleLines),
        (socks_free_with_shoes(), vec![(1, 8000, "hats")], NoEligibleLines),
    ] {
        assert_eq!(lack(&priced([terms], &cart)), (reason, None, vec![]));
    }
}

#[test]
fn only_the_goods_that_match_count_towards_a_threshold() {
    let on = |more: Value| offer(percent(100), "", more);
    let shipping =
        numbered([on(json!({"applies_to": "shipping", "min_spend": 5000, "spend_tags": {"none": ["giftcard"]}}))]);
    let lines = json!([{"unit_price": 1000}, {"unit_price": 5000, "tags": ["giftcard"]}, {"unit_price": 495, "kind": "shipping"}]);
    assert_eq!(lack(&price(&cart(lines), &shipping)), (BelowMinSpend, Some(4000), vec![]));

    let cheese = || [offer(percent(10), "cheese", json!({"min_quantity": 2, "spend_tags": {"any": ["wine"]}}))];
    assert_eq!(priced(cheese(), &[(2, 1000, "wine"), (1, 900, "cheese")]).discount, 90);
    assert_eq!(lack(&priced(cheese(), &[(1, 1000, "wine"), (5, 900, "cheese")])).1, Some(1));
    // The gift is not among what counts, and so takes nothing from it.
    let gift = offer(
        percent(100),
        "gift",
        json!({"sets": {"buy": 0, "get": 1, "max": 1}, "min_spend": 2000, "spend_tags": {"any": ["wine"]}}),
    );
    assert_eq!(priced([gift], &[(2, 1000, "wine"), (1, 900, "gift")]).discount, 900);
}

#[test]
fn a_later_offer_can_keep_to_full_prices_or_within_a_total() {
    let later = |more| then(offer(percent(20), "", more));
    let cart = [(1, 10_000, "sale"), (1, 10_000, "")];

    assert_eq!(discounts(&priced([sale(30, "sale"), later(json!({"undiscounted_only": true}))], &cart)), [3000, 2000]);
    assert_eq!(
        discounts(&priced([sale(30, "sale"), later(json!({"max_total_basis_points": 4000}))], &cart)),
        [4000, 2000]
    );
    assert_eq!(lack(&priced([sale(50, ""), later(json!({"max_total_basis_points": 4000}))], &cart)).0, NoEligibleLines);
    // The shoes that earned a gift still cost what they did.
    let after_gift = priced(
        [socks_free_with_shoes(), later(json!({"undiscounted_only": true}))],
        &[(1, 8000, "shoes"), (1, 500, "socks")],
    );
    assert_eq!(after_gift.total, 6400);
}

#[test]
fn a_floor_trims_a_percentage_and_moves_an_amount_to_other_lines() {
    let lines = cart(
        json!([{"unit_price": 1000, "floor_price": 800}, {"unit_price": 1000}, {"unit_price": 100, "floor_price": 150}]),
    );
    let given = |discount| discounts(&price(&lines, &numbered([offer(discount, "", json!({}))])));

    assert_eq!(given(percent(30)), [200, 300, 0]);
    assert_eq!(given(amount_off(1000)), [200, 800, 0]);
    assert_eq!(given(amount_off(5000)), [200, 1000, 0]);
    assert_eq!(given(json!({"type": "percent_off", "basis_points": 3000, "max_amount": 250})), [100, 150, 0]);
}

#[test]
fn a_unit_at_its_floor_neither_spoils_a_set_nor_makes_a_dearer_one_free() {
    let offers = numbered([offer(percent(100), "", json!({"sets": {"buy": 2, "get": 1}}))]);
    let given = |quantity: i64, at_floor: i64| {
        let lines =
            json!([{"unit_price": 1000, "quantity": quantity}, {"unit_price": at_floor, "floor_price": at_floor}]);
        price(&cart(lines), &offers).discount
    };

    assert_eq!([given(3, 500), given(2, 500), given(2, 2000)], [1000, 0, 1000]);
}

#[test]
fn a_gift_that_is_trimmed_pays_nothing_towards_its_threshold_and_is_not_called_free() {
    let capped = || mug_from_6000(json!({"max_total_basis_points": 5000}));
    for (terms, floor) in [(mug_from_6000(json!({})), 1), (capped(), 0)] {
        let lines = json!([{"unit_price": 5500}, {"sku": "MUG", "unit_price": 850, "floor_price": floor}]);
        assert_eq!(lack(&price(&cart(lines), &numbered([terms]))), (BelowMinSpend, Some(500), vec![]));
    }
    assert_eq!(lack(&priced([capped()], &[(1, 7000, "")])).0, NoEligibleLines);
}

#[test]
fn a_price_list_competes_unit_by_unit_and_makes_nothing_dearer() {
    let list = offer(json!({"type": "price_list"}), "", json!({"prices": {"A": 450, "B": 950, "C": 2000}}));
    let lines =
        cart(["A", "B", "C", "D"].iter().map(|sku| json!({"sku": sku, "unit_price": 1000, "quantity": 2})).collect());

    assert_eq!(discounts(&price(&lines, &numbered([list.clone()]))), [1100, 100, 0, 0]);
    assert_eq!(discounts(&price(&lines, &numbered([list, sale(10, "")]))), [1100, 200, 200, 200]);
}

#[test]
fn terms_that_contradict_each_other_are_refused_by_their_field() {
    let (list, part) = (json!({"type": "price_list"}), json!({"skus": ["A"]}));
    for (terms, field) in [
        (json!({"sets": {"parts": [part], "buy": 1}}), "sets.buy"),
        (json!({"sets": {"parts": [part], "get": 1}}), "sets.get"),
        (json!({"sets": {"parts": [part], "up_to": true}}), "sets.up_to"),
        (json!({"sets": {"parts": [part], "buy_tags": {"any": ["a"]}}}), "sets.buy_tags"),
        (json!({"sets": {"parts": []}}), "sets.parts"),
        (json!({"sets": {"parts": [part, {"skus": []}]}}), "sets.parts[1].skus"),
        (json!({"sets": {"parts": [part]}, "skus": ["B"]}), "sets.parts[0].skus"),
        (json!({"sets": {"parts": [{"tags": {"all": ["a"], "none": ["a"]}}]}}), "sets.parts[0].tags"),
        (json!({"sets": {"parts": [{"tags": {"any": ["a"]}}]}, "line_tags": {"none": ["a"]}}), "sets.parts[0].tags"),
        (json!({"sets": {"get": 1}}), "sets.buy"),
        (json!({"sets": {"buy": 1}}), "sets.get"),
        (json!({"sets": {"buy": 1, "get": 1, "buy_tags": {"any": ["a"]}, "pick": "cheapest_in_set"}}), "sets.pick"),
        (json!({"spend_tags": {"any": ["a"], "none": ["a"]}, "min_spend": 1}), "spend_tags"),
        (json!({"spend_tags": {"any": ["a"]}}), "spend_tags"),
        (json!({"prices": {"A": 1}}), "prices"),
        (json!({"discount": list}), "prices"),
        (json!({"discount": list, "prices": {}}), "prices"),
        (json!({"discount": list, "prices": {"A": 1}, "skus": ["A"]}), "skus"),
        (json!({"discount": list, "prices": {"A": 1}, "sets": {"buy": 1, "get": 1}}), "sets"),
        (json!({"shipping_discount": list}), "shipping_discount"),
    ] {
        let mut draft = json!({"name": "x", "currency": "EUR", "discount": percent(10), "stock": 1, "ends_at": "2099-01-01T00:00:00Z"});
        draft.as_object_mut().unwrap().extend(terms.as_object().unwrap().clone());
        let built = parse::<TemplateDraft>(&draft).build(Uuid::nil().into(), None, None, DateTime::UNIX_EPOCH);
        assert_eq!(built.unwrap_err().field, field, "{terms}");
    }
}
