//! Why a coupon or a code would be refused just now, although nothing is wrong with the coupon or the code itself.

use chrono::{DateTime, Utc};
use domain::Refusal;
use domain::offers::coupon::{Coupon, CouponSource, CouponStatus};
use domain::offers::promo_code::{CodeStatus, PromoCode};
use domain::offers::template::Template;
use domain::time_zone::TimeZone;

use super::times;

pub struct Obstacle {
    /// For a badge.
    pub label: &'static str,
    pub reason: String,
}

pub fn of_coupon(coupon: &Coupon, template: &Template, zone: TimeZone, now: DateTime<Utc>) -> Option<Obstacle> {
    if coupon.status != CouponStatus::Available {
        return None;
    }
    of_refusal(template.admit_spending(coupon.status, coupon.valid_from, now), template, zone)
}

pub fn of_code(code: &PromoCode, template: &Template, zone: TimeZone, now: DateTime<Utc>) -> Option<Obstacle> {
    of_all_codes(template, zone, now).filter(|_| code.status == CodeStatus::Enabled)
}

pub fn of_all_codes(template: &Template, zone: TimeZone, now: DateTime<Utc>) -> Option<Obstacle> {
    of_refusal(template.admit(CouponSource::Code, now), template, zone)
}

fn of_refusal(admission: Result<(), Refusal>, template: &Template, zone: TimeZone) -> Option<Obstacle> {
    let (label, reason) = match admission {
        Ok(()) if !template.budget_is_exhausted() => return None,
        Ok(()) => ("Out of budget", "The template's budget is used up.".to_owned()),
        Err(Refusal::NotStarted) => {
            ("Not started", format!("The template starts on {}.", times::show(template.terms.starts_at, zone)))
        }
        Err(refusal @ Refusal::TemplatePaused) => ("Paused", refusal.to_string()),
        Err(refusal @ Refusal::TemplateEnded) => ("Ended", refusal.to_string()),
        Err(refusal @ Refusal::SoldOut) => ("Sold out", refusal.to_string()),
        Err(refusal) => ("Not usable", refusal.to_string()),
    };
    Some(Obstacle { label, reason })
}
