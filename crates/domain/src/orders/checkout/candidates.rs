//! Judges each coupon, code and automatic template by its own state, for quotes and holds alike. Pricing then judges them by the cart.

use chrono::{DateTime, Utc};
use foldhash::{HashSet, HashSetExt};

use super::{Named, PlanError, Snapshot};
use crate::Refusal;
use crate::id::{CodeId, CouponId, TemplateId};
use crate::offers::book::BookEntry;
use crate::offers::code::CodeRecord;
use crate::offers::coupon::{CouponRecord, CouponSource, CouponStatus};
use crate::offers::skus::Skus;
use crate::offers::template::Template;
use crate::orders::cart::Cart;
use crate::orders::price::{MAX_ALLOCATIONS, Price, Unusable};
use crate::orders::pricing;
use crate::orders::pricing::{Candidate, Offer, Origin};

/// What a named code would do for this customer.
pub(super) struct CodeUse {
    pub code_id: CodeId,
    pub template_id: TemplateId,
    /// The customer's own coupon of that template. With none, the code issues one.
    pub coupon_id: Option<CouponId>,
    /// A code with a cap keeps its use if it only points at a coupon from elsewhere.
    pub uses_the_code: bool,
}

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
    /// Only a quote may have none, and then it names no coupon and no code.
    pub customer_id: Option<&'a str>,
    pub named: &'a Named,
    pub now: DateTime<Utc>,
    /// A hold can only take a coupon once the lapsed hold on it has given it back; a quote need not wait for that.
    pub is_hold: bool,
    /// The templates of a lapsed hold that is taken again. Its codes do not come to mean more than they did.
    pub held_before: &'a [TemplateId],
}

/// The customer's answer. A refusal comes with its template, if that is known.
type Verdict<'a, T> = Result<T, (Refusal, Option<&'a Template>)>;
/// The error is the snapshot's fault.
type Judged<'a, T> = Result<Verdict<'a, T>, PlanError>;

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
                let template = self.snapshot.template(template.id).unwrap_or(template);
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

    /// A template that the snapshot lacks passes here, and is reported as missing where it is needed.
    fn may_use(&self, id: TemplateId) -> bool {
        self.named.only_shop.is_none()
            || self.snapshot.templates.get(&id).is_none_or(|it| self.named.may_use(it.terms.shop_id.as_deref()))
    }

    fn automatic_candidate(
        &self,
        template: &'a Template,
        skus: Option<&'a Skus>,
        is_named: bool,
    ) -> Result<Candidate<'a>, PlanError> {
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
            Ok(()) if skus.is_some() => Ok(Offer { template, skus, expires_at: template.terms.ends_at }),
            Ok(()) => Ok(self.offer(template, template.terms.ends_at)?),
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
        let owned = self.owned(template, customer_id)?;
        Ok(template.admit(source, self.now).and_then(|()| template.admit_one_more(owned)))
    }

    fn owned(&self, template: &Template, customer_id: &str) -> Result<i64, PlanError> {
        self.snapshot.owned.get(&(customer_id.to_owned(), template.id)).copied().ok_or(PlanError::Incomplete)
    }

    /// Each code that the request means, by its text. One that is typed in two ways is judged once.
    fn judge_codes(&self, cart: &Cart) -> Result<Vec<(&'a str, Verdict<'a, CodeUse>)>, PlanError> {
        let (mut judged, mut seen) = (Vec::new(), HashSet::new());
        let Some(customer_id) = self.customer_id.filter(|_| !self.named.codes.is_empty()) else { return Ok(judged) };
        let typist = self.named.typist(customer_id, cart);
        for typed in &self.named.codes {
            let mut meant = typist.means(typed, self.snapshot.codes.values().filter(|it| self.may_use(it.template_id)));
            if meant.iter().any(|code| self.held_before.contains(&code.template_id)) {
                meant.retain(|code| self.held_before.contains(&code.template_id));
            }
            let Some(first) = meant.first() else {
                let is_elsewhere = self.named.only_shop.is_none() && self.snapshot.codes_elsewhere.contains(typed);
                judged.push((
                    typed.as_str(),
                    Err((if is_elsewhere { Refusal::NoEligibleLines } else { Refusal::CodeNotFound }, None)),
                ));
                continue;
            };
            for code in meant.iter().filter(|code| seen.insert(code.id)) {
                judged.push((first.code.as_str(), self.judge_code(code, customer_id)?));
            }
        }
        Ok(judged)
    }

    fn judge_code(&self, code: &CodeRecord, customer_id: &str) -> Judged<'a, CodeUse> {
        let template = self.snapshot.template(code.template_id)?;
        let own = self.available_coupon_of(code.template_id);
        let can_move = |it: &&CouponRecord| it.can_move(self.now) && self.status_of(it) == CouponStatus::Available;
        let movable = || self.snapshot.coupons.values().filter(|it| it.code_id() == Some(code.id)).find(can_move);
        let coupon = match own {
            _ if code.has_expired(self.now) => Err(Refusal::CodeExpired),
            _ if code.usage.used_by.as_ref().is_some_and(|user| user != customer_id) => {
                match movable().filter(|_| code.may_move_its_coupon()) {
                    Some(coupon) => template.admit_one_more(self.owned(template, customer_id)?).map(|()| Some(coupon)),
                    None => Err(Refusal::CodeUsed),
                }
            }
            Some(_) => Ok(own),
            None => code
                .admit_new_use(self.now)
                .and(self.admit_issue(template, CouponSource::Code, customer_id)?)
                .map(|()| None),
        };
        Ok(coupon.map_err(|refusal| (refusal, Some(template))).map(|coupon| CodeUse {
            code_id: code.id,
            template_id: code.template_id,
            coupon_id: coupon.map(|coupon| coupon.id),
            uses_the_code: code.uses_left().is_none() || coupon.is_none_or(|coupon| coupon.code_id() == Some(code.id)),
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
            Some(id) => self.offer_of(self.snapshot.coupon(id)?),
            None => {
                let template = self.snapshot.template(code.template_id)?;
                self.offer(template, template.validity(self.now).1).map(Ok)
            }
        }
    }

    fn coupon_offer(&self, id: CouponId) -> Judged<'a, Offer<'a>> {
        let own =
            self.snapshot.coupons.get(&id).filter(|coupon| self.is_own(coupon) && self.may_use(coupon.template_id));
        own.map_or(Ok(Err((Refusal::CouponNotFound, None))), |coupon| self.offer_of(coupon))
    }

    fn offer_of(&self, coupon: &CouponRecord) -> Judged<'a, Offer<'a>> {
        self.offer_at(self.status_of(coupon), &coupon.into())
    }

    fn offer_at(&self, status: CouponStatus, coupon: &WalletCoupon) -> Judged<'a, Offer<'a>> {
        let template = self.snapshot.template(coupon.template_id)?;
        match template.admit_spending(status, coupon.valid_from, self.now) {
            Ok(()) => self.offer(template, coupon.expires_at).map(Ok),
            Err(refusal) => Ok(Err((refusal, Some(template)))),
        }
    }

    fn offer(&self, template: &'a Template, expires_at: DateTime<Utc>) -> Result<Offer<'a>, PlanError> {
        let listed = |_| self.snapshot.skus.get(&template.id).map(|skus| &**skus).ok_or(PlanError::Incomplete);
        Ok(Offer { template, skus: template.terms.sku_count.map(listed).transpose()?, expires_at })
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
