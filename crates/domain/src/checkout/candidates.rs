//! Judges each coupon and code by its own state, for quotes and holds alike. Pricing then judges them by the cart.

use std::collections::HashMap;

use chrono::{DateTime, Utc};

use super::{Named, PlanError, Snapshot};
use crate::Refusal;
use crate::cart::Cart;
use crate::code::{CodeRecord, TypedCode};
use crate::coupon::{CouponRecord, CouponSource, CouponStatus};
use crate::id::{CodeId, CouponId, TemplateId};
use crate::issuing::Allotment;
use crate::price::Price;
use crate::pricing::{self, Candidate, Offer};
use crate::template::Template;

/// Prices a cart with what is named and, below that in rank, with the coupons of `wallet`.
pub fn quote(
    customer_id: &str,
    cart: &Cart,
    (named, wallet): (&Named, &[CouponId]),
    snapshot: &Snapshot,
    now: DateTime<Utc>,
) -> Result<Price, PlanError> {
    let candidates = Candidates { snapshot, customer_id, named, now, is_hold: false };
    Ok(candidates.price(cart, wallet)?.0)
}

/// What a named code would do for this customer.
pub(super) struct CodeUse {
    pub code_id: CodeId,
    pub template_id: TemplateId,
    /// The customer's own coupon of that template. With none, the code issues one.
    pub coupon_id: Option<CouponId>,
    /// A single-use code that only points at a coupon from elsewhere stays free for somebody else.
    pub uses_the_code: bool,
}

pub(super) struct Candidates<'a> {
    pub snapshot: &'a Snapshot<'a>,
    pub customer_id: &'a str,
    pub named: &'a Named,
    pub now: DateTime<Utc>,
    /// A hold can only take a coupon once the lapsed hold on it has given it back; a quote need not wait for that.
    pub is_hold: bool,
}

/// The outer error is the snapshot's fault, and the inner one is the customer's answer.
type Judged<T> = Result<Result<T, Refusal>, PlanError>;

impl<'a> Candidates<'a> {
    /// Also gives what each named code that is usable would do.
    pub fn price(&self, cart: &Cart, wallet: &[CouponId]) -> Result<(Price, Vec<CodeUse>), PlanError> {
        let codes = self.named.codes.iter().map(|typed| self.judge_code(typed)).collect::<Result<Vec<_>, _>>()?;
        // A code and the coupon that it would use are one candidate, not two rivals.
        let stands_alone = |id: &&CouponId| !codes.iter().flatten().any(|code| code.coupon_id == Some(**id));
        let of_coupon = |id: &CouponId, from_wallet| -> Result<_, PlanError> {
            Ok(Candidate { coupon_id: Some(*id), code: None, from_wallet, offer: self.coupon_offer(*id)? })
        };

        let mut candidates = Vec::with_capacity(self.named.coupon_ids.len() + codes.len() + wallet.len());
        for id in self.named.coupon_ids.iter().filter(stands_alone) {
            candidates.push(of_coupon(id, false)?);
        }
        for (typed, judged) in self.named.codes.iter().zip(&codes) {
            let offer = judged.as_ref().map_or_else(|refusal| Ok(Err(*refusal)), |code| self.code_offer(code))?;
            candidates.push(Candidate { coupon_id: None, code: Some(typed.as_str()), from_wallet: false, offer });
        }
        for id in wallet.iter().filter(stands_alone).filter(|id| !self.named.coupon_ids.contains(id)) {
            candidates.push(of_coupon(id, true)?);
        }
        Ok((pricing::price(cart, &candidates), codes.into_iter().flatten().collect()))
    }

    fn judge_code(&self, typed: &TypedCode) -> Judged<CodeUse> {
        let is_typed = |code: &&CodeRecord| code.is_current && code.code == typed.as_str();
        let Some(code) = self.snapshot.codes.values().find(is_typed) else { return Ok(Err(Refusal::CodeNotFound)) };
        if code.used_by.as_ref().is_some_and(|user| user != self.customer_id) {
            return Ok(Err(Refusal::CodeUsed));
        }
        let owner = (self.customer_id.to_owned(), code.template_id);
        let owned = *self.snapshot.owned.get(&owner).ok_or(PlanError::Incomplete)?;
        let coupon = self.available_coupon_of(code.template_id);
        let allowed = match coupon {
            Some(_) => Ok(()),
            None if code.used_by.is_some() => Err(Refusal::CodeUsed),
            None => {
                let (template, owned) = (self.snapshot.template(code.template_id)?, HashMap::from([(owner.0, owned)]));
                Allotment::new(template, CouponSource::Code, self.now, owned).take(self.customer_id)
            }
        };
        Ok(allowed.map(|()| CodeUse {
            code_id: code.id,
            template_id: code.template_id,
            coupon_id: coupon.map(|coupon| coupon.id),
            uses_the_code: !code.is_single_use() || coupon.is_none_or(|coupon| coupon.code_id() == Some(code.id)),
        }))
    }

    /// One that is named, or else the one that expires first.
    fn available_coupon_of(&self, template_id: TemplateId) -> Option<&'a CouponRecord> {
        (self.snapshot.coupons.values())
            .filter(|coupon| coupon.template_id == template_id && coupon.customer_id == self.customer_id)
            .filter(|coupon| self.status_of(coupon) == CouponStatus::Available)
            .min_by_key(|coupon| (!self.named.coupon_ids.contains(&coupon.id), coupon.expires_at, coupon.id))
    }

    fn status_of(&self, coupon: &CouponRecord) -> CouponStatus {
        if self.is_hold && coupon.status == CouponStatus::Held {
            CouponStatus::Held
        } else {
            coupon.status_at(self.now)
        }
    }

    fn code_offer(&self, code: &CodeUse) -> Judged<Offer<'a>> {
        match code.coupon_id {
            Some(id) => self.coupon_offer(id),
            None => {
                let template = self.snapshot.template(code.template_id)?;
                self.offer(template, template.validity(self.now).1).map(Ok)
            }
        }
    }

    fn coupon_offer(&self, id: CouponId) -> Judged<Offer<'a>> {
        let own = self.snapshot.coupons.get(&id).filter(|coupon| coupon.customer_id == self.customer_id);
        let Some(coupon) = own else { return Ok(Err(Refusal::CouponNotFound)) };
        let template = self.snapshot.template(coupon.template_id)?;
        match template.admit_spending(self.status_of(coupon), coupon.valid_from, self.now) {
            Ok(()) => self.offer(template, coupon.expires_at).map(Ok),
            Err(refusal) => Ok(Err(refusal)),
        }
    }

    fn offer(&self, template: &'a Template, expires_at: DateTime<Utc>) -> Result<Offer<'a>, PlanError> {
        let listed = |_| self.snapshot.skus.get(&template.id).map(|skus| &**skus).ok_or(PlanError::Incomplete);
        Ok(Offer { template, skus: template.terms.sku_count.map(listed).transpose()?, expires_at })
    }
}
