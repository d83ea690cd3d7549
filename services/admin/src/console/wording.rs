//! Terms, states and outcomes in a merchant's words.

use chrono_tz::Tz;
use domain::distribution::RowReason;
use domain::id::KeyId;
use domain::key::Role;
use domain::money::Discount;
use domain::template::{LineKind, Template, Terms};

use super::numbers::{count, money, percentage};
use super::times;

/// `15% off` or `5.00 EUR off shipping`
pub fn discount(terms: &Terms) -> String {
    let size = match terms.discount {
        Discount::AmountOff { amount } => money(&amount.get(), &terms.currency),
        Discount::PercentOff { basis_points, .. } => percentage(basis_points.get()),
    };
    format!("{size} off{}", if terms.applies_to == LineKind::Shipping { " shipping" } else { "" })
}

/// What the coupon gives, and on what conditions.
pub fn offer(terms: &Terms) -> String {
    let money = |amount| money(&amount, &terms.currency);
    let mut text = discount(terms);
    let is_shipping = terms.applies_to == LineKind::Shipping;
    if let Some(skus) = terms.sku_count {
        text += &format!(" on {}", counted(skus, if is_shipping { "listed shipping SKU" } else { "listed SKU" }));
    }
    text += &format!(" at {}", terms.shop_id.as_deref().unwrap_or("every shop"));
    if let Discount::PercentOff { max_amount: Some(most), .. } = terms.discount {
        text += &format!(", up to {}", money(most.get()));
    }
    if terms.min_spend > 0 {
        text += &format!(", on a spend of {} or more", money(terms.min_spend));
        text += match terms.sku_count {
            _ if is_shipping => " on goods",
            Some(1) => " on that SKU alone",
            Some(_) => " on those SKUs alone",
            None => "",
        };
    }
    let limit = terms.per_customer_limit.map_or("any number".to_owned(), count);
    format!("{text}. A customer may have {limit}.")
}

/// When its coupons can be had, and for how long they last.
pub fn validity(terms: &Terms, zone: Tz) -> String {
    let window = format!("from {} until {}", times::show(terms.starts_at, zone), times::show(terms.ends_at, zone));
    match terms.valid_for_seconds {
        Some(seconds) => format!("On offer {window}; each coupon lasts {}.", duration(seconds)),
        None => format!("Valid {window}."),
    }
}

/// [`validity`], unless the template was ended by hand.
pub fn dates(template: &Template, zone: Tz) -> String {
    let Some(ended_at) = template.ended_at else { return validity(&template.terms, zone) };
    format!("Ended early, on {}. Coupons that were issued keep their own dates.", times::show(ended_at, zone))
}

fn duration(seconds: i64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds % size == 0).unwrap_or((1, "second"));
    counted(seconds / size, unit)
}

/// `1 coupon` or `1,200 coupons`
pub fn counted(number: impl ToString, noun: &str) -> String {
    let number = count(number);
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// `the shop key “Marketing”`. One with no name is told from the others by the end of its id, which is random.
pub fn key(name: Option<&str>, role: &Role, id: &KeyId) -> String {
    match name {
        Some(name) => format!("the {} key “{name}”", role.as_ref()),
        None => format!("the unnamed {} key ending in {:06x}", role.as_ref(), id.0.as_u128() & 0xff_ffff),
    }
}

pub fn row_reason(reason: &RowReason) -> &'static str {
    match reason {
        RowReason::DuplicateRow => "Already on an earlier row",
        RowReason::CustomerLimitReached => "Already has as many as are allowed",
        RowReason::AlreadyGranted => "Got it when this list was sent before",
        RowReason::InvalidId => "Not a customer id: empty, a placeholder, a note, or unreadable",
        RowReason::DamagedId => "A spreadsheet has rounded this id; export the column as text",
        RowReason::SoldOut => "No stock left; add some to the template",
        RowReason::TemplateEnded => "The template had ended",
        RowReason::Cancelled => "The distribution was stopped first",
    }
}

/// The address only picks among these, so a link cannot put words of its own on a page.
pub fn notice(done: &str) -> Option<&'static str> {
    Some(match done {
        "created" => "The template is created.",
        "created_before" => "This form had created the template already, so no second one was made.",
        "unchanged" => "You changed nothing, so nothing was saved.",
        "updated" => "The changes are saved.",
        "restocked" => "The stock is added.",
        "funded" => "The budget is raised.",
        "paused" => "The template is paused.",
        "resumed" => "The template is resumed.",
        "ended" => "The template has ended.",
        "granted" => "The coupon is in the customer's wallet.",
        "code_created" => "The code is created.",
        "code_disabled" => "The code is disabled.",
        "code_revoked" => "The code is disabled, and its row shows how far the revoking of its coupons has come.",
        "coupon_revoked" => "The coupon is revoked.",
        "coupon_held" => "A checkout is holding the coupon. It will be revoked unless that order is confirmed.",
        "shop_created" => "The shop is created. Make it a key, so that its staff can sign in.",
        "key_revoked" => "The key is revoked, and whoever used it is signed out.",
        "signed_in_for_file" => "You are signed in again. Start the download once more.",
        "signed_out" => "You are signed out.",
        _ => return None,
    })
}
