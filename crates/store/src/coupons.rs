//! Reading coupons. Expiry is a comparison, so a coupon's status depends on the time that it is read at.

use chrono::{DateTime, Utc};
use domain::coupon::{Coupon, CouponStatus};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, ExprTrait, QueryFilter, Select, UpdateMany};

use crate::Result;
use crate::tables::coupon::{Column, Entity, Model};

/// What a held coupon becomes if its hold ends unconfirmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
pub enum AfterHold {
    Available,
    Revoked,
    /// The hold issued it from a code, so it goes as if it had never been.
    Void,
}

impl Model {
    pub fn is(&self, status: CouponStatus) -> bool {
        self.status == status.as_ref()
    }

    pub fn after_hold(&self) -> Option<AfterHold> {
        self.status_after_hold.as_ref()?.parse().ok()
    }
}

pub fn from_row(row: Model, now: DateTime<Utc>) -> Result<Coupon> {
    Ok(Coupon {
        status: status_at(&row, now)?,
        id: row.id,
        template_id: row.template_id,
        customer_id: row.customer_id,
        source: row.source.parse()?,
        grant_id: row.grant_id,
        valid_from: row.valid_from,
        expires_at: row.expires_at,
        version: row.version,
        created_at: row.created_at,
    })
}

pub fn status_at(row: &Model, now: DateTime<Utc>) -> Result<CouponStatus> {
    let lapsed = row.held_until.is_some_and(|until| until <= now);
    let status = match row.after_hold().filter(|_| lapsed) {
        None => row.status.parse()?,
        Some(AfterHold::Available) => CouponStatus::Available,
        Some(AfterHold::Revoked | AfterHold::Void) => CouponStatus::Revoked,
    };
    Ok(if status == CouponStatus::Available && row.expires_at <= now { CouponStatus::Expired } else { status })
}

/// The coupons that exist at this time and, if a status is given, that [`status_at`] gives it.
pub fn select(status: Option<CouponStatus>, now: DateTime<Utc>) -> Select<Entity> {
    let lapsed = Column::HeldUntil.lte(now);
    let unheld: Expr =
        Expr::case(lapsed, Column::StatusAfterHold.into_expr()).finally(Column::Status.into_expr()).into();
    let is = |status: CouponStatus| Condition::all().add(unheld.clone().eq(status.as_ref()));
    Entity::find().filter(match status {
        None => Condition::all().add(unheld.clone().ne(AfterHold::Void.as_ref())),
        Some(CouponStatus::Available) => is(CouponStatus::Available).add(Column::ExpiresAt.gt(now)),
        Some(CouponStatus::Expired) => is(CouponStatus::Available).add(Column::ExpiresAt.lte(now)),
        Some(status) => is(status),
    })
}

/// The template is matched by comparing rows, so that the planner must use the index by customer: it takes a new
/// template for a rare one, and would otherwise read all of its coupons.
pub fn of_customer_and_template(customer_id: &str, template_id: uuid::Uuid) -> Condition {
    let wanted = Expr::tuple([Expr::val(customer_id), Expr::val(template_id)]);
    let columns = Expr::tuple([Column::CustomerId.into_expr(), Column::TemplateId.into_expr()]);
    Condition::all().add(Column::CustomerId.eq(customer_id)).add(columns.between(wanted.clone(), wanted))
}

/// An update that gives coupons a status, ends any hold on them, and raises their version.
pub fn set_status(status: CouponStatus) -> UpdateMany<Entity> {
    // A revocation that waited for the hold is remembered, so that a refund does not bring the coupon back.
    let revoked = Expr::val(AfterHold::Revoked.as_ref());
    let still_due = Expr::case(Column::StatusAfterHold.into_expr().eq(revoked.clone()), revoked);
    Entity::update_many()
        .col_expr(Column::Status, Expr::val(status.as_ref()))
        .col_expr(Column::HeldUntil, Expr::null())
        .col_expr(Column::StatusAfterHold, still_due.into())
        .col_expr(Column::Version, Column::Version.into_expr().add(1))
}
