//! Reading coupons. Expiry is a comparison, so a coupon's status depends on the time that it is read at.

pub mod extensions;
pub mod own_codes;
pub mod reminders;
pub mod revoke;

use chrono::{DateTime, Utc};
use db::sql;
use domain::id::{CodeId, CouponId, TemplateId};
use domain::offers::coupon::{AfterHold, Coupon, CouponRecord, CouponSource, CouponStatus};
use domain::page::{Limit, Page};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, ExprTrait, QueryFilter, Select};
use uuid::Uuid;

use crate::offers::tables::coupon::{Column, Entity, Model};
use crate::offers::templates;
use crate::{Reader, Result, ShopScope, Txn, paging};

/// A page of a customer's coupons of the scope's templates, newest first.
pub async fn wallet(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    customer_id: &str,
    status: Option<CouponStatus>,
    cursor: Option<CouponId>,
    limit: Limit,
) -> Result<Page<Coupon>> {
    let now = sql.now();
    let own = select(status, now).filter(Column::CustomerId.eq(customer_id));
    let own = own.filter(Column::Source.ne(CouponSource::Automatic.as_ref()));
    let own = templates::narrow_to(sql, scope, own, Column::TemplateId).await?;
    let rows = paging::newest_first_by_key(sql, own, Column::Id, cursor.map(Into::into), limit).await?;
    rows.try_map(|row| Ok(from_row(row)?.at(now)))
}

/// The coupons that exist at this time and, if a status is given, that `CouponRecord::status_at` gives it.
pub(crate) fn select(status: Option<CouponStatus>, now: DateTime<Utc>) -> Select<Entity> {
    Entity::find().filter(having(status, now))
}

pub(crate) fn having(status: Option<CouponStatus>, now: DateTime<Utc>) -> Condition {
    let lapsed = Column::HeldUntil.lte(now);
    let unheld: Expr =
        Expr::case(lapsed, Column::StatusAfterHold.into_expr()).finally(Column::Status.into_expr()).into();
    let is = |status: CouponStatus| Condition::all().add(unheld.clone().eq(status.as_ref()));
    match status {
        None => Condition::all().add(unheld.clone().ne(AfterHold::Void.as_ref())),
        Some(CouponStatus::Available) => is(CouponStatus::Available).add(Column::ExpiresAt.gt(now)),
        Some(CouponStatus::Expired) => is(CouponStatus::Available).add(Column::ExpiresAt.lte(now)),
        Some(status) => is(status),
    }
}

pub(crate) fn from_row(row: Model) -> Result<CouponRecord> {
    Ok(CouponRecord {
        id: row.id.into(),
        template_id: row.template_id.into(),
        customer_id: row.customer_id,
        status: row.status.parse()?,
        source: row.source.parse()?,
        source_id: row.source_id,
        grant_id: row.grant_id,
        code: row.code,
        metadata: row.metadata.as_deref().map(serde_json::from_str).transpose()?,
        held_until: row.held_until,
        after_hold: row.status_after_hold.as_deref().map(str::parse).transpose()?,
        was_restored: row.was_restored,
        remind_at: row.remind_at,
        valid_from: row.valid_from,
        expires_at: row.expires_at,
        version: row.version,
        created_at: row.created_at,
    })
}

pub(crate) fn to_row(coupon: CouponRecord) -> Model {
    Model {
        id: coupon.id.0,
        template_id: coupon.template_id.0,
        customer_id: coupon.customer_id,
        status: coupon.status.as_ref().to_owned(),
        source: coupon.source.as_ref().to_owned(),
        source_id: coupon.source_id,
        grant_id: coupon.grant_id,
        code: coupon.code,
        // It cannot fail for an object of JSON.
        metadata: coupon.metadata.and_then(|metadata| serde_json::to_string(&metadata).ok()),
        held_until: coupon.held_until,
        status_after_hold: coupon.after_hold.map(|after| after.as_ref().to_owned()),
        was_restored: coupon.was_restored,
        remind_at: coupon.remind_at,
        valid_from: coupon.valid_from,
        expires_at: coupon.expires_at,
        version: coupon.version,
        created_at: coupon.created_at,
    }
}

/// What these customers have of these templates.
pub(crate) fn select_owned(sql: &impl Reader, customers: Vec<String>, template_ids: Vec<TemplateId>) -> Select<Entity> {
    // The planner takes a new template for a rare one, and would read all of its coupons.
    let of_templates = sql::without_index(sql::any_id(sql, Column::TemplateId, template_ids));
    Entity::find().filter(sql::any_of(sql, Column::CustomerId, customers)).filter(of_templates)
}

pub(crate) fn counting_against_limit(coupons: Select<Entity>) -> Select<Entity> {
    coupons.filter(counts_against_limit())
}

pub(crate) fn counts_against_limit() -> Expr {
    Column::Status.is_not_in([CouponStatus::Revoked.as_ref(), CouponStatus::Refunded.as_ref()])
}

/// Gives locked coupons to another customer, under a new version.
pub(crate) async fn give_to(txn: &Txn, ids: Vec<Uuid>, customer_id: &str) -> Result<()> {
    let these = sql::any_of(txn, Column::Id, ids);
    let next_version = Entity::update_many().col_expr(Column::Version, Column::Version.into_expr().add(1));
    next_version.filter(these.clone()).exec(txn).await?;
    Ok(sql::set_placing_column::<Entity>(txn, these, "customer_id", customer_id).await?)
}

/// The coupons that these single-use codes issued, and that a refund has restored.
pub(crate) fn select_restored(sql: &impl Reader, code_ids: Vec<CodeId>) -> Select<Entity> {
    // Written out, so that the partial index matches.
    Entity::find().filter(Expr::cust("source = 'code' AND was_restored")).filter(sql::any_id(
        sql,
        Column::SourceId,
        code_ids,
    ))
}

/// Writes back the parts of a coupon that can change.
pub(crate) fn update_of(coupon: CouponRecord) -> crate::offers::tables::coupon::ActiveModel {
    use sea_orm::ActiveValue::{Set, Unchanged};
    let row = to_row(coupon);
    crate::offers::tables::coupon::ActiveModel {
        id: Unchanged(row.id),
        customer_id: Unchanged(row.customer_id),
        status: Set(row.status),
        held_until: Set(row.held_until),
        status_after_hold: Set(row.status_after_hold),
        was_restored: Set(row.was_restored),
        remind_at: Set(row.remind_at),
        version: Set(row.version),
        ..Default::default()
    }
}
