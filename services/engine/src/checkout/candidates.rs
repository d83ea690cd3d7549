//! Judges each coupon and code by its own state, for quotes and holds alike. The cart is pricing's affair.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use domain::Refusal;
use domain::coupon::{CouponSource, CouponStatus};
use domain::pricing::{Candidate, Offer};
use domain::template::Template;
use sea_orm::{ColumnTrait, ConnectionTrait, QueryFilter, QueryOrder};
use store::tables::{code, coupon};
use store::{Error, coupons, issuing, sql};
use uuid::Uuid;

use super::selection::Selection;

/// The state that a price is worked out from.
pub struct Standing<'a> {
    pub selection: &'a Selection,
    /// Those read from SQL. The rest are taken from the selection.
    pub templates: HashMap<Uuid, Template>,
    pub coupons: &'a [coupon::Model],
    /// One for each named code.
    pub codes: Vec<Result<CodeUse, Refusal>>,
    pub now: DateTime<Utc>,
    /// A hold can only take a coupon once the lapsed hold on it has let go; a quote need not wait for that.
    pub is_hold: bool,
}

/// What a code would do for this customer.
pub struct CodeUse {
    pub code: code::Model,
    /// The customer's own coupon of that template. With none, the code issues one.
    pub coupon: Option<coupon::Model>,
}

impl CodeUse {
    /// A single-use code that only points at a coupon from elsewhere is not used, and stays free for somebody else.
    pub fn code_used(&self) -> Option<Uuid> {
        let only_points = self.coupon.as_ref().is_some_and(|coupon| coupon.source_id != Some(self.code.id));
        (!(only_points && self.code.is_single_use())).then_some(self.code.id)
    }
}

impl Standing<'_> {
    /// Works out what each named code would do. For a hold, this locks the coupons that they would use.
    pub async fn judge_codes(
        &mut self,
        sql: &impl ConnectionTrait,
        codes: Vec<Option<code::Model>>,
    ) -> store::Result<()> {
        for code in codes {
            let judged = match code {
                Some(code) => self.judge_code(sql, code).await?,
                None => Err(Refusal::CodeNotFound),
            };
            self.codes.push(judged);
        }
        Ok(())
    }

    async fn judge_code(
        &self,
        sql: &impl ConnectionTrait,
        code: code::Model,
    ) -> store::Result<Result<CodeUse, Refusal>> {
        let customer_id = self.selection.customer_id.as_str();
        if code.used_by.as_ref().is_some_and(|user| user != customer_id) {
            return Ok(Err(Refusal::CodeUsed));
        }
        let mut own = coupons::select(Some(CouponStatus::Available), self.now)
            .filter(coupons::of_customer_and_template(customer_id, code.template_id))
            .order_by_desc(sql::any_of(sql, coupon::Column::Id, self.selection.named.coupon_ids.clone()))
            .order_by_asc(coupon::Column::ExpiresAt);
        if self.is_hold {
            own = sql::for_writing(own.filter(coupon::Column::HeldUntil.is_null()));
        }
        let coupon = own.one(sql).await?;
        let allowed = match &coupon {
            Some(_) => Ok(()),
            None if code.used_by.is_some() => Err(Refusal::CodeUsed),
            None => {
                let template = self.template(code.template_id)?;
                issuing::allotment(sql, template, CouponSource::Code, self.now, &[customer_id]).await?.take(customer_id)
            }
        };
        Ok(allowed.map(|()| CodeUse { code, coupon }))
    }

    /// The named coupons, the named codes, and then whatever else the wallet has.
    pub fn candidates(&self) -> store::Result<Vec<Candidate<'_>>> {
        let named = &self.selection.named;
        let mut candidates = Vec::new();
        // A code and the coupon that it would use are one candidate, not two rivals.
        let behind_a_code =
            |id| self.codes.iter().flatten().flat_map(|code| &code.coupon).any(|coupon| coupon.id == id);
        for id in named.coupon_ids.iter().filter(|id| !behind_a_code(**id)) {
            let coupon = self.coupons.iter().find(|coupon| coupon.id == *id);
            let offer = coupon.map_or(Ok(Err(Refusal::CouponNotFound)), |coupon| self.offer_of(coupon))?;
            candidates.push(Candidate { coupon_id: Some(*id), code: None, from_wallet: false, offer });
        }
        for (typed, judged) in named.codes.iter().zip(&self.codes) {
            let offer = match judged {
                Err(refusal) => Err(*refusal),
                Ok(CodeUse { coupon: Some(coupon), .. }) => self.offer_of(coupon)?,
                Ok(CodeUse { code, coupon: None }) => {
                    let template = self.template(code.template_id)?;
                    Ok(self.offer(template, template.validity(self.now).1))
                }
            };
            candidates.push(Candidate { coupon_id: None, code: Some(typed.as_str()), from_wallet: false, offer });
        }
        for coupon in
            self.coupons.iter().filter(|coupon| !named.coupon_ids.contains(&coupon.id) && !behind_a_code(coupon.id))
        {
            candidates.push(Candidate {
                coupon_id: Some(coupon.id),
                code: None,
                from_wallet: true,
                offer: self.offer_of(coupon)?,
            });
        }
        Ok(candidates)
    }

    fn offer_of(&self, coupon: &coupon::Model) -> store::Result<Result<Offer<'_>, Refusal>> {
        let template = self.template(coupon.template_id)?;
        let still_held = self.is_hold && coupon.is(CouponStatus::Held);
        let status = if still_held { CouponStatus::Held } else { coupons::status_at(coupon, self.now)? };
        Ok(template
            .admit_spending(status, coupon.valid_from, self.now)
            .map(|()| self.offer(template, coupon.expires_at)))
    }

    fn offer<'s>(&'s self, template: &'s Template, expires_at: DateTime<Utc>) -> Offer<'s> {
        Offer { template, skus: self.selection.skus.get(&template.id).map(|skus| &**skus), expires_at }
    }

    fn template(&self, id: Uuid) -> store::Result<&Template> {
        self.templates.get(&id).or_else(|| self.selection.templates.find(id)).ok_or(Error::NotFound("template"))
    }
}
