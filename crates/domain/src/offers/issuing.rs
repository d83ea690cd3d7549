//! Who gets a coupon, and when it can be spent.

use chrono::{DateTime, TimeDelta, Utc};
use uuid::Uuid;

use crate::Refusal;
use crate::input::Time;
use crate::offers::control_group::KnownSides;
use crate::offers::coupon::{AboutIssue, Coupon, CouponSource, CouponStatus};
use crate::offers::limits::{Claimant, Taking, Takings};
use crate::offers::template::{Template, TemplateStatus};
use crate::offers::wording::for_merchants;

impl Template {
    /// Checks everything that does not depend on the customer, in the order that the API documents.
    pub fn admit(&self, source: CouponSource, now: DateTime<Utc>) -> Result<(), Refusal> {
        let asked_by_customer = matches!(source, CouponSource::Claim | CouponSource::Code | CouponSource::Automatic);
        match self.status_at(now) {
            TemplateStatus::Draft => Err(Refusal::NotPublished),
            TemplateStatus::Ended => Err(Refusal::TemplateEnded),
            TemplateStatus::Paused => Err(Refusal::TemplatePaused),
            TemplateStatus::Scheduled if asked_by_customer => Err(Refusal::NotStarted),
            _ if source == CouponSource::Claim && !self.terms.claimable => Err(Refusal::NotClaimable),
            _ if self.remaining() == Some(0) => Err(Refusal::SoldOut),
            _ => Ok(()),
        }
    }

    /// For a coupon that is to be spent later. An order's own is judged by the discount that it gives.
    pub fn admit_to_wallet(&self, source: CouponSource, now: DateTime<Utc>) -> Result<(), Refusal> {
        self.admit(source, now)?;
        if self.budget_is_exhausted() { Err(Refusal::BudgetExhausted) } else { Ok(()) }
    }

    /// Whether anybody could claim it, and then spend the coupon.
    pub fn is_on_offer(&self, now: DateTime<Utc>) -> bool {
        self.admit_to_wallet(CouponSource::Claim, now).is_ok()
    }

    /// Whether it is a sale for everybody: it applies by itself, now or once it starts, and asks nothing of the customer.
    pub fn is_or_will_be_open_sale(&self, now: DateTime<Utc>) -> bool {
        let is_for_everybody =
            self.terms.automatic && self.terms.cart_tags.is_none() && self.terms.control_basis_points.is_none();
        is_for_everybody && self.admit_to_wallet(CouponSource::Automatic, now.max(self.terms.starts_at)).is_ok()
    }

    /// Whether it is on offer, or will be once it starts.
    pub fn is_or_will_be_on_offer(&self, now: DateTime<Utc>) -> bool {
        self.is_on_offer(now.max(self.terms.starts_at))
    }

    /// Checks whether one of this template's coupons may go into a new hold. The template's end does not matter.
    pub fn admit_spending(
        &self,
        status: CouponStatus,
        valid_from: DateTime<Utc>,
        now: DateTime<Utc>,
    ) -> Result<(), Refusal> {
        match status {
            CouponStatus::Revoked => Err(Refusal::CouponRevoked),
            CouponStatus::Redeemed | CouponStatus::Refunded => Err(Refusal::CouponRedeemed),
            CouponStatus::Held => Err(Refusal::CouponHeld),
            CouponStatus::Expired => Err(Refusal::CouponExpired),
            CouponStatus::Available if self.paused => Err(Refusal::TemplatePaused),
            CouponStatus::Available if now < valid_from => Err(Refusal::NotStarted),
            CouponStatus::Available => Ok(()),
        }
    }

    /// Why checkout would refuse this coupon of it just now, whatever the cart.
    pub fn obstacle_to_spending(&self, coupon: &Coupon, now: DateTime<Utc>) -> Option<Refusal> {
        self.admit_spending(coupon.status, coupon.valid_from, now).and(self.admit_some_order(now)).err()
    }

    /// Why checkout would refuse it to somebody who has no coupon of it, whatever the cart.
    pub fn obstacle_to_typing(&self, now: DateTime<Utc>) -> Option<Refusal> {
        self.admit(CouponSource::Code, now).and(self.admit_some_order(now)).err()
    }

    fn admit_some_order(&self, now: DateTime<Utc>) -> Result<(), Refusal> {
        if self.budget_is_exhausted() { Err(Refusal::BudgetExhausted) } else { self.terms.admit_time(now) }
    }

    pub fn about_issue(&self, source_id: Option<Uuid>, source_name: Option<String>) -> Box<AboutIssue> {
        Box::new(AboutIssue {
            template_name: self.terms.name.clone(),
            sentence: for_merchants::sentence(&self.terms),
            source_id,
            source_name,
        })
    }

    /// When to announce that a coupon with this end is expiring.
    pub fn reminder_of(&self, expires_at: DateTime<Utc>) -> Option<DateTime<Utc>> {
        let before = self.terms.remind_before_seconds.filter(|_| expires_at < Time::LATEST)?;
        Some((expires_at - TimeDelta::seconds(before.get())).max(DateTime::UNIX_EPOCH))
    }

    /// The start and end of a coupon issued now.
    pub fn validity(&self, now: DateTime<Utc>) -> (DateTime<Utc>, DateTime<Utc>) {
        let valid_from = now.max(self.terms.starts_at);
        let expires_at = match self.terms.valid_for_seconds {
            Some(seconds) => (valid_from + TimeDelta::seconds(seconds)).min(Time::LATEST),
            None => self.terms.ends_at,
        };
        (valid_from, expires_at)
    }
}

/// Hands out a template's stock, first come first served.
pub struct Allotment<'t> {
    template: &'t Template,
    now: DateTime<Utc>,
    admission: Result<(), Refusal>,
    remaining: Option<i64>,
    takings: Takings,
    sides: &'t KnownSides,
    taken: u128,
}

impl<'t> Allotment<'t> {
    /// Those who have had nothing may be missing from `takings`.
    pub fn new(
        template: &'t Template,
        source: CouponSource,
        now: DateTime<Utc>,
        takings: Takings,
        sides: &'t KnownSides,
    ) -> Self {
        let (admission, remaining) = (template.admit_to_wallet(source, now), template.remaining());
        Self { template, now, admission, remaining, takings, sides, taken: 0 }
    }

    pub fn take(&mut self, claimant: Claimant) -> Result<(), Refusal> {
        self.admission?;
        if self.remaining == Some(0) {
            return Err(Refusal::SoldOut);
        }
        if claimant
            .customer_id
            .is_some_and(|id| self.sides.get(id).copied().unwrap_or_else(|| self.template.keeps_from(id)))
        {
            return Err(Refusal::ControlGroup);
        }
        if self.template.terms.per_customer_limit.is_some() {
            self.takings.admit_one_more(self.template, claimant, self.now)?;
            // The coupon has no id yet, and needs only to differ from the others.
            self.taken += 1;
            self.takings
                .add(claimant, Taking::of_coupon(self.template.id, Uuid::from_u128(self.taken).into(), self.now));
        }
        self.remaining = self.remaining.map(|remaining| remaining - 1);
        Ok(())
    }
}
