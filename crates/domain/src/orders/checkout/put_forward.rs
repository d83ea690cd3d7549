//! Puts forward all that a request could use, each once, and prices the cart with it.

use foldhash::HashSet;

use super::PlanError;
use super::candidates::{Candidates, WalletCoupon};
use super::code_uses::CodeUse;
use crate::Refusal;
use crate::id::{CouponId, TemplateId};
use crate::offers::book::BookEntry;
use crate::offers::coupon::{CouponSource, CouponStatus};
use crate::orders::cart::Cart;
use crate::orders::price::{MAX_ALLOCATIONS, Price, Unusable};
use crate::orders::pricing;
use crate::orders::pricing::{Candidate, Origin};

impl<'a> Candidates<'a> {
    /// Also gives what each named code that is usable would do.
    pub fn price(
        &self,
        cart: &Cart,
        wallet: &[WalletCoupon],
        automatic: &[&'a BookEntry],
    ) -> Result<(Price, Vec<CodeUse>), PlanError> {
        let (texts, codes): (Vec<&str>, Vec<_>) = self.judge_codes(cart)?.into_iter().unzip();
        // A code and the coupon that it would use are one candidate, not two rivals.
        let stands_alone = |id: &&CouponId| !codes.iter().flatten().any(|code| code.coupon_id == Some(**id));

        let mut candidates =
            Vec::with_capacity(self.named.coupon_ids.len() + codes.len() + wallet.len() + automatic.len());
        for id in self.named.coupon_ids.iter().filter(stands_alone) {
            candidates.push(Candidate {
                coupon_id: Some(*id),
                code: None,
                origin: Origin::Named,
                offer: self.coupon_offer(*id)?,
            });
        }
        for (text, judged) in texts.into_iter().zip(&codes) {
            let offer = judged.as_ref().map_or_else(|refusal| Ok(Err(*refusal)), |code| self.code_offer(code))?;
            candidates.push(Candidate { coupon_id: None, code: Some(text), origin: Origin::Named, offer });
        }
        for coupon in wallet.iter().filter(|it| self.may_use(it.template_id) && stands_alone(&&it.id)) {
            // The snapshot's record has had the order's own hold given back.
            let status = self.snapshot.coupons.get(&coupon.id).map_or(CouponStatus::Available, |it| self.status_of(it));
            let offer = self.offer_at(status, coupon)?;
            candidates.push(Candidate { coupon_id: Some(coupon.id), code: None, origin: Origin::Wallet, offer });
        }
        // Likewise an automatic template, and the coupon that it issued for the hold before this one.
        let named_coupons = self.named.coupon_ids.iter().filter_map(|id| self.snapshot.coupons.get(id));
        let carried_over =
            named_coupons.filter(|it| it.source == CouponSource::Automatic && it.status == CouponStatus::Available);
        let mut seen: HashSet<TemplateId> = carried_over.map(|coupon| coupon.template_id).collect();
        for id in self.named.template_ids.iter().filter(|id| self.may_use(**id) && seen.insert(**id)) {
            candidates.push(self.automatic_candidate(self.snapshot.template(*id)?, None, true)?);
        }
        for BookEntry { template, skus, .. } in automatic.iter().copied() {
            if !seen.contains(&template.id) && self.named.may_use(template.terms.shop_id.as_deref()) {
                let template = if self.is_hold {
                    self.snapshot.template(template.id)?
                } else {
                    self.snapshot.templates.get(&template.id).map_or(template, |newer| &**newer)
                };
                candidates.push(self.automatic_candidate(template, skus.as_deref(), false)?);
            }
        }
        let mut price = pricing::price(cart, &candidates, self.now);
        if price.allocation_count() > MAX_ALLOCATIONS {
            return Err(Refusal::OrderTooLarge.into());
        }
        if !codes.is_empty() {
            report_each_code_once(&mut price);
        }
        Ok((price, codes.into_iter().flatten().collect()))
    }
}

/// A text that several shops have is usable when any of them applies. Otherwise it gets the reason that says most.
fn report_each_code_once(price: &mut Price) {
    let says_little = |it: &Unusable| it.reason == Refusal::NoEligibleLines;
    let mut reported: Vec<Unusable> = Vec::with_capacity(price.unusable.len());
    for unusable in std::mem::take(&mut price.unusable) {
        match unusable.code.as_ref().map(|_| reported.iter_mut().find(|earlier| earlier.code == unusable.code)) {
            Some(_) if price.applies_code(unusable.code.as_deref()) => {}
            Some(Some(earlier)) if says_little(earlier) => *earlier = unusable,
            Some(Some(_)) => {}
            _ => reported.push(unusable),
        }
    }
    price.unusable = reported;
}
