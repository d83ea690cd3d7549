//! A coupon: one customer's right to a template's discount.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::id::{CodeId, CouponId, TemplateId};
use crate::input::Metadata;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CouponStatus {
    Available,
    Held,
    Redeemed,
    Expired,
    Revoked,
    /// An automatic template's coupon whose order was refunded. It no longer counts against its customer's limit.
    Refunded,
}

/// How a coupon came to its customer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CouponSource {
    Claim,
    Code,
    Grant,
    Distribution,
    Automation,
    /// A hold issued it from an automatic template. It is never in a wallet.
    Automatic,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Coupon {
    #[schema(value_type = Uuid)]
    pub id: CouponId,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    pub customer_id: String,
    pub status: CouponStatus,
    /// Present, and true, for a held coupon that will be revoked unless its order is confirmed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub revocation_pending: bool,
    pub source: CouponSource,
    /// The `id` of the message that granted it.
    pub grant_id: Option<String>,
    /// Present once it has a code of its own. Whoever presents that can spend it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// Present if its grant had any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Metadata>,
    pub valid_from: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    /// Grows with each change.
    pub version: i64,
    pub created_at: DateTime<Utc>,
}

/// What revoked a coupon.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RevocationCause {
    /// Somebody revoked this one coupon.
    Request,
    CodeRevoked,
    DistributionRevoked,
    /// The order that had earned it was refunded or amended.
    RewardCancelled,
    /// It was above the limit for each customer once a guest was merged into an account.
    Merge,
    Erasure,
}

/// A coupon as its merchant sees it.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct MerchantCoupon {
    #[serde(flatten)]
    pub coupon: Coupon,
    /// Null unless it is revoked, or is going to be. Versions before 0.3.0 kept neither this nor the cause.
    pub revoked_at: Option<DateTime<Utc>>,
    pub revoked_because: Option<RevocationCause>,
    /// The id of the order that holds it. Null unless it is held.
    pub held_by: Option<String>,
}

/// What a held coupon becomes if its hold ends unconfirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
pub enum AfterHold {
    Available,
    Revoked,
    /// The hold issued it, so it goes as if it had never been.
    Void,
}

/// A coupon as it is stored. Expiry and lapsing are comparisons with the clock, so [`CouponRecord::at`] gives what
/// callers see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CouponRecord {
    pub id: CouponId,
    pub template_id: TemplateId,
    pub customer_id: String,
    /// Never `Expired`, and `Held` until a transaction has ended the hold.
    pub status: CouponStatus,
    pub source: CouponSource,
    /// The code, the distribution or the automation that issued it.
    pub source_id: Option<Uuid>,
    pub grant_id: Option<String>,
    pub code: Option<String>,
    pub metadata: Option<Metadata>,
    pub held_until: Option<DateTime<Utc>>,
    /// `Revoked` stays after a confirmation, so that a refund does not bring the coupon back.
    pub after_hold: Option<AfterHold>,
    /// Whether a refund has ever put it back in a wallet.
    pub was_restored: bool,
    /// When to announce that it is expiring, until that is done.
    pub remind_at: Option<DateTime<Utc>>,
    pub valid_from: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    pub version: i64,
    pub created_at: DateTime<Utc>,
}

impl CouponRecord {
    pub fn status_at(&self, now: DateTime<Utc>) -> CouponStatus {
        let has_lapsed = self.held_until.is_some_and(|until| until <= now);
        let status = match self.after_hold.filter(|_| has_lapsed) {
            None => self.status,
            Some(AfterHold::Available) => CouponStatus::Available,
            Some(AfterHold::Revoked | AfterHold::Void) => CouponStatus::Revoked,
        };
        if status == CouponStatus::Available && self.expires_at <= now { CouponStatus::Expired } else { status }
    }

    pub fn at(self, now: DateTime<Utc>) -> Coupon {
        let status = self.status_at(now);
        Coupon {
            status,
            revocation_pending: status == CouponStatus::Held && self.after_hold == Some(AfterHold::Revoked),
            id: self.id,
            template_id: self.template_id,
            customer_id: self.customer_id,
            source: self.source,
            grant_id: self.grant_id,
            code: self.code,
            metadata: self.metadata,
            valid_from: self.valid_from,
            expires_at: self.expires_at,
            version: self.version,
            created_at: self.created_at,
        }
    }

    /// The code that issued it.
    pub fn code_id(&self) -> Option<CodeId> {
        self.source_id.filter(|_| self.source == CouponSource::Code).map(CodeId)
    }

    /// The coupon's next version, with this status and no hold.
    pub fn with_status(&self, status: CouponStatus) -> Self {
        let after_hold = self.after_hold.filter(|after| *after == AfterHold::Revoked);
        Self { status, held_until: None, after_hold, version: self.version + 1, ..self.clone() }
    }

    /// Whether typing the single-use code that issued it brings it to another customer.
    pub fn can_move(&self, now: DateTime<Utc>) -> bool {
        self.was_restored && self.status_at(now) == CouponStatus::Available
    }

    pub fn moved_to(&self, customer_id: &str) -> Self {
        Self { customer_id: customer_id.to_owned(), version: self.version + 1, ..self.clone() }
    }

    /// For a stranger who has typed the code that issued it. Its own code is known to the customer who had it, and so goes.
    pub fn passed_to(&self, customer_id: &str) -> Self {
        Self { code: None, ..self.moved_to(customer_id) }
    }

    /// Whether it counts against its template's stock.
    pub fn takes_stock(&self) -> bool {
        self.status != CouponStatus::Revoked
    }

    /// Whether it counts against its customer's limit.
    pub fn takes_allowance(&self) -> bool {
        !matches!(self.status, CouponStatus::Revoked | CouponStatus::Refunded)
    }

    /// The coupon once a merchant has revoked it. A held one is only marked: its order keeps it if that is confirmed.
    /// `None` for one that is spent or revoked already.
    pub fn revoked(&self) -> Option<Self> {
        match self.status {
            CouponStatus::Available | CouponStatus::Expired => Some(self.with_status(CouponStatus::Revoked)),
            CouponStatus::Held => Some(Self { after_hold: Some(AfterHold::Revoked), ..self.clone() }),
            CouponStatus::Redeemed | CouponStatus::Revoked | CouponStatus::Refunded => None,
        }
    }

    /// The held coupon with its revocation called off. `None` for any other.
    pub fn spared(self) -> Option<Self> {
        (self.status == CouponStatus::Held && self.after_hold == Some(AfterHold::Revoked))
            .then_some(Self { after_hold: Some(AfterHold::Available), ..self })
    }

    /// The spent coupon, marked so that no refund restores it. `None` for one that is not spent, or is marked already.
    pub fn barred_from_restoring(&self) -> Option<Self> {
        (self.status == CouponStatus::Redeemed && self.after_hold.is_none())
            .then(|| Self { after_hold: Some(AfterHold::Revoked), ..self.clone() })
    }
}

/// Coupons issued together. They differ only in id and customer, so a million of them are cheap to record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CouponBatch {
    pub template_id: TemplateId,
    pub source: CouponSource,
    pub valid_from: DateTime<Utc>,
    pub expires_at: DateTime<Utc>,
    pub created_at: DateTime<Utc>,
    /// Each coupon's id and customer.
    pub coupons: Vec<(CouponId, String)>,
    /// One for each coupon, or none at all.
    pub grant_ids: Vec<String>,
    /// Likewise.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub codes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metadata: Option<Metadata>,
    /// The template's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shop_id: Option<String>,
    /// Earlier versions kept none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<Box<AboutIssue>>,
}

/// What `coupon.issued` says besides the coupon, so that a mail can be written from the event alone.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AboutIssue {
    pub template_name: String,
    pub sentence: String,
    /// The code, the distribution or the automation.
    pub source_id: Option<Uuid>,
    /// The automation's.
    pub source_name: Option<String>,
}

impl CouponBatch {
    pub fn iter(&self) -> impl Iterator<Item = Coupon> {
        self.iter_from(0)
    }

    pub fn iter_from(&self, first: usize) -> impl Iterator<Item = Coupon> {
        self.coupons.iter().enumerate().skip(first).map(|(index, (id, customer_id))| Coupon {
            id: *id,
            template_id: self.template_id,
            customer_id: customer_id.clone(),
            status: CouponStatus::Available,
            revocation_pending: false,
            source: self.source,
            grant_id: self.grant_ids.get(index).cloned(),
            code: self.codes.get(index).cloned(),
            metadata: self.metadata.clone(),
            valid_from: self.valid_from,
            expires_at: self.expires_at,
            version: 1,
            created_at: self.created_at,
        })
    }
}
