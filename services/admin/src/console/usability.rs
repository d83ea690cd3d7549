//! Why a coupon or a code would be refused just now, although nothing is wrong with the coupon or the code itself.

use domain::Refusal;
use domain::offers::coupon::{Coupon, CouponStatus};
use domain::offers::promo_code::{CodeStatus, PromoCode};
use domain::offers::template::{MerchantTemplate, Template, TemplateStatus};
use domain::offers::wording::phrases;

use super::frame::Frame;
use super::numbers::money;

pub struct Obstacle {
    /// For a badge.
    pub label: &'static str,
    pub reason: String,
    /// Whether a small order would still get the discount.
    pub is_partial: bool,
}

pub fn of_coupon(coupon: &Coupon, template: &Template, frame: &Frame) -> Option<Obstacle> {
    let refusal = template.obstacle_to_spending(coupon, frame.now);
    describe(refusal, template, frame).filter(|_| coupon.status == CouponStatus::Available)
}

pub fn of_code(code: &PromoCode, template: &Template, frame: &Frame) -> Option<Obstacle> {
    of_all_codes(template, frame).filter(|_| code.status == CodeStatus::Enabled)
}

pub fn of_all_codes(template: &Template, frame: &Frame) -> Option<Obstacle> {
    describe(template.obstacle_to_typing(frame.now), template, frame)
}

/// For badges beside its status.
pub fn limits_reached(shown: &MerchantTemplate) -> impl Iterator<Item = &'static str> + use<> {
    let is_sold_out = shown.remaining == Some(0) && shown.status != TemplateStatus::Ended;
    is_sold_out.then_some("Sold out").into_iter().chain(shown.budget_exhausted.then_some("Out of budget"))
}

fn describe(refusal: Option<Refusal>, template: &Template, frame: &Frame) -> Option<Obstacle> {
    let (label, reason) = match refusal {
        None => {
            let left = money(&template.low_budget()?, &template.terms.currency);
            ("Low budget", format!("Only {left} of budget is left, so checkout refuses an order that would get more."))
        }
        Some(Refusal::BudgetExhausted) => ("Out of budget", "The template's budget is used up.".to_owned()),
        Some(Refusal::NotStarted) => {
            ("Not started", format!("The template starts on {}.", frame.time(&template.terms.starts_at)))
        }
        Some(Refusal::OutsideSchedule) => {
            ("Not now", format!("It works only {}.", phrases::schedule(template.terms.schedule.as_ref()?)))
        }
        Some(refusal @ Refusal::TemplatePaused) => ("Paused", refusal.to_string()),
        Some(Refusal::NotPublished) => ("Draft", "The template is not published yet.".to_owned()),
        Some(refusal @ Refusal::TemplateEnded) => ("Ended", refusal.to_string()),
        Some(refusal @ Refusal::SoldOut) => ("Sold out", refusal.to_string()),
        Some(refusal) => ("Not usable", refusal.to_string()),
    };
    Some(Obstacle { label, reason, is_partial: refusal.is_none() })
}
