//! Judges each coupon and automatic template by its own state, for quotes and holds alike. Pricing then judges them by the cart.

use chrono::{DateTime, Utc};

use super::{Named, PlanError, Snapshot};
use crate::Refusal;
use crate::id::{CouponId, RedemptionId, TemplateId};
use crate::offers::coupon::{CouponRecord, CouponSource, CouponStatus};
use crate::offers::limits::{Claimant, Takings};
use crate::offers::skus::Skus;
use crate::offers::template::Template;
use crate::orders::pricing::{Candidate, Offer, Origin};

/// As much of an available coupon as a quote needs.
#[derive(Clone, Copy)]
pub struct WalletCoupon {
    pub id: CouponId,
    pub template_id: TemplateId,
    pub valid_from: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
}

impl From<&CouponRecord> for WalletCoupon {
    fn from(&CouponRecord { id, template_id, valid_from, expires_at, .. }: &CouponRecord) -> Self {
        Self { id, template_id, valid_from, expires_at }
    }
}

pub(super) struct Candidates<'a> {
    pub snapshot: &'a Snapshot<'a>,
    /// `None` for a visitor.
    pub customer_id: Option<&'a str>,
    pub own_order: Option<RedemptionId>,
    pub named: &'a Named,
    pub now: DateTime<Utc>,
    /// A hold can only take a coupon once the lapsed hold on it has given it back; a quote need not wait for that.
    pub is_hold: bool,
    /// The templates of a lapsed hold that is taken again. Its codes do not come to mean more than they did.
    pub held_before: &'a [TemplateId],
}

/// The customer's answer. A refusal comes with its template, if that is known.
pub(super) type Verdict<'a, T> = Result<T, (Refusal, Option<&'a Template>)>;
/// The error is the snapshot's fault.
pub(super) type Judged<'a, T> = Result<Verdict<'a, T>, PlanError>;

impl<'a> Candidates<'a> {
    /// A template that the snapshot lacks passes here, and is reported as missing where it is needed.
    pub(super) fn may_use(&self, id: TemplateId) -> bool {
        self.named.only_shop.is_none()
            || self.snapshot.templates.get(&id).is_none_or(|it| self.named.may_use(it.terms.shop_id.as_deref()))
    }

    #[inline(always)]
    pub(super) fn automatic_candidate(
        &self,
        template: &'a Template,
        skus: Option<&'a Skus>,
        is_named: bool,
    ) -> Result<Candidate<'a>, PlanError> {
        let (is_unknown, source) =
            (self.customer_id.is_none() && template.terms.has_customer_limits(), CouponSource::Automatic);
        let skus = match skus {
            Some(skus) => Some(skus),
            None => self.snapshot.skus_of(template)?,
        };
        let plain = Offer::new(template, skus, template.terms.ends_at);
        let (origin, offer) = match is_named {
            true => (Origin::NamedAutomatic, self.admit_issue(template, source)?),
            false if is_unknown => {
                let offer =
                    template.admit(source, self.now).map(|()| plain).map_err(|refusal| (refusal, Some(template)));
                return Ok(Candidate {
                    coupon_id: None,
                    code: None,
                    origin: Origin::AutomaticForKnownCustomers,
                    offer,
                });
            }
            false => (Origin::Automatic, self.admit_issue(template, source)?),
        };
        let offer = match offer {
            Ok(()) => self.within_budget(plain)?,
            Err(refusal) => Err((refusal, Some(template))),
        };
        Ok(Candidate { coupon_id: None, code: None, origin, offer })
    }

    #[inline(always)]
    pub(super) fn admit_issue(
        &self,
        template: &Template,
        source: CouponSource,
    ) -> Result<Result<(), Refusal>, PlanError> {
        if self.customer_id.is_some_and(|id| template.keeps_from(id)) {
            return Ok(Err(Refusal::ControlGroup));
        }
        Ok(template.admit(source, self.now).and(self.admit_one_more(template)?))
    }

    pub(super) fn admit_one_more(&self, template: &Template) -> Result<Result<(), Refusal>, PlanError> {
        Ok(match self.customer_id {
            _ if template.terms.per_customer_limit.is_none() => Ok(()),
            None => Err(Refusal::CustomerRequired),
            Some(_) => self.takings_for(template)?.admit_one_more(template, self.claimant(), self.now),
        })
    }

    fn claimant(&self) -> Claimant<'a> {
        Claimant { customer_id: self.customer_id, identities: &self.named.identities, own_order: self.own_order }
    }

    /// A quote makes do with what the cache knew of the campaign.
    fn takings_for(&self, template: &Template) -> Result<&'a Takings, PlanError> {
        if self.is_hold { self.snapshot.locked_takings(template, self.claimant()) } else { Ok(&self.snapshot.takings) }
    }

    #[inline]
    fn within_budget(&self, offer: Offer<'a>) -> Judged<'a, Offer<'a>> {
        let template = offer.template;
        Ok(match self.customer_id {
            _ if template.terms.per_customer_budget.is_none() => Ok(offer),
            None => Err((Refusal::CustomerRequired, Some(template))),
            Some(_) => match self.takings_for(template)?.budget_left(template, self.claimant(), self.now) {
                0 => Err((Refusal::CustomerLimitReached, Some(template))),
                most => Ok(Offer { most, ..offer }),
            },
        })
    }

    pub(super) fn is_own(&self, coupon: &CouponRecord) -> bool {
        Some(&*coupon.customer_id) == self.customer_id
    }

    pub(super) fn status_of(&self, coupon: &CouponRecord) -> CouponStatus {
        if self.is_hold && coupon.status == CouponStatus::Held {
            CouponStatus::Held
        } else {
            coupon.status_at(self.now)
        }
    }

    pub(super) fn coupon_offer(&self, id: CouponId) -> Judged<'a, Offer<'a>> {
        let own =
            self.snapshot.coupons.get(&id).filter(|coupon| self.is_own(coupon) && self.may_use(coupon.template_id));
        own.map_or(Ok(Err((Refusal::CouponNotFound, None))), |coupon| self.offer_of(coupon))
    }

    pub(super) fn offer_of(&self, coupon: &CouponRecord) -> Judged<'a, Offer<'a>> {
        let template = self.snapshot.template(coupon.template_id)?;
        // Its discount is counted against the order's customer, so in a stranger's order it would pass its owner's budget.
        if template.terms.per_customer_budget.is_some() && !self.is_own(coupon) {
            return Ok(Err((Refusal::NotEligible, Some(template))));
        }
        self.offer_at(self.status_of(coupon), &coupon.into())
    }

    pub(super) fn offer_at(&self, status: CouponStatus, coupon: &WalletCoupon) -> Judged<'a, Offer<'a>> {
        let template = self.snapshot.template(coupon.template_id)?;
        let mut admission = template.admit_spending(status, coupon.valid_from, self.now);
        // A shop that takes a platform's coupon must not learn what an identity has had elsewhere.
        let asks_identities =
            !self.named.identities.is_empty() && self.named.may_use(template.terms.shop_id.as_deref());
        if admission.is_ok() && template.terms.per_customer_limit.is_some() && asks_identities {
            admission = self.takings_for(template)?.admit_spending(template, self.claimant(), coupon.id, self.now);
        }
        match admission {
            Ok(()) => self.offer(template, coupon.expires_at),
            Err(refusal) => Ok(Err((refusal, Some(template)))),
        }
    }

    pub(super) fn offer(&self, template: &'a Template, expires_at: DateTime<Utc>) -> Judged<'a, Offer<'a>> {
        self.within_budget(Offer::new(template, self.snapshot.skus_of(template)?, expires_at))
    }
}
