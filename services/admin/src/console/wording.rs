//! Terms, states and outcomes in a merchant's words.

use domain::customers::CustomerCounts;
use domain::files::distribution::RowReason;
use domain::id::KeyId;
use domain::identity::person::PersonRole;
use domain::offers::promo_code::PromoCode;
use domain::offers::template::Template;
use domain::offers::terms::Terms;
pub use domain::offers::wording::numbers::counted;
use domain::offers::wording::numbers::duration;
use domain::time_zone::TimeZone;

use super::numbers::count;
use super::times;

/// When its coupons can be had, and for how long they last.
pub fn validity(terms: &Terms, zone: TimeZone) -> String {
    let end = if terms.has_end() {
        format!(" until {}", times::show(terms.ends_at, zone))
    } else {
        ", with no end".to_owned()
    };
    let window = format!("from {}{end}", times::show(terms.starts_at, zone));
    match terms.valid_for_seconds {
        Some(seconds) => format!("On offer {window}; each coupon lasts {}.", duration(seconds)),
        None => format!("Valid {window}."),
    }
}

/// [`validity`], unless the template was ended by hand.
pub fn dates(template: &Template, zone: TimeZone) -> String {
    let Some(ended_at) = template.ended_at else { return validity(&template.terms, zone) };
    let coupons = if template.terms.automatic { "" } else { " Coupons that were issued keep their own dates." };
    format!("Ended early, on {}.{coupons}", times::show(ended_at, zone))
}

pub fn end(template: &Template, zone: TimeZone) -> String {
    let end = template.ended_at.or(template.terms.has_end().then_some(template.terms.ends_at));
    end.map_or("No end".to_owned(), |end| times::show(end, zone))
}

/// How customers get it.
pub fn delivery(terms: &Terms) -> &'static str {
    match (terms.automatic, terms.claimable) {
        (true, false) => "Automatic",
        (true, true) => "Automatic, and can be claimed",
        (false, true) => "Can be claimed",
        (false, false) => "By code, file or grant",
    }
}

pub fn customer_counts(found: &CustomerCounts) -> String {
    let &CustomerCounts { coupons, redemptions, codes, rewards, follows, likes, check_ins, former_ids } = found;
    let all = [
        (coupons, "coupon"),
        (redemptions, "order"),
        (codes, "code"),
        (rewards, "reward record"),
        (follows, "follow"),
        (likes, "like"),
        (check_ins, "check-in"),
        (former_ids, "former id"),
    ];
    Vec::from_iter(all.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| counted(count as i64, what)))
        .join(", ")
}

/// `12 of 100`, or `12` for a code with no cap.
pub fn uses(code: &PromoCode) -> String {
    code.max_uses.map_or_else(|| count(code.uses), |cap| format!("{} of {}", count(code.uses), count(cap)))
}

/// `the shop key “Marketing”`. One with no name is told from the others by the end of its id, which is random.
pub fn key(name: Option<&str>, role: &str, id: &KeyId) -> String {
    match name {
        Some(name) => format!("the {role} key “{name}”"),
        None => format!("the unnamed {role} key ending in {:06x}", id.0.as_u128() & 0xff_ffff),
    }
}

pub fn role(role: &PersonRole) -> &'static str {
    match role {
        PersonRole::Owner => "Owner: everything, with people and keys",
        PersonRole::Marketer => "Marketer: templates, codes and files",
        PersonRole::Support => "Support: customers and single coupons",
        PersonRole::Cashier => "Cashier: the Counter page alone",
        PersonRole::Viewer => "Viewer: reads and exports",
    }
}

pub fn row_reason(reason: &RowReason) -> &'static str {
    match reason {
        RowReason::DuplicateRow => "Already on an earlier row",
        RowReason::CustomerLimitReached => "Already has as many as are allowed",
        RowReason::AlreadyGranted => "Got it from this list already",
        RowReason::ControlGroup => "In the control group",
        RowReason::InvalidId => "Not a customer id: empty, a placeholder, a note, or unreadable",
        RowReason::DamagedId => "A spreadsheet has rounded or padded this id; export the column as text",
        RowReason::SoldOut => "No stock left; add some to the template",
        RowReason::BudgetExhausted => "No budget left; add some to the template",
        RowReason::TemplateEnded => "The template had ended",
        RowReason::Cancelled => "The distribution was stopped first",
    }
}
