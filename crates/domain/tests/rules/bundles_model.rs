//! Bundles, against a model that tries every place for every unit.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{cart, coupon, price};

const TAGS: &[&str] = &["a", "b", "c", "d"];

type Tags = Vec<&'static str>;

/// For each number of bundles that the units can make, the least and the most that those can be worth.
fn worths(units: &[(i64, &Tags)], parts: &[(Tags, usize)]) -> BTreeMap<usize, (i64, i64)> {
    let mut by_counts = BTreeMap::from([(vec![0; parts.len()], (0, 0))]);
    for (price, tags) in units {
        for (counts, (least, most)) in by_counts.clone() {
            for part in (0..parts.len()).filter(|part| parts[*part].0.iter().any(|tag| tags.contains(tag))) {
                let mut counts = counts.clone();
                counts[part] += 1;
                let worth = by_counts.entry(counts).or_insert((i64::MAX, 0));
                *worth = (worth.0.min(least + price), worth.1.max(most + price));
            }
        }
    }
    let of_bundles = |count: usize| by_counts.get(&Vec::from_iter(parts.iter().map(|(_, size)| count * size))).copied();
    (0..).map_while(|count| Some((count, of_bundles(count)?))).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1000) })]

    #[test]
    fn a_bundle_gives_what_the_model_does(
        lines in vec((1..1000_i64, 1..4_usize, subsequence(TAGS, 1..3)), 1..7),
        parts in vec((subsequence(TAGS, 1..3), 1..3_usize), 1..5),
        fixed_price in 1..3000_i64,
    ) {
        let units = Vec::from_iter(lines.iter().flat_map(|(price, quantity, tags)| vec![(*price, tags); *quantity]));
        let worths = worths(&units, &parts);
        let cart_of = |lines: &[(i64, usize, Tags)]| cart(lines.iter().map(|(price, count, tags)| json!({"unit_price": price, "quantity": count, "tags": tags})).collect());
        let terms = |discount: Value, pick: Option<&str>| {
            let parts = Vec::from_iter(parts.iter().map(|(tags, size)| json!({"tags": {"any": tags}, "quantity": size})));
            [coupon(1, json!({"discount": discount, "sets": {"parts": parts, "pick": pick}}))]
        };
        let (free, (&count, &(least, most))) = (json!({"type": "percent_off", "basis_points": 10_000}), worths.last_key_value().unwrap());

        let cheapest = price(&cart_of(&lines), &terms(free.clone(), None));
        prop_assert_eq!(cheapest.discount, least);
        prop_assert_eq!(price(&cart_of(&lines), &terms(free.clone(), Some("dearest"))).discount, most);
        let best = worths.iter().map(|(count, (_, most))| most - *count as i64 * fixed_price).max().unwrap();
        prop_assert_eq!(price(&cart_of(&lines), &terms(json!({"type": "fixed_price", "amount": fixed_price}), None)).discount, best);

        // What it says is missing makes a bundle.
        if let Some(unusable) = cheapest.unusable.first().filter(|it| count == 0 && it.shortfall.is_some()) {
            let mut mended = lines.clone();
            for part in &unusable.missing {
                let tag = TAGS.iter().find(|tag| **tag == part.tags.as_ref().unwrap().any[0].as_str()).unwrap();
                mended.push((1, part.quantity.get() as usize, vec![*tag]));
            }
            prop_assert!(price(&cart_of(&mended), &terms(free, None)).discount > 0);
        }
    }
}
