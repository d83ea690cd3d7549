//! A template's terms as one plain sentence, which says all that its merchant has set.

use super::headline::Headline;
use super::numbers::{count, counted, money};
use super::phrases::{cap, capitalised, listed, matching, narrowings, parts, schedule};
use crate::money::PositiveAmount;
use crate::offers::discount::{Discount, SimpleDiscount};
use crate::offers::tags::TagMatch;
use crate::offers::terms::{LineKind, OWN_GROUP_PREFIX, SpendOn, Terms};
use crate::offers::wording::phrases::each_period;

/// `15% off`, `3 for 2` or `Free shipping`, with every tier.
pub fn summary(terms: &Terms) -> String {
    if terms.is_price_list() {
        return Headline::of_price_list().to_string();
    }
    let bought = terms.buy_tags().filter(|tags| !tags.asks_nothing()).map(tagged);
    capitalised(&steps(&terms.discount, &terms.currency, |step| Headline::of(step, terms, bought.as_deref())))
}

/// What it gives and on what conditions, followed by how often and with what.
pub fn sentence(terms: &Terms) -> String {
    let shipping = terms.shipping_discount.as_ref().map(|discount| {
        format!(" and {}", steps(discount, &terms.currency, |step| Headline::on_shipping(step, &terms.currency)))
    });
    let shop = terms.shop_id.as_deref().unwrap_or("every shop");
    let bundle =
        terms.sets.as_ref().and_then(|sets| sets.parts.as_ref()).map(|all| format!(" ({})", parts(all, "tagged")));
    let (bundle, shipping) = (bundle.unwrap_or_default(), shipping.unwrap_or_default());
    let start = format!("{}{bundle}{}{shipping} at {shop}", summary(terms), products(terms));
    let clauses = Vec::from_iter([Some(start)].into_iter().chain(narrowings(terms)).chain(conditions(terms)).flatten());
    let period = each_period(terms);
    let how_often = match (terms.automatic, terms.per_customer_limit) {
        (true, None) => "It applies by itself.".to_owned(),
        (true, Some(limit)) => {
            format!("It applies by itself, to {} of each customer{period}.", counted(limit, "order"))
        }
        (false, None) => "A customer may have any number.".to_owned(),
        (false, Some(limit)) => format!("A customer may have {}{period}.", count(limit)),
    };
    let saving =
        |most: PositiveAmount| format!(" A customer saves at most {}{period}.", money(&most.get(), &terms.currency));
    let how_often = how_often + &terms.per_customer_budget.map(saving).unwrap_or_default();
    let stacking = match &terms.stack_group {
        _ if terms.exclusive => " It is not combined with others.".to_owned(),
        Some(group) if group.as_str().starts_with(OWN_GROUP_PREFIX) => " It comes on top of other offers.".to_owned(),
        Some(group) => format!(" It is combined with offers outside its group “{group}”."),
        None => String::new(),
    };
    let alone =
        if terms.alone_in_group && !terms.exclusive { " It shares no order with the others of its group." } else { "" };
    format!("{}. {how_often}{stacking}{alone}", clauses.join(", "))
}

fn steps(discount: &Discount, currency: &str, describe: impl Fn(SimpleDiscount) -> Headline) -> String {
    let step = |(from, step)| match (discount, cap(step)) {
        (Discount::Tiered { .. }, Some(most)) => {
            format!("{} (up to {}) from {}", describe(step), money(&most.get(), currency), money(&from, currency))
        }
        (Discount::Tiered { .. }, None) => format!("{} from {}", describe(step), money(&from, currency)),
        _ => describe(step).to_string(),
    };
    listed(discount.steps().map(step), "and")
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

/// `items tagged “shoes”`, or what else a cart must have. `skus` are the first few that it lists.
pub fn wanted_items(terms: &Terms, skus: &[String]) -> Option<String> {
    let others = terms.sku_count.map_or(0, |all| all - skus.len() as i64);
    let names = skus
        .iter()
        .map(|sku| format!("“{sku}”"))
        .chain((others > 0).then(|| counted(others, if skus.is_empty() { "listed SKU" } else { "other SKU" })));
    let own = match (terms.sku_count.map(|_| listed(names, "or")), &terms.line_tags) {
        (Some(skus), Some(tags)) => Some(format!("{skus}, {}", tagged(tags))),
        (None, Some(tags)) => Some(format!("items {}", tagged(tags))),
        (skus, None) => skus.or((terms.applies_to == LineKind::Shipping).then(|| "shipping".to_owned())),
    };
    let bought = terms.buy_tags().filter(|tags| !tags.asks_nothing());
    let bought = bought.map(|tags| format!("items {}", tagged(tags)));
    own.into_iter().chain(bought).reduce(|own, bought| format!("{own}, with {bought}"))
}

fn conditions(terms: &Terms) -> [Option<String>; 8] {
    let money = |amount: i64| money(&amount, &terms.currency);
    let is_tiered = matches!(terms.discount, Discount::Tiered { .. });
    let most = |discount: &Discount| {
        discount.at_spend(0).and_then(cap).filter(|_| !matches!(discount, Discount::Tiered { .. }))
    };
    let counted_on = match terms.sku_count {
        _ if terms.spend_tags.is_some() => "",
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
        terms.spend_tags.as_deref().map(|tags| {
            if tags.asks_nothing() {
                "counting all items".to_owned()
            } else {
                format!("counting only items {}", tagged(tags))
            }
        }),
        terms.cart_tags.as_ref().map(|tags| format!("for orders {}", tagged(tags))),
        terms.schedule.as_deref().map(schedule),
    ]
}

pub fn tagged(tags: &TagMatch) -> String {
    matching(tags, "tagged")
}
