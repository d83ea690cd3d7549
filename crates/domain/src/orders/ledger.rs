//! An entry of the ledger: one coupon's discount on one line, given or reversed.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::id::{CouponId, LedgerEntryId, RedemptionId, TemplateId};
use crate::orders::price::Funder;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EntryKind {
    /// The amount is a discount given.
    Confirmation,
    /// The amount, a negative one, is a discount reversed.
    Refund,
    /// The amount is what an amendment added to a discount, or took from it.
    Amendment,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct LedgerEntry {
    #[schema(value_type = Uuid)]
    pub id: LedgerEntryId,
    /// `confirmation`, `refund` or `amendment`.
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    pub kind: EntryKind,
    pub occurred_at: DateTime<Utc>,
    pub order_id: String,
    #[schema(value_type = Uuid)]
    pub redemption_id: RedemptionId,
    pub refund_id: Option<String>,
    /// Present in an entry of an amendment.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub amendment_id: Option<String>,
    pub line_id: String,
    /// The line's shop, whoever funds the discount.
    pub shop_id: Option<String>,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    #[schema(value_type = Uuid)]
    pub coupon_id: CouponId,
    /// `shop` or `platform`.
    #[schema(value_type = String)]
    pub funder: Funder,
    pub currency: String,
    /// The discount given; negative when it is reversed.
    pub amount: i64,
}
