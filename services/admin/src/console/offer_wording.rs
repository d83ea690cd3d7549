//! A template's terms as one plain sentence.

use domain::input::ExternalId;
use domain::money::PositiveAmount;
use domain::offers::discount::{Discount, SimpleDiscount};
use domain::offers::schedule::{Day, Schedule};
use domain::offers::tags::TagMatch;
use domain::offers::terms::{LineKind, Sets, SpendOn, Terms};

use super::numbers::{count, money, percentage};
use super::wording::counted;

const DAY_NAMES: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// `15% off`, `3 for 2` or `Free shipping`
pub fn discount(terms: &Terms) -> String {
    let text = steps(&terms.discount, &terms.currency, |step| match (&terms.sets, terms.applies_to) {
        (Some(sets), _) => on_sets(step, sets, &terms.currency),
        (None, LineKind::Shipping) => on_shipping(step, &terms.currency),
        (None, LineKind::Goods) if matches!(step, SimpleDiscount::FixedPrice { .. }) => {
            format!("all together {}", size(step, &terms.currency))
        }
        (None, LineKind::Goods) => size(step, &terms.currency),
    });
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// What it gives and on what conditions, followed by how often and with what.
pub fn offer(terms: &Terms) -> String {
    let shipping = terms.shipping_discount.as_ref().map(|discount| {
        format!(" and {}", steps(discount, &terms.currency, |step| on_shipping(step, &terms.currency)))
    });
    let shop = terms.shop_id.as_deref().unwrap_or("every shop");
    let start = format!("{}{}{} at {shop}", discount(terms), products(terms), shipping.unwrap_or_default());
    let clauses: Vec<String> = [start].into_iter().chain(conditions(terms).into_iter().flatten()).collect();
    let how_often = match (terms.automatic, terms.per_customer_limit) {
        (true, None) => "It applies by itself.".to_owned(),
        (true, Some(limit)) => format!("It applies by itself, to {} of each customer.", counted(limit, "order")),
        (false, limit) => format!("A customer may have {}.", limit.map_or("any number".to_owned(), count)),
    };
    let stacking = match &terms.stack_group {
        _ if terms.exclusive => " It is not combined with others.".to_owned(),
        Some(group) => format!(" It is combined with offers outside its group “{group}”."),
        None => String::new(),
    };
    format!("{}. {how_often}{stacking}", clauses.join(", "))
}

fn steps(discount: &Discount, currency: &str, describe: impl Fn(SimpleDiscount) -> String) -> String {
    let step = |(from, step)| match (discount, cap(step)) {
        (Discount::Tiered { .. }, Some(most)) => {
            format!("{} (up to {}) from {}", describe(step), money(&most.get(), currency), money(&from, currency))
        }
        (Discount::Tiered { .. }, None) => format!("{} from {}", describe(step), money(&from, currency)),
        _ => describe(step),
    };
    listed(discount.steps().map(step), "and")
}

fn cap(discount: SimpleDiscount) -> Option<PositiveAmount> {
    if let SimpleDiscount::PercentOff { max_amount, .. } = discount { max_amount } else { None }
}

fn size(discount: SimpleDiscount, currency: &str) -> String {
    match discount {
        SimpleDiscount::AmountOff { amount } => format!("{} off", money(&amount.get(), currency)),
        SimpleDiscount::PercentOff { basis_points, .. } => format!("{} off", percentage(basis_points.get())),
        SimpleDiscount::FixedPrice { amount } => format!("for {}", money(&amount.get(), currency)),
    }
}

fn on_shipping(discount: SimpleDiscount, currency: &str) -> String {
    match discount {
        _ if discount.makes_free() => "free shipping".to_owned(),
        SimpleDiscount::FixedPrice { .. } => format!("shipping {}", size(discount, currency)),
        _ => format!("{} shipping", size(discount, currency)),
    }
}

fn on_sets(discount: SimpleDiscount, sets: &Sets, currency: &str) -> String {
    let (buy, get, size) = (sets.buy.get(), sets.get.get(), size(discount, currency));
    let (is_price, is_free) = (matches!(discount, SimpleDiscount::FixedPrice { .. }), discount.makes_free());
    let bought = sets.buy_tags.as_ref().filter(|tags| !tags.asks_nothing());
    let to_buy = format!("buy {}{}", count(buy), bought.map(|tags| format!(" {}", tagged(tags))).unwrap_or_default());
    match (buy, get) {
        (0, _) if is_free => format!("{} free", counted(get, "item")),
        (0, 1) if is_price => format!("each item {size}"),
        (0, 1) => format!("{size} each item"),
        (0, _) if is_price => format!("any {} {size}", count(get)),
        (0, _) => format!("{size} every {}", counted(get, "item")),
        _ if is_free && sets.buy_tags.is_none() => format!("{} for {}", count(buy + get), count(buy)),
        _ if is_free => format!("{to_buy} and get {} free", count(get)),
        _ if is_price => format!("{to_buy} and get {} {size}", count(get)),
        _ => format!("{to_buy} and get {} at {size}", count(get)),
    }
}

fn products(terms: &Terms) -> String {
    let is_shipping = terms.applies_to == LineKind::Shipping;
    let skus =
        terms.sku_count.map(|skus| counted(skus, if is_shipping { "listed shipping SKU" } else { "listed SKU" }));
    let word = if terms.sets.is_some() { "among" } else { "on" };
    match (skus, &terms.line_tags) {
        (skus, Some(tags)) => {
            format!(
                " {word} {} {}",
                skus.unwrap_or_else(|| if is_shipping { "lines" } else { "items" }.to_owned()),
                tagged(tags)
            )
        }
        (Some(skus), None) => format!(" {word} {skus}"),
        (None, None) => String::new(),
    }
}

fn conditions(terms: &Terms) -> [Option<String>; 7] {
    let money = |amount: i64| money(&amount, &terms.currency);
    let is_tiered = matches!(terms.discount, Discount::Tiered { .. });
    let most = |discount: &Discount| {
        discount.at_spend(0).and_then(cap).filter(|_| !matches!(discount, Discount::Tiered { .. }))
    };
    let counted_on = match terms.sku_count {
        _ if terms.applies_to == LineKind::Shipping => " on goods",
        None if terms.line_tags.is_none() => "",
        _ if terms.min_spend_on == SpendOn::Cart => " on the whole basket",
        Some(1) => " on that SKU alone",
        Some(_) => " on those SKUs alone",
        None => " on those items alone",
    };
    let counted_on = format!("{counted_on}{}", if terms.min_spend_after_discounts { " after discounts" } else { "" });
    let spend = match terms.min_spend {
        0 => (is_tiered && !counted_on.is_empty()).then(|| format!("counting the spend{counted_on}")),
        least => Some(format!("on a spend of {} or more{counted_on}", money(least))),
    };
    let times = |most: i64| if most == 1 { "once".to_owned() } else { format!("up to {} times", count(most)) };
    [
        most(&terms.discount).map(|most| format!("up to {}", money(most.get()))),
        terms
            .shipping_discount
            .as_deref()
            .and_then(most)
            .map(|most| format!("up to {} on shipping", money(most.get()))),
        terms.sets.as_ref().and_then(|sets| sets.max).map(|most| format!("{} in an order", times(most.get()))),
        spend,
        terms.min_quantity.map(|least| format!("when buying {} or more", count(least.get()))),
        terms.cart_tags.as_ref().map(|tags| format!("for orders {}", tagged(tags))),
        terms.schedule.as_deref().map(schedule),
    ]
}

/// `tagged “socks” or “shoes” but not “sale”`
fn tagged(tags: &TagMatch) -> String {
    let quoted = |tags: &[ExternalId], word| listed(tags.iter().map(|tag| format!("“{tag}”")), word);
    let wanted = [quoted(&tags.any, "or"), quoted(&tags.all, "and")].into_iter().filter(|text| !text.is_empty());
    match (wanted.collect::<Vec<_>>().join(" and also "), quoted(&tags.none, "or")) {
        (wanted, none) if none.is_empty() => format!("tagged {wanted}"),
        (wanted, none) if wanted.is_empty() => format!("not tagged {none}"),
        (wanted, none) => format!("tagged {wanted} but not {none}"),
    }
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

/// `a, b and c`
fn listed(items: impl Iterator<Item = String>, word: &str) -> String {
    match items.collect::<Vec<_>>().split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} {word} {last}", others.join(", ")),
        None => String::new(),
    }
}
