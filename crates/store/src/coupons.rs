//! Reading coupons. Expiry is a comparison, so a coupon's status depends on the time that it is read at.

use chrono::{DateTime, Utc};
use domain::coupon::{Coupon, CouponStatus};
use sea_orm::{ColumnTrait, Condition};

use crate::Result;
use crate::tables::coupon::{Column, Model};

pub fn from_row(row: Model, now: DateTime<Utc>) -> Result<Coupon> {
    let status = match row.status.parse()? {
        CouponStatus::Available if row.expires_at <= now => CouponStatus::Expired,
        stored => stored,
    };
    Ok(Coupon {
        id: row.id,
        template_id: row.template_id,
        customer_id: row.customer_id,
        status,
        source: row.source.parse()?,
        valid_from: row.valid_from,
        expires_at: row.expires_at,
        version: row.version,
        created_at: row.created_at,
    })
}

/// The rows that [`from_row`] gives this status.
pub fn having_status(status: CouponStatus, now: DateTime<Utc>) -> Condition {
    let stored_as = |status: CouponStatus| Condition::all().add(Column::Status.eq(status.as_ref()));
    match status {
        CouponStatus::Available => stored_as(status).add(Column::ExpiresAt.gt(now)),
        CouponStatus::Expired => stored_as(CouponStatus::Available).add(Column::ExpiresAt.lte(now)),
        _ => stored_as(status),
    }
}
