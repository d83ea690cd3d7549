//! A promo code as it is stored, and which codes a customer's typing means.

use chrono::{DateTime, Utc};

use crate::Refusal;
use crate::id::{CodeBatchId, CodeId, TemplateId};
use crate::offers::code_text::TypedCode;
use crate::offers::coupon::CouponRecord;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeRecord {
    pub id: CodeId,
    pub template_id: TemplateId,
    /// In capitals.
    pub code: String,
    /// The form in which it is compared.
    pub key: String,
    /// Its template's shop. `None` for the platform's, for a generated one, and for one that version 0.1.0 stored.
    pub shop_id: Option<String>,
    /// The batch or the import that a single-use code came in.
    pub batch_id: Option<CodeBatchId>,
    /// The only customer who can use it.
    pub customer_id: Option<String>,
    pub max_uses: Option<i64>,
    /// The uses that it had had when it was imported.
    pub uses_before: i64,
    pub usage: CodeUsage,
    pub expires_at: Option<DateTime<Utc>>,
    /// Whether typing the code finds it: not once it is disabled, or another template has taken it over.
    pub is_current: bool,
    /// Whether it stopped being current because another template took it over.
    pub is_taken_over: bool,
    pub referral: Option<Referral>,
    pub created_at: DateTime<Utc>,
}

/// What makes a code a referral code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Referral {
    pub automation_id: crate::id::AutomationId,
    /// The customer who shares it.
    pub advocate_id: String,
}

/// It only changes under the lock of the code's template.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CodeUsage {
    /// The customer who has used a single-use code.
    pub used_by: Option<String>,
    /// Counted only for a code that has a cap above 1, so that an uncapped one is never written to.
    pub uses: i64,
}

impl CodeRecord {
    pub fn is_single_use(&self) -> bool {
        self.batch_id.is_some() || self.max_uses == Some(1)
    }

    /// Whether a merchant has stopped it, as they would one that has leaked.
    pub fn is_disabled(&self) -> bool {
        !self.is_current && !self.is_taken_over
    }

    pub fn has_expired(&self, now: DateTime<Utc>) -> bool {
        self.expires_at.is_some_and(|end| end <= now)
    }

    /// Whether it can issue one more coupon, as far as the code itself goes.
    pub fn admit_new_use(&self, now: DateTime<Utc>) -> Result<(), Refusal> {
        match self.uses_left() {
            _ if self.has_expired(now) => Err(Refusal::CodeExpired),
            Some(0) => Err(Refusal::CodeUsed),
            _ => Ok(()),
        }
    }

    /// `None` for a code with no cap.
    pub fn uses_left(&self) -> Option<i64> {
        if self.is_single_use() {
            Some((self.usage.used_by.is_none() && self.uses_before == 0).into())
        } else {
            Some(self.max_uses? - self.uses_before - self.usage.uses)
        }
    }

    /// Its usage once it has issued a coupon to this customer, or with `None` once such a coupon is voided.
    pub fn usage_after(&self, customer_id: Option<&str>) -> CodeUsage {
        match (self.max_uses, customer_id) {
            _ if self.is_single_use() => CodeUsage { used_by: customer_id.map(String::from), uses: 0 },
            (Some(_), Some(_)) => CodeUsage { used_by: None, uses: self.usage.uses + 1 },
            (Some(_), None) => CodeUsage { used_by: None, uses: self.usage.uses - 1 },
            (None, _) => CodeUsage::default(),
        }
    }

    /// Whether its coupon goes to whoever types it, if a refund has restored that coupon.
    pub fn may_move_its_coupon(&self) -> bool {
        self.usage.used_by.is_some() && self.customer_id.is_none()
    }
}

/// Who is typing, and at which shops.
#[derive(Clone, Debug, Default)]
pub struct Typist {
    pub customer_id: String,
    pub shop_ids: Vec<String>,
    /// The shop whose own key asks. No other issuer's code exists for it.
    pub only_shop: Option<String>,
}

impl Typist {
    /// Those of the codes that the text means, oldest first: one for each shop that has it, or the platform's.
    pub fn means<'c>(
        &self,
        typed: &TypedCode,
        codes: impl Iterator<Item = &'c CodeRecord> + Clone,
    ) -> Vec<&'c CodeRecord> {
        let is_in_reach = |code: &&CodeRecord| {
            code.is_current
                && code.customer_id.as_ref().is_none_or(|id| *id == self.customer_id)
                && code.shop_id.as_ref().is_none_or(|id| self.shop_ids.contains(id))
        };
        let with_key =
            |key: String| codes.clone().filter(|code| code.key == key).filter(is_in_reach).collect::<Vec<_>>();
        let mut found = typed.keys().into_iter().map(with_key).find(|found| !found.is_empty()).unwrap_or_default();
        found.sort_by_key(|code| code.id);
        found
    }
}

/// What some typed codes were found to mean.
#[derive(Clone, Debug, Default)]
pub struct FoundCodes {
    pub records: Vec<CodeRecord>,
    /// The coupons whose own codes were typed.
    pub coupons: Vec<CouponRecord>,
    /// The typed codes that mean one of those.
    pub here: Vec<TypedCode>,
    /// Those that only other shops have.
    pub elsewhere: Vec<TypedCode>,
    /// The referral codes that this customer may not use.
    pub barred: Vec<(CodeId, Refusal)>,
}

impl FoundCodes {
    pub fn template_ids(&self) -> impl Iterator<Item = TemplateId> {
        self.records.iter().map(|code| code.template_id).chain(self.coupons.iter().map(|coupon| coupon.template_id))
    }

    /// Call it after taking records or coupons out.
    pub fn forget_what_means_nothing(&mut self, typist: &Typist) {
        let is_of_a_coupon = |typed: &TypedCode| self.coupons.iter().any(|it| typed.as_coupon_code() == it.code);
        self.here.retain(|typed| !typist.means(typed, self.records.iter()).is_empty() || is_of_a_coupon(typed));
    }

    pub fn knows(&self, typed: &TypedCode) -> bool {
        self.here.contains(typed) || self.elsewhere.contains(typed)
    }
}
