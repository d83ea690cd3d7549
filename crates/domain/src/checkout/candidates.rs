//! Judges each coupon, code and automatic template by its own state, for quotes and holds alike. Pricing then judges them by the cart.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, Utc};

use super::{Named, PlanError, Snapshot};
use crate::Refusal;
use crate::cart::Cart;
use crate::code::{CodeRecord, TypedCode};
use crate::coupon::{CouponRecord, CouponSource, CouponStatus};
use crate::id::{CodeId, CouponId, TemplateId};
use crate::issuing::Allotment;
use crate::price::Price;
use crate::pricing::{self, Candidate, Offer, Origin};
use crate::template::Template;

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
    /// Only a quote may have none, and then it names no coupon and no code.
    pub customer_id: Option<&'a str>,
    pub named: &'a Named,
    pub now: DateTime<Utc>,
    /// A hold can only take a coupon once the lapsed hold on it has given it back; a quote need not wait for that.
    pub is_hold: bool,
}

/// The outer error is the snapshot's fault. The inner one is the customer's answer, with the template if that is known.
type Judged<'a, T> = Result<Result<T, (Refusal, Option<&'a Template>)>, PlanError>;

impl<'a> Candidates<'a> {
    /// Also gives what each named code that is usable would do.
    pub fn price(
        &self,
        cart: &Cart,
        wallet: &[CouponId],
        automatic: &[TemplateId],
    ) -> Result<(Price, Vec<CodeUse>), PlanError> {
        let codes = self.named.codes.iter().map(|typed| self.judge_code(typed)).collect::<Result<Vec<_>, _>>()?;
        // A code and the coupon that it would use are one candidate, not two rivals.
        let stands_alone = |id: &&CouponId| !codes.iter().flatten().any(|code| code.coupon_id == Some(**id));
        let of_coupon = |id: &CouponId, origin| -> Result<_, PlanError> {
            Ok(Candidate { coupon_id: Some(*id), code: None, origin, offer: self.coupon_offer(*id)? })
        };

        let mut candidates =
            Vec::with_capacity(self.named.coupon_ids.len() + codes.len() + wallet.len() + automatic.len());
        for id in self.named.coupon_ids.iter().filter(stands_alone) {
            candidates.push(of_coupon(id, Origin::Named)?);
        }
        for (typed, judged) in self.named.codes.iter().zip(&codes) {
            let offer = judged.as_ref().map_or_else(|refusal| Ok(Err(*refusal)), |code| self.code_offer(code))?;
            candidates.push(Candidate { coupon_id: None, code: Some(typed.as_str()), origin: Origin::Named, offer });
        }
        for id in wallet.iter().filter(stands_alone).filter(|id| !self.named.coupon_ids.contains(id)) {
            candidates.push(of_coupon(id, Origin::Wallet)?);
        }
        // Likewise an automatic template, and the coupon that it issued for the hold before this one.
        let named_coupons = self.named.coupon_ids.iter().filter_map(|id| self.snapshot.coupons.get(id));
        let carried_over =
            named_coupons.filter(|it| it.source == CouponSource::Automatic && it.status == CouponStatus::Available);
        let mut seen: HashSet<TemplateId> = carried_over.map(|coupon| coupon.template_id).collect();
        let named = self.named.template_ids.iter().map(|id| (*id, true));
        for (id, is_named) in named.chain(automatic.iter().map(|id| (*id, false))).filter(|(id, _)| seen.insert(*id)) {
            candidates.push(self.automatic_candidate(self.snapshot.template(id)?, is_named)?);
        }
        Ok((pricing::price(cart, &candidates, self.now), codes.into_iter().flatten().collect()))
    }

    fn automatic_candidate(&self, template: &'a Template, is_named: bool) -> Result<Candidate<'a>, PlanError> {
        let (has_limit, source) = (template.terms.per_customer_limit.is_some(), CouponSource::Automatic);
        let (origin, admission) = match self.customer_id.filter(|_| has_limit) {
            Some(customer_id) if is_named => (Origin::NamedAutomatic, self.admit_issue(template, source, customer_id)?),
            Some(customer_id) => (Origin::Automatic, self.admit_issue(template, source, customer_id)?),
            None if has_limit && is_named => (Origin::NamedAutomatic, Err(Refusal::CustomerRequired)),
            None if has_limit => (Origin::AutomaticForKnownCustomers, template.admit(source, self.now)),
            None => {
                (if is_named { Origin::NamedAutomatic } else { Origin::Automatic }, template.admit(source, self.now))
            }
        };
        let offer = match admission {
            Ok(()) => Ok(self.offer(template, template.validity(self.now).1)?),
            Err(refusal) => Err((refusal, Some(template))),
        };
        Ok(Candidate { coupon_id: None, code: None, origin, offer })
    }

    fn admit_issue(
        &self,
        template: &Template,
        source: CouponSource,
        customer_id: &str,
    ) -> Result<Result<(), Refusal>, PlanError> {
        let owner = (customer_id.to_owned(), template.id);
        let owned = *self.snapshot.owned.get(&owner).ok_or(PlanError::Incomplete)?;
        Ok(Allotment::new(template, source, self.now, HashMap::from([(owner.0, owned)])).take(customer_id))
    }

    fn judge_code(&self, typed: &TypedCode) -> Judged<'a, CodeUse> {
        let is_typed = |code: &&CodeRecord| code.is_current && code.code == typed.as_str();
        let Some((code, customer_id)) = self.snapshot.codes.values().find(is_typed).zip(self.customer_id) else {
            return Ok(Err((Refusal::CodeNotFound, None)));
        };
        let template = self.snapshot.template(code.template_id)?;
        let coupon = self.available_coupon_of(code.template_id);
        let allowed = match (&code.used_by, coupon) {
            (Some(user), _) if user != customer_id => Err(Refusal::CodeUsed),
            (_, Some(_)) => Ok(()),
            (Some(_), None) => Err(Refusal::CodeUsed),
            (None, None) => self.admit_issue(template, CouponSource::Code, customer_id)?,
        };
        Ok(allowed.map_err(|refusal| (refusal, Some(template))).map(|()| CodeUse {
            code_id: code.id,
            template_id: code.template_id,
            coupon_id: coupon.map(|coupon| coupon.id),
            uses_the_code: !code.is_single_use() || coupon.is_none_or(|coupon| coupon.code_id() == Some(code.id)),
        }))
    }

    fn is_own(&self, coupon: &CouponRecord) -> bool {
        Some(&*coupon.customer_id) == self.customer_id
    }

    /// One that is named, or else the one that expires first.
    fn available_coupon_of(&self, template_id: TemplateId) -> Option<&'a CouponRecord> {
        (self.snapshot.coupons.values())
            .filter(|coupon| coupon.template_id == template_id && self.is_own(coupon))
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

    fn code_offer(&self, code: &CodeUse) -> Judged<'a, Offer<'a>> {
        match code.coupon_id {
            Some(id) => self.coupon_offer(id),
            None => {
                let template = self.snapshot.template(code.template_id)?;
                self.offer(template, template.validity(self.now).1).map(Ok)
            }
        }
    }

    fn coupon_offer(&self, id: CouponId) -> Judged<'a, Offer<'a>> {
        let own = self.snapshot.coupons.get(&id).filter(|coupon| self.is_own(coupon));
        let Some(coupon) = own else { return Ok(Err((Refusal::CouponNotFound, None))) };
        let template = self.snapshot.template(coupon.template_id)?;
        match template.admit_spending(self.status_of(coupon), coupon.valid_from, self.now) {
            Ok(()) => self.offer(template, coupon.expires_at).map(Ok),
            Err(refusal) => Ok(Err((refusal, Some(template)))),
        }
    }

    fn offer(&self, template: &'a Template, expires_at: DateTime<Utc>) -> Result<Offer<'a>, PlanError> {
        let listed = |_| self.snapshot.skus.get(&template.id).map(|skus| &**skus).ok_or(PlanError::Incomplete);
        Ok(Offer { template, skus: template.terms.sku_count.map(listed).transpose()?, expires_at })
    }
}
