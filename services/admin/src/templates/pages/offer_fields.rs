//! The fields of the form that say what is given. Each kind of offer has its own, and those of the others are not read.

use domain::input::Count;
use domain::money::decimals_of;
use domain::offers::discount::{Discount, MAX_TIERS, SimpleDiscount, Tier};
use domain::offers::quantity::Quantity;
use domain::offers::tags::TagMatch;
use domain::offers::terms::{LineKind, Sets, Terms};

use crate::console::form::Form;
use crate::console::numbers::{percentage, plain_money, read_count, read_money, read_percentage};
use crate::console::tags;

pub struct Offer {
    pub discount: Discount,
    pub sets: Option<Sets>,
}

pub fn read(form: &mut Form, currency: &str) -> Option<Offer> {
    let most_sets = |form: &mut Form| form.optional("max_sets", read_count);
    let (discount, sets) = match form.value("kind") {
        "amount" => {
            let sets = if form.has("each") { sets_of(Count::try_from(0).ok(), one(), None) } else { None };
            (SimpleDiscount::AmountOff { amount: form.required("amount", |value| read_money(value, currency))? }, sets)
        }
        "price" => {
            let sets = sets_of(Count::try_from(0).ok(), form.optional("set_size", read_count), most_sets(form));
            (SimpleDiscount::FixedPrice { amount: form.required("price", |value| read_money(value, currency))? }, sets)
        }
        "sets" => {
            let sets = sets_of(form.required("buy", read_count), form.required("get", read_count), most_sets(form));
            (form.required("set_discount", |value| read_reduction(value, currency))?, Some(sets?))
        }
        "gift" => (SimpleDiscount::FREE, Some(read_gift(form)?)),
        "tiers" => return Some(Offer { discount: read_tiers(form, currency)?, sets: None }),
        "shipping" => (read_shipping(form, "shipping", currency)?, None),
        _ => {
            let max_amount = form.optional("max_amount", |value| read_money(value, currency));
            (SimpleDiscount::PercentOff { basis_points: form.required("percent", read_percentage)?, max_amount }, None)
        }
    };
    Some(Offer { discount: discount.into(), sets })
}

fn one() -> Option<Quantity> {
    Quantity::try_from(1).ok()
}

fn sets_of(buy: Option<Count>, get: Option<Quantity>, max: Option<Quantity>) -> Option<Sets> {
    Some(Sets { buy: buy?, get: get?, buy_tags: None, max })
}

/// A gift is earned by a tagged item, or else by the minimum spend alone.
fn read_gift(form: &mut Form) -> Option<Sets> {
    if !["skus", "line_any", "line_all"].iter().any(|name| form.has(name)) {
        form.fail("line_any", "Say which item is the gift, by a tag here or by its SKU.");
    }
    if !form.has("gift_with") && !form.has("min_spend") {
        form.fail("gift_with", "Say what earns the gift: a tag here, or a minimum spend.");
    }
    let buy_tags = form.optional("gift_with", tags::read).map(|any| TagMatch { any, ..TagMatch::default() });
    let max = form.required("gift_max", read_count);
    Some(Sets {
        buy_tags: buy_tags.clone(),
        ..sets_of(i64::from(buy_tags.is_some()).try_into().ok(), one(), Some(max?))?
    })
}

/// `10%` is a percentage, and `10.00` an amount. A bare `10` could be either, so it is refused.
fn read_reduction(value: &str, currency: &str) -> Result<SimpleDiscount, String> {
    let decimals = decimals_of(currency) as usize;
    if value.parse().is_ok_and(|number: u8| (1..=100).contains(&number)) && decimals > 0 {
        return Err(format!("Write {value}% for a percentage, or {value}.{} for an amount.", "0".repeat(decimals)));
    }
    Ok(if value.ends_with('%') {
        SimpleDiscount::PercentOff { basis_points: read_percentage(value)?, max_amount: None }
    } else {
        SimpleDiscount::AmountOff { amount: read_money(value, currency)? }
    })
}

pub fn tier_fields(number: usize) -> [String; 2] {
    [format!("tier_spend_{number}"), format!("tier_discount_{number}")]
}

fn read_tiers(form: &mut Form, currency: &str) -> Option<Discount> {
    let mut tiers = Vec::new();
    for number in 1..=MAX_TIERS {
        let [spend, discount] = tier_fields(number);
        if number == 1 || form.has(&spend) || form.has(&discount) {
            let min_spend = form.required(&spend, |value| read_money(value, currency));
            let discount = form.required(&discount, |value| read_reduction(value, currency));
            if tiers.iter().any(|tier: &Tier| Some(tier.min_spend) == min_spend) {
                form.fail(&spend, "An earlier tier starts at this spend too.");
            }
            tiers.extend(min_spend.zip(discount).map(|(min_spend, discount)| Tier { min_spend, discount }));
        }
    }
    Discount::tiered(tiers).ok()
}

/// From the list `name` and the field `{name}_value`. `None` if they give nothing.
pub fn read_shipping(form: &mut Form, name: &str, currency: &str) -> Option<SimpleDiscount> {
    let field = format!("{name}_value");
    match form.value(name) {
        "free" => Some(SimpleDiscount::FREE),
        "price" => {
            Some(SimpleDiscount::FixedPrice { amount: form.required(&field, |value| read_money(value, currency))? })
        }
        "off" => form.required(&field, |value| read_reduction(value, currency)),
        _ => None,
    }
}

/// The reverse of [`read`], as far as the form can say it.
pub fn show(form: &mut Form, terms: &Terms) {
    let (currency, sets) = (terms.currency.as_str(), terms.sets.as_deref());
    if let Some(discount) = terms.shipping_discount.as_ref().and_then(|discount| discount.at_spend(0)) {
        show_shipping(form, "also_shipping", discount, currency);
    }
    if let Discount::Tiered { tiers } = &terms.discount {
        for (tier, [spend, discount]) in tiers.iter().zip((1..).map(tier_fields)) {
            form.set(&spend, plain_money(tier.min_spend.get(), currency));
            form.set(&discount, show_size(tier.discount, currency));
        }
        return form.set("kind", "tiers");
    }
    let Some(discount) = terms.discount.at_spend(0) else { return };
    let most = sets.and_then(|sets| sets.max).map(|most| most.get().to_string()).unwrap_or_default();
    let (size, buy) = (show_size(discount, currency), sets.map_or(0, |sets| sets.buy.get()));
    let get = sets.map(|sets| sets.get.get().to_string()).unwrap_or_default();
    let is_gift = discount.makes_free()
        && get == "1"
        && sets.is_some_and(|sets| sets.max.is_some() && (buy == 0 || sets.buy_tags.is_some()));
    let (kind, fields) = match discount {
        _ if terms.applies_to == LineKind::Shipping => {
            show_shipping(form, "shipping", discount, currency);
            ("shipping", Vec::new())
        }
        _ if is_gift => {
            let bought = sets.and_then(|sets| sets.buy_tags.as_ref()).map(|wanted| tags::show(&wanted.any));
            ("gift", vec![("gift_with", bought.unwrap_or_default()), ("gift_max", most)])
        }
        SimpleDiscount::FixedPrice { .. } => ("price", vec![("price", size), ("set_size", get), ("max_sets", most)]),
        SimpleDiscount::AmountOff { .. } if sets.is_none() || (buy == 0 && get == "1" && most.is_empty()) => {
            ("amount", vec![("amount", size), ("each", get)])
        }
        SimpleDiscount::PercentOff { max_amount, .. } if sets.is_none() => {
            let cap = max_amount.map(|cap| plain_money(cap.get(), currency));
            ("percent", vec![("percent", size), ("max_amount", cap.unwrap_or_default())])
        }
        _ => ("sets", vec![("buy", buy.to_string()), ("get", get), ("set_discount", size), ("max_sets", most)]),
    };
    form.set("kind", kind);
    fields.into_iter().for_each(|(name, value)| form.set(name, value));
}

fn show_size(discount: SimpleDiscount, currency: &str) -> String {
    match discount {
        SimpleDiscount::AmountOff { amount } => plain_money(amount.get(), currency),
        SimpleDiscount::PercentOff { basis_points, .. } => percentage(basis_points.get()),
        SimpleDiscount::FixedPrice { amount } => plain_money(amount.get(), currency),
    }
}

fn show_shipping(form: &mut Form, name: &str, discount: SimpleDiscount, currency: &str) {
    if discount == SimpleDiscount::FREE {
        return form.set(name, "free");
    }
    form.set(name, if matches!(discount, SimpleDiscount::FixedPrice { .. }) { "price" } else { "off" });
    form.set(&format!("{name}_value"), show_size(discount, currency));
}
