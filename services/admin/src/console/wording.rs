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
    let &CustomerCounts { coupons, redemptions, codes, follows, likes, check_ins, former_ids } = found;
    let all = [
        (coupons, "coupon"),
        (redemptions, "order"),
        (codes, "code"),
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
        PersonRole::Viewer => "Viewer: reads and exports",
    }
}

pub fn row_reason(reason: &RowReason) -> &'static str {
    match reason {
        RowReason::DuplicateRow => "Already on an earlier row",
        RowReason::CustomerLimitReached => "Already has as many as are allowed",
        RowReason::AlreadyGranted => "Got it from this list already",
        RowReason::InvalidId => "Not a customer id: empty, a placeholder, a note, or unreadable",
        RowReason::DamagedId => "A spreadsheet has rounded or padded this id; export the column as text",
        RowReason::SoldOut => "No stock left; add some to the template",
        RowReason::BudgetExhausted => "No budget left; add some to the template",
        RowReason::TemplateEnded => "The template had ended",
        RowReason::Cancelled => "The distribution was stopped first",
    }
}

/// The address only picks among these, so a link cannot put words of its own on a page.
pub fn notice(done: &str) -> Option<&'static str> {
    Some(match done {
        "created" => "The template is created.",
        "created_before" => "This form had created the template already, so no second one was made.",
        "replaced" => {
            "The template is created. The one that it replaces has ended, and its shared codes now lead here."
        }
        "archived" => "The template is archived. The list shows it only under the status Archived.",
        "unarchived" => "The template is back in the list.",
        "extended" => "The changes are saved. Unused coupons are getting the new end, which takes a moment.",
        "unchanged" => "You changed nothing, so nothing was saved.",
        "updated" => "The changes are saved.",
        "restocked" => "The stock is added.",
        "funded" => "The budget is raised.",
        "paused" => "The template is paused.",
        "resumed" => "The template is resumed.",
        "ended" => "The template has ended.",
        "granted" => "The coupon is in the customer's wallet.",
        "code_created" => "The code is created.",
        "batch_cancelled" => "The batch is stopped. The codes that it has so far still work.",
        "batch_finished" => "The batch had already finished, so all of its codes work.",
        "code_disabled" => "The code is disabled.",
        "code_revoked" => "The code is disabled, and its row shows how far the revoking of its coupons has come.",
        "coupon_revoked" => "The coupon is revoked.",
        "coupon_held" => "A checkout is holding the coupon. It will be revoked unless that order is confirmed.",
        "merged_nothing" => "The other id had nothing to move. From now on, it means this customer.",
        "merged" => "The other id's coupons and orders now belong to this customer.",
        "location_created" => "The location is added. Customers near it find it within a second.",
        "location_deleted" => "The location is deleted.",
        "webhook_deleted" => "The webhook is deleted.",
        "webhook_replayed" => "Its events from that time on are being sent again.",
        "shop_created" => "The shop is created. Invite its owner, or make it a key.",
        "key_revoked" => "The key is revoked, and whoever used it is signed out.",
        "role_changed" => "The role is saved, and applies from their next page.",
        "person_removed" => "The person is removed, and is signed out.",
        "password_changed" => "Your password is changed.",
        "totp_on" => "From now on, signing in also takes a code from your app.",
        "totp_off" => "Signing in no longer takes a code.",
        "signed_in_for_file" => "You are signed in again. Start the download once more.",
        "signed_out" => "You are signed out.",
        _ => return None,
    })
}
