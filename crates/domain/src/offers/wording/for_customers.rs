//! What a customer reads about an offer. It names no moment, since only the reader's device knows their time zone.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use utoipa::ToSchema;

use super::headline::{Headline, is_price};
use super::numbers::{count, counted, duration, money};
use super::phrases::{cap, capitalised, matching, narrowings, parts, schedule};
use crate::offers::discount::{Discount, SimpleDiscount};
use crate::offers::tags::TagMatch;
use crate::offers::terms::{LineKind, SpendOn, Terms};
use crate::offers::wording::phrases::each_period;

/// An offer's terms in plain English, for its customers. Any release may change the words. An amount is always written as
/// `1,250.00 EUR`, with a no-break space, so that a page can find it and show it in its reader's way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Wording {
    /// The headline in one line, such as `3 for 2` or `Up to 20% off`.
    pub summary: String,
    pub headline: Headline,
    /// The condition that matters most, for a card. Left out if there is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub main_condition: Option<String>,
    /// What it gives and on what conditions, with a line for each.
    pub conditions: Vec<String>,
}

impl Wording {
    pub fn of(terms: &Terms) -> Self {
        let (main_condition, conditions) = (main_condition(terms), conditions(terms));
        Self { summary: summary(terms), headline: headline(terms), main_condition, conditions }
    }

    /// The form in which it is kept, and put into replies.
    pub fn to_json(&self) -> Box<RawValue> {
        // It has only strings, so this cannot fail.
        to_raw_value(self).unwrap_or_default()
    }
}

/// `3 for 2` or `Up to 20% off`
pub fn summary(terms: &Terms) -> String {
    capitalised(&headline(terms).to_string())
}

/// Tiers that cannot be compared are headed by the first.
fn headline(terms: &Terms) -> Headline {
    let steps = || terms.discount.steps().map(|(_, step)| step);
    let Some(first) = steps().next() else { return Headline::of_price_list() };
    let size_beside_first = |step| match (first, step) {
        (SimpleDiscount::AmountOff { .. }, SimpleDiscount::AmountOff { amount }) => Some((amount.get(), step)),
        (SimpleDiscount::PercentOff { .. }, SimpleDiscount::PercentOff { basis_points, .. }) => {
            Some((basis_points.get(), step))
        }
        _ => None,
    };
    let sizes: Option<Vec<_>> = steps().map(size_beside_first).collect();
    let sizes = sizes.filter(|sizes| sizes.len() > 1 && terms.sets.is_none());
    match sizes.into_iter().flatten().max_by_key(|(size, _)| *size) {
        Some((_, best)) => Headline { before: Some("up to".to_owned()), ..step_headline(best, terms) },
        None => step_headline(first, terms),
    }
}

fn step_headline(step: SimpleDiscount, terms: &Terms) -> Headline {
    let plain = Headline::of(step, terms, None);
    match terms.applies_to {
        _ if terms.sets.is_some() => plain,
        LineKind::Goods if step.makes_free() => Headline::new("", "Free", ""),
        LineKind::Goods if is_price(step) => Headline::new("for just", &plain.figure, ""),
        _ => Headline { figure: capitalised(&plain.figure), ..plain },
    }
}

fn main_condition(terms: &Terms) -> Option<String> {
    let least = terms.discount.steps().next().map_or(0, |(from, _)| from).max(terms.min_spend);
    if least > 0 {
        Some(format!("Spend {} or more", money(&least, &terms.currency)))
    } else if is_on_selected_items(terms) {
        Some("On selected items".to_owned())
    } else {
        terms.schedule.as_ref().map(|_| "At set times".to_owned())
    }
}

fn conditions(terms: &Terms) -> Vec<String> {
    let (currency, sets, is_goods) = (&terms.currency, terms.sets.as_deref(), terms.applies_to == LineKind::Goods);
    let mut gives = spelled_out(&terms.discount, currency, |step| {
        let together = if is_price(step) && is_goods && sets.is_none() { ", for the items together" } else { "" };
        format!("{}{together}", step_headline(step, terms))
    });
    gives.extend(terms.is_price_list().then(|| summary(terms)));
    gives.extend(sets.and_then(|sets| sets.parts.as_ref()).map(|all| format!("A bundle is {}", parts(all, "marked"))));
    gives.extend(narrowings(terms).into_iter().flatten().map(|words| capitalised(&words)));
    let on_shipping = |step| Headline::on_shipping(step, currency).to_string();
    let shipping = terms.shipping_discount.iter().flat_map(|discount| spelled_out(discount, currency, on_shipping));
    let sku = if is_goods { "selected product" } else { "shipping option" };
    let limited = if terms.automatic { "order" } else { "coupon" };
    let times = |most: i64| if most == 1 { "once".to_owned() } else { format!("{} times", count(most)) };
    let asks = [
        terms.sku_count.map(|skus| format!("Only on {}", counted(skus, sku))),
        marked(terms.line_tags.as_deref()).map(|tags| format!("Only on items {tags}")),
        marked(sets.and_then(|sets| sets.buy_tags.as_ref()))
            .map(|tags| format!("The items you pay for in full must be {tags}")),
        sets.and_then(|sets| sets.max).map(|most| format!("At most {} in an order", times(most.get()))),
        spend(terms),
        terms.min_quantity.map(|least| format!("Buy {} or more", counted(least.get(), "item"))),
        marked(terms.spend_tags.as_deref()).map(|tags| format!("Only items {tags} count towards that")),
        marked(terms.cart_tags.as_deref()).map(|tags| format!("Only for orders {tags}")),
        terms.schedule.as_deref().map(|hours| capitalised(&schedule(hours)).replace('_', " ")),
        terms.exclusive.then(|| "Cannot be combined with similar offers".to_owned()),
        terms.valid_for_seconds.map(|seconds| format!("Valid for {} once it is yours", duration(seconds))),
        terms
            .per_customer_limit
            .map(|limit| format!("{} for each customer{}", counted(limit, limited), each_period(terms))),
        terms
            .per_customer_budget
            .map(|most| format!("You can save up to {}{}", money(&most.get(), currency), each_period(terms))),
    ];
    gives.into_iter().chain(shipping.map(|line| format!("Also: {line}"))).chain(asks.into_iter().flatten()).collect()
}

/// A line for each tier.
fn spelled_out(discount: &Discount, currency: &str, describe: impl Fn(SimpleDiscount) -> String) -> Vec<String> {
    let line = |(from, step): (i64, SimpleDiscount)| {
        let spend = (from > 0).then(|| format!(" when you spend {}", money(&from, currency)));
        let most = cap(step).map(|most| format!(", saving at most {}", money(&most.get(), currency)));
        format!("{}{}{}", capitalised(&describe(step)), spend.unwrap_or_default(), most.unwrap_or_default())
    };
    discount.steps().map(line).collect()
}

fn spend(terms: &Terms) -> Option<String> {
    let lines = match terms.applies_to {
        _ if terms.spend_tags.is_some() => None,
        LineKind::Shipping => Some(" on goods"),
        LineKind::Goods if !is_on_selected_items(terms) => None,
        LineKind::Goods if terms.min_spend_on == SpendOn::Cart => Some(" on the whole basket"),
        LineKind::Goods => Some(" on those items alone"),
    };
    let after = terms.min_spend_after_discounts.then_some(" after other discounts");
    let counted_on = Vec::from_iter(lines.into_iter().chain(after)).join(",");
    let is_tiered = matches!(terms.discount, Discount::Tiered { .. });
    match terms.min_spend {
        0 => (is_tiered && !counted_on.is_empty()).then(|| format!("What counts is your spend{counted_on}")),
        least => Some(format!("Spend {} or more{counted_on}", money(&least, &terms.currency))),
    }
}

fn is_on_selected_items(terms: &Terms) -> bool {
    let is_bundle = terms.sets.as_ref().is_some_and(|sets| sets.parts.is_some());
    is_bundle || terms.sku_count.is_some() || terms.line_tags.as_ref().is_some_and(|tags| !tags.asks_nothing())
}

fn marked(tags: Option<&TagMatch>) -> Option<String> {
    tags.filter(|tags| !tags.asks_nothing()).map(|tags| matching(tags, "marked"))
}

#[cfg(test)]
#[path = "for_customers_tests.rs"]
mod tests;
