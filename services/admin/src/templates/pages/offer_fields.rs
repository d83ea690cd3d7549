//! The fields of the form that say what is given. Each kind of offer has its own, and those of the others are not read.

use domain::money::decimals_of;
use domain::offers::discount::{Discount, MAX_TIERS, SimpleDiscount, Tier};
use domain::offers::quantity::Quantity;
use domain::offers::sets::Sets;
use domain::offers::terms::{LineKind, Terms};

use super::recipe::Kind;
use super::set_fields;
use crate::console::form::Form;
use crate::console::numbers::{percentage, plain_money, read_count, read_money, read_percentage};

pub struct Offer {
    pub discount: Discount,
    pub sets: Option<Sets>,
}

pub fn read(form: &mut Form, currency: &str) -> Option<Offer> {
    let (discount, sets) = match Kind::of(form) {
        Kind::Percent => {
            let max_amount = form.optional("max_amount", |value| read_money(value, currency));
            (SimpleDiscount::PercentOff { basis_points: form.required("percent", read_percentage)?, max_amount }, None)
        }
        Kind::Amount => {
            let sets = form.has("each").then(|| set_fields::of_size(Quantity::one()));
            (SimpleDiscount::AmountOff { amount: form.required("amount", |value| read_money(value, currency))? }, sets)
        }
        Kind::FixedPrice => {
            let sets = form
                .optional("set_size", read_count)
                .map(|size| set_fields::with_limit_and_pick(form, set_fields::of_size(size)));
            (SimpleDiscount::FixedPrice { amount: form.required("price", |value| read_money(value, currency))? }, sets)
        }
        Kind::BuyAndGet => {
            let sets = set_fields::read_buy_and_get(form);
            (form.required("set_discount", |value| read_reduction(value, currency))?, Some(sets?))
        }
        Kind::Bundle => {
            let sets = set_fields::read_bundle(form);
            (read_price_or_reduction(form, "bundle", currency)?, Some(sets))
        }
        Kind::Gift => (SimpleDiscount::FREE, Some(set_fields::read_gift(form)?)),
        Kind::Shipping => (read_price_or_reduction(form, "shipping", currency)?, None),
        Kind::Tiers => return Some(Offer { discount: read_tiers(form, currency)?, sets: None }),
        Kind::PriceList => return Some(Offer { discount: Discount::PriceList, sets: None }),
    };
    Some(Offer { discount: discount.into(), sets })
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
pub fn read_price_or_reduction(form: &mut Form, name: &str, currency: &str) -> Option<SimpleDiscount> {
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
        show_price_or_reduction(form, "also_shipping", discount, currency);
    }
    sets.into_iter().for_each(|sets| set_fields::show(form, sets));
    if let Discount::Tiered { tiers } = &terms.discount {
        for (tier, [spend, discount]) in tiers.iter().zip((1..).map(tier_fields)) {
            form.set(&spend, plain_money(tier.min_spend.get(), currency));
            form.set(&discount, show_size(tier.discount, currency));
        }
        return Kind::Tiers.show(form);
    }
    let Some(discount) = terms.discount.at_spend(0) else { return Kind::PriceList.show(form) };
    let is_gift = terms.is_gift()
        && sets.is_some_and(|sets| {
            sets.max.is_some() && sets.discounted() == 1 && sets.paid() <= 1 && sets.pick.is_none()
        });
    let is_each = sets.is_some_and(|sets| *sets == set_fields::of_size(Quantity::one()));
    let (kind, field) = match discount {
        _ if terms.applies_to == LineKind::Shipping => (Kind::Shipping, "shipping"),
        _ if sets.is_some_and(|sets| sets.parts.is_some()) => (Kind::Bundle, "bundle"),
        _ if is_gift => return Kind::Gift.show(form),
        SimpleDiscount::FixedPrice { .. } => (Kind::FixedPrice, "price"),
        SimpleDiscount::AmountOff { .. } if sets.is_none() || is_each => (Kind::Amount, "amount"),
        SimpleDiscount::PercentOff { max_amount, .. } if sets.is_none() => {
            max_amount.into_iter().for_each(|cap| form.set("max_amount", plain_money(cap.get(), currency)));
            (Kind::Percent, "percent")
        }
        _ => (Kind::BuyAndGet, "set_discount"),
    };
    kind.show(form);
    form.tick("each", is_each);
    match kind {
        Kind::Shipping | Kind::Bundle => show_price_or_reduction(form, field, discount, currency),
        _ => form.set(field, show_size(discount, currency)),
    }
}

fn show_size(discount: SimpleDiscount, currency: &str) -> String {
    match discount {
        SimpleDiscount::AmountOff { amount } => plain_money(amount.get(), currency),
        SimpleDiscount::PercentOff { basis_points, .. } => percentage(basis_points.get()),
        SimpleDiscount::FixedPrice { amount } => plain_money(amount.get(), currency),
    }
}

fn show_price_or_reduction(form: &mut Form, name: &str, discount: SimpleDiscount, currency: &str) {
    if discount == SimpleDiscount::FREE {
        return form.set(name, "free");
    }
    form.set(name, if matches!(discount, SimpleDiscount::FixedPrice { .. }) { "price" } else { "off" });
    form.set(&format!("{name}_value"), show_size(discount, currency));
}
