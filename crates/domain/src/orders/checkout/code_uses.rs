//! Judges what each typed code would do: a promo code of a campaign, or a coupon's own.

use foldhash::{HashSet, HashSetExt};
use uuid::Uuid;

use super::PlanError;
use super::candidates::{Candidates, Judged, Verdict};
use crate::Refusal;
use crate::id::{CodeId, CouponId, TemplateId};
use crate::offers::code::CodeRecord;
use crate::offers::code_text::TypedCode;
use crate::offers::coupon::{CouponRecord, CouponSource, CouponStatus};
use crate::orders::cart::Cart;
use crate::orders::pricing::Offer;
use crate::orders::redemption::VISITOR;

/// What a named code would do for this customer.
pub(super) struct CodeUse {
    /// `None` for a coupon's own code.
    pub code_id: Option<CodeId>,
    pub template_id: TemplateId,
    /// The coupon that it spends. With none, the code issues one.
    pub coupon_id: Option<CouponId>,
    /// A code with a cap keeps its use if it only points at a coupon from elsewhere.
    pub uses_the_code: bool,
}

impl<'a> Candidates<'a> {
    /// Each code that the request means, by its text. One that is typed in two ways is judged once.
    pub(super) fn judge_codes(&self, cart: &Cart) -> Result<Vec<(&'a str, Verdict<'a, CodeUse>)>, PlanError> {
        let (mut judged, mut seen) = (Vec::new(), HashSet::<Uuid>::new());
        if self.named.codes.is_empty() {
            return Ok(judged);
        }
        let typist = self.named.typist(self.customer_id.unwrap_or(VISITOR), cart);
        let was_held = |code: &&CodeRecord| {
            let owner = self.snapshot.templates.get(&code.template_id);
            owner.is_some_and(|owner| owner.campaign_ids().any(|id| self.held_before.contains(&id)))
        };
        for typed in &self.named.codes {
            let mut meant = typist.means(typed, self.snapshot.codes.values().filter(|it| self.may_use(it.template_id)));
            if meant.iter().any(was_held) {
                meant.retain(was_held);
            }
            if let Some(first) = meant.first() {
                for code in meant.iter().filter(|code| seen.insert(code.id.0)) {
                    judged.push((first.code.as_str(), self.judge_code(code, cart)?));
                }
            } else if let Some((text, coupon)) = self.presented_by(typed) {
                let (template_id, coupon_id) = (coupon.template_id, Some(coupon.id));
                let used = CodeUse { code_id: None, template_id, coupon_id, uses_the_code: false };
                judged.extend(seen.insert(coupon.id.0).then_some((text, Ok(used))));
            } else {
                let is_elsewhere = self.named.only_shop.is_none() && self.snapshot.codes_elsewhere.contains(typed);
                let refusal = if is_elsewhere { Refusal::NoEligibleLines } else { Refusal::CodeNotFound };
                judged.push((typed.as_str(), Err((refusal, None))));
            }
        }
        Ok(judged)
    }

    fn presented_by(&self, typed: &TypedCode) -> Option<(&'a str, &'a CouponRecord)> {
        let wanted = typed.as_coupon_code()?;
        let mut with_codes =
            self.snapshot.coupons.values().filter_map(|coupon| Some((coupon.code.as_deref()?, coupon)));
        with_codes.find(|(code, coupon)| {
            *code == wanted
                && self.snapshot.template(coupon.template_id).is_ok_and(|it| self.named.may_present(&it.terms))
        })
    }

    fn judge_code(&self, code: &CodeRecord, cart: &Cart) -> Judged<'a, CodeUse> {
        let owner = self.snapshot.template(code.template_id)?;
        let template = self.snapshot.template(owner.meant_by_its_codes(Some(cart.currency.as_str())))?;
        if let Some((_, refusal)) = self.snapshot.barred_codes.iter().find(|(id, _)| *id == code.id) {
            return Ok(Err((*refusal, Some(template))));
        }
        let can_move = |it: &&CouponRecord| it.can_move(self.now) && self.status_of(it) == CouponStatus::Available;
        let movable = || self.snapshot.coupons.values().filter(|it| it.code_id() == Some(code.id)).find(can_move);
        let coupon = match self.available_coupon(|id| id == template.id) {
            _ if code.has_expired(self.now) => Err(Refusal::CodeExpired),
            _ if code.usage.used_by.as_deref().is_some_and(|user| Some(user) != self.customer_id) => {
                match movable().filter(|_| code.may_move_its_coupon()) {
                    Some(coupon) => {
                        self.admit_one_more(self.snapshot.template(coupon.template_id)?)?.map(|()| Some(coupon))
                    }
                    None => Err(Refusal::CodeUsed),
                }
            }
            own @ Some(_) => Ok(own),
            None => match code.admit_new_use(self.now).and(self.admit_issue(template, CouponSource::Code)?) {
                Ok(()) => Ok(None),
                // What keeps them from a new coupon may be the one that they have of an earlier version.
                Err(refusal) => {
                    self.available_coupon(|id| template.version_ids().any(|it| it == id)).map(Some).ok_or(refusal)
                }
            },
        };
        Ok(coupon.map_err(|refusal| (refusal, Some(template))).map(|coupon| CodeUse {
            code_id: Some(code.id),
            template_id: coupon.map_or(template.id, |coupon| coupon.template_id),
            coupon_id: coupon.map(|coupon| coupon.id),
            uses_the_code: code.uses_left().is_none() || coupon.is_none_or(|coupon| coupon.code_id() == Some(code.id)),
        }))
    }

    /// One that is named, or else the one that expires first.
    fn available_coupon(&self, is_wanted: impl Fn(TemplateId) -> bool) -> Option<&'a CouponRecord> {
        (self.snapshot.coupons.values())
            .filter(|coupon| self.is_own(coupon) && is_wanted(coupon.template_id))
            .filter(|coupon| self.status_of(coupon) == CouponStatus::Available)
            .min_by_key(|coupon| (!self.named.coupon_ids.contains(&coupon.id), coupon.expires_at, coupon.id))
    }

    pub(super) fn code_offer(&self, code: &CodeUse) -> Judged<'a, Offer<'a>> {
        match code.coupon_id {
            Some(id) => self.offer_of(self.snapshot.coupon(id)?),
            None => {
                let template = self.snapshot.template(code.template_id)?;
                self.offer(template, template.validity(self.now).1)
            }
        }
    }
}
