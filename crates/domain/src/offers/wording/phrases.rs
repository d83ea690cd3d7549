//! The parts of an offer's wording that read the same for everybody.

use super::numbers::{counted, percentage};
use crate::input::ExternalId;
use crate::money::PositiveAmount;
use crate::offers::discount::SimpleDiscount;
use crate::offers::limit_period::LimitPeriod;
use crate::offers::schedule::{Day, Schedule};
use crate::offers::sets::{Pick, SetPart};
use crate::offers::tags::TagMatch;
use crate::offers::terms::Terms;

const DAY_NAMES: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// `tagged “socks” or “shoes” but not “sale”`, where the verb is `tagged`.
pub(super) fn matching(tags: &TagMatch, verb: &str) -> String {
    let quoted = |tags: &[ExternalId], word| listed(tags.iter().map(|tag| format!("“{tag}”")), word);
    let wanted = [quoted(&tags.any, "or"), quoted(&tags.all, "and")].into_iter().filter(|text| !text.is_empty());
    match (wanted.collect::<Vec<_>>().join(" and also "), quoted(&tags.none, "or")) {
        (wanted, none) if none.is_empty() => format!("{verb} {wanted}"),
        (wanted, none) if wanted.is_empty() => format!("not {verb} {none}"),
        (wanted, none) => format!("{verb} {wanted} but not {none}"),
    }
}

/// `1 item tagged “main” and 2 items of “COLA” or “TEA”`
pub fn parts(parts: &[SetPart], verb: &str) -> String {
    const SKUS_NAMED: usize = 3;
    let describe = |part: &SetPart| {
        let skus = part.skus.as_ref().map(|skus| match skus.len() {
            ..=SKUS_NAMED => format!(" of {}", listed(skus.iter().map(|sku| format!("“{sku}”")), "or")),
            many => format!(" among {}", counted(many as i64, "listed SKU")),
        });
        let tags =
            part.tags.as_ref().filter(|tags| !tags.asks_nothing()).map(|tags| format!(" {}", matching(tags, verb)));
        format!("{}{}{}", counted(part.quantity.get(), "item"), skus.unwrap_or_default(), tags.unwrap_or_default())
    };
    listed(parts.iter().map(describe), "and")
}

/// What narrows a discount down to some units, or to a share of them.
pub(super) fn narrowings(terms: &Terms) -> [Option<String>; 3] {
    let pick = terms.sets.as_ref().and_then(|sets| Some((sets.pick?, sets.paid()))).map(|(pick, paid)| match pick {
        Pick::Cheapest => "on the cheapest items",
        Pick::CheapestInSet if paid > 0 => "on the cheapest items of each set",
        Pick::CheapestInSet | Pick::Dearest => "on the dearest items",
    });
    [
        pick.map(String::from),
        terms.undiscounted_only.then(|| "only on items with no other discount".to_owned()),
        terms.max_total_basis_points.map(|most| format!("up to {} off with other discounts", percentage(most.get()))),
    ]
}

pub fn day_name(day: &Day) -> &'static str {
    DAY_NAMES[*day as usize]
}

/// `on Fridays from 17:00 to 19:00 (Europe/Berlin time)`
pub fn schedule(schedule: &Schedule) -> String {
    let days = schedule.days.as_ref().map_or("every day".to_owned(), |days| {
        let chosen = Day::ALL.iter().filter(|day| days.contains(day));
        format!("on {}", listed(chosen.map(|day| format!("{}s", day_name(day))), "and"))
    });
    let hours = schedule.from.zip(schedule.to).map(|(from, to)| format!(" from {from} to {to}"));
    format!("{days}{} ({} time)", hours.unwrap_or_default(), schedule.time_zone)
}

/// ` in any 90 days` or ` a year`. It is empty for limits that never start afresh.
pub fn each_period(terms: &Terms) -> String {
    match terms.limit_period.as_deref() {
        Some(LimitPeriod { calendar: Some(unit), .. }) => format!(" a {}", unit.as_ref()),
        Some(LimitPeriod { days: Some(days), .. }) if days.get() == 1 => " in any 24 hours".to_owned(),
        Some(LimitPeriod { days: Some(days), .. }) => format!(" in any {}", counted(days.get(), "day")),
        _ => String::new(),
    }
}

/// `a, b and c`
pub(super) fn listed(items: impl Iterator<Item = String>, word: &str) -> String {
    match items.collect::<Vec<_>>().split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} {word} {last}", others.join(", ")),
        None => String::new(),
    }
}

pub(super) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

pub(super) fn cap(discount: SimpleDiscount) -> Option<PositiveAmount> {
    if let SimpleDiscount::PercentOff { max_amount, .. } = discount { max_amount } else { None }
}
