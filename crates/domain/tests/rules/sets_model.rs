//! Offers on sets, against a model that lays out every unit and tries every choice.

use domain::orders::cart::Cart;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::properties::simple_discounts;
use crate::{amount_off, cart, coupon, price};

/// The model counts in these parts of a minor unit, which every quantity below divides.
const PARTS: i64 = 12;

#[derive(Clone, Copy)]
struct Unit {
    price: i64,
    can_get: bool,
    can_buy: bool,
}

fn lines() -> impl Strategy<Value = Vec<Value>> {
    let tags = select(vec![json!(["get"]), json!(["buy"]), json!(["get", "buy"]), json!([])]);
    let line = (prop_oneof![0..3_i64, 0..2000_i64], 1..=3_i64, tags).prop_map(
        |(price, quantity, tags)| json!({"shop_id": "a", "unit_price": price, "quantity": quantity, "tags": tags}),
    );
    vec(line, 1..5)
}

fn set_offers() -> impl Strategy<Value = Value> {
    let further = (proptest::bool::weighted(0.3), select(&[None, None, Some("cheapest"), Some("dearest")][..]));
    (simple_discounts(), 0..3, 1..4, any::<bool>(), proptest::option::weighted(0.3, 1..3), further).prop_map(|(discount, buy, get, is_apart, max, (up_to, pick))| {
        let buy_tags = (is_apart && buy > 0).then(|| json!({"any": ["buy"]}));
        json!({"discount": discount, "line_tags": {"any": ["get"]}, "sets": {"buy": buy, "get": get, "buy_tags": buy_tags, "max": max, "up_to": up_to, "pick": pick}})
    })
}

fn units(cart: &Cart, earlier: &[i64], offer: &Value) -> Vec<Unit> {
    let buy_tag = if offer["sets"]["buy_tags"].is_null() { "get" } else { "buy" };
    let of_line = |(line, earlier): (&domain::orders::cart::CartLine, &i64)| {
        let has = |wanted| line.tags.iter().any(|tag| tag.as_str() == wanted);
        let unit = Unit {
            price: (line.total() - earlier) * PARTS / line.quantity.get(),
            can_get: has("get"),
            can_buy: has(buy_tag),
        };
        vec![unit; line.quantity.get() as usize]
    };
    cart.lines.iter().zip(earlier).flat_map(of_line).filter(|unit| unit.price > 0).collect()
}

fn modelled_discount(units: &[Unit], offer: &Value) -> i64 {
    let number = |value: &Value| value.as_i64();
    let (sets, discount) = (&offer["sets"], &offer["discount"]);
    let (buy, get) = (number(&sets["buy"]).unwrap() as usize, number(&sets["get"]).unwrap() as usize);
    let is_fixed_price = discount["type"] == "fixed_price";
    let takes_dearest = sets["pick"].as_str().map_or(is_fixed_price, |pick| pick == "dearest");
    // Each choice of `get` units that leaves enough to buy, in the order in which they are grouped.
    let choices = (0..1_u32 << units.len()).filter_map(|mask| {
        let (chosen, rest): (Vec<_>, Vec<_>) = units.iter().enumerate().partition(|(place, _)| mask >> place & 1 == 1);
        let count = chosen.len().div_ceil(get);
        let is_allowed = (chosen.len() % get == 0 || sets["up_to"] == true)
            && chosen.iter().all(|(_, unit)| unit.can_get)
            && rest.iter().filter(|(_, unit)| unit.can_buy).count() >= count * buy
            && number(&sets["max"]).is_none_or(|max| count as i64 <= max);
        let mut prices: Vec<i64> = chosen.iter().map(|(_, unit)| unit.price).collect();
        prices.sort_by_key(|price| if takes_dearest { -price } else { *price });
        is_allowed.then_some(prices)
    });
    let best = choices
        .max_by_key(|prices| (prices.len(), prices.iter().sum::<i64>() * if takes_dearest { 1 } else { -1 }))
        .unwrap();
    let (set_prices, amount) =
        (best.chunks(get).map(|set| set.iter().sum::<i64>()), number(&discount["amount"]).unwrap_or(0) * PARTS);
    let ten_thousandths = match number(&discount["basis_points"]) {
        Some(points) => set_prices.sum::<i64>() * points,
        None if is_fixed_price => set_prices.map(|price| (price - amount).max(0) * 10_000).sum(),
        None => set_prices.map(|price| price.min(amount) * 10_000).sum(),
    };
    ((ten_thousandths + PARTS * 5000) / (PARTS * 10_000)).min(number(&discount["max_amount"]).unwrap_or(i64::MAX))
}

/// How much more the pricer gives than the model, after an earlier discount.
fn beside_the_model(mut lines: Vec<Value>, offer: &Value, earlier: Option<Value>) -> i64 {
    lines.iter_mut().enumerate().for_each(|(place, line)| line["sku"] = json!(place.to_string()));
    let (cart, mut coupons) = (cart(json!(lines)), Vec::new());
    if let Some(mut terms) = earlier {
        terms["shop_id"] = json!("a");
        coupons.push(coupon(1, terms));
    }
    let before = price(&cart, &coupons);
    coupons.push(coupon(2, offer.clone()));
    let after = price(&cart, &coupons);

    assert!(cart.lines.iter().zip(&after.lines).all(|(line, priced)| priced.discount <= line.total()));
    let earlier: Vec<i64> = before.lines.iter().map(|line| line.discount).collect();
    after.discount - before.discount - modelled_discount(&units(&cart, &earlier, offer), offer)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn a_set_offer_gives_what_the_model_does(lines in lines(), offer in set_offers(), earlier in proptest::option::of(1..1500_i64)) {
        let off_each = earlier.map(|amount| json!({"discount": amount_off(amount), "sets": {"buy": 0, "get": 1}}));
        prop_assert_eq!(beside_the_model(lines, &offer, off_each), 0);
    }

    /// What a line's units cost need then not divide evenly, and the pricer rounds where it takes some of them.
    #[test]
    fn after_an_amount_off_the_order_it_is_within_a_minor_unit_a_line(lines in lines(), offer in set_offers(), earlier in 1..1500_i64) {
        let most = lines.len() as i64;
        let more = beside_the_model(lines, &offer, Some(json!({"discount": amount_off(earlier)})));
        prop_assert!(more.abs() <= most, "{more} more");
    }

    #[test]
    fn splitting_or_moving_a_line_does_not_change_a_set_offer(mut lines in lines(), offer in set_offers(), place in any::<Index>()) {
        let offer = [coupon(1, offer)];
        let whole = price(&cart(json!(lines)), &offer).discount;
        let mut line = lines.remove(place.index(lines.len()));
        let quantity = std::mem::replace(&mut line["quantity"], json!(1)).as_u64().unwrap();
        lines.extend(vec![line; quantity as usize]);
        prop_assert_eq!(price(&cart(json!(lines)), &offer).discount, whole);
    }
}
