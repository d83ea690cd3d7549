//! Customers who are in more than one of a template's distributions.
//!
//! A coupon belongs to the distribution that issued it, until that one is revoked. If another distribution passed its
//! customer over meanwhile, the coupon then belongs to that other one, and goes only when that is revoked too.
//!
//! They are found in the other distributions' reports. A table of them would be quicker to search, but every file would pay
//! to fill it.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use db::sql;
use db::sql::Writes;
use domain::files::distribution::DistributionStatus::{Cancelled, Completed, Failed, Revoking, Running, Scheduled};
use domain::files::distribution::{DistributionRecord, Row, RowReason, SameList};
use domain::id::{CouponId, DistributionId, TemplateId};
use domain::offers::coupon::AfterHold;
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, FromQueryResult, QueryFilter, QueryOrder, QuerySelect, Select, Value,
};
use uuid::Uuid;

use super::row::from_row;
use crate::files::tables::distributed_coupon;
use crate::files::tables::distribution::{Column, Entity};
use crate::identity::former_ids;
use crate::offers::coupons;
use crate::offers::tables::coupon;
use crate::{Reader, Result, Txn};

/// Of the distributions that have the same list, the newest so many are looked at.
const SAME_LIST_LIMIT: u64 = 100;

#[derive(FromQueryResult)]
struct Owned {
    id: Uuid,
    customer_id: String,
    distribution_id: Uuid,
    status_after_hold: Option<String>,
    created_at: DateTime<Utc>,
}

fn real_runs(template_id: TemplateId) -> Select<Entity> {
    Entity::find().filter(Column::TemplateId.eq(template_id.0)).filter(Column::DryRun.eq(false))
}

pub async fn same_list(sql: &impl Reader, record: &DistributionRecord) -> Result<SameList> {
    // One that is being revoked counts, since its coupons would keep the new rows from being granted.
    let in_full = Column::Status.is_in([Scheduled, Running, Completed, Revoking].iter().map(AsRef::<str>::as_ref));
    let in_part = Column::Status.is_in([Cancelled.as_ref(), Failed.as_ref()]).and(Column::Granted.gt(0));
    // Version 0.1.0 hashed only the file.
    let is_same = Condition::any()
        .add(Column::FileHash.eq(record.file_hash.clone()))
        .add_option(record.list_hash.clone().map(|hash| Column::ListHash.eq(hash)));
    let others = real_runs(record.template_id).filter(Column::Id.ne(record.id.0)).filter(in_full.or(in_part));
    let rows = others.filter(is_same).order_by_desc(Column::Id).limit(SAME_LIST_LIMIT).all(sql).await?;
    Ok(SameList::new(rows.into_iter().map(from_row).collect::<Result<_>>()?))
}

/// Which of these customers have a coupon from one of the template's distributions.
pub async fn served_by(
    sql: &impl Reader,
    template_id: TemplateId,
    distributions: &[DistributionId],
    customers: &[&str],
) -> Result<HashSet<String>> {
    Ok(owned(sql, template_id, customers, distributions).await?.into_iter().map(|coupon| coupon.customer_id).collect())
}

pub async fn being_revoked(sql: &impl Reader, template_id: TemplateId) -> Result<Vec<DistributionId>> {
    // Every one that is being revoked is due at some time, and those are indexed.
    let revoking =
        real_runs(template_id).filter(Column::DueAt.is_not_null()).filter(Column::Status.eq(Revoking.as_ref()));
    let ids: Vec<Uuid> = revoking.select_only().column(Column::Id).into_tuple().all(sql).await?;
    Ok(ids.into_iter().map(DistributionId).collect())
}

/// Lock the template first.
pub async fn highest_coupon(txn: &Txn, template_id: TemplateId) -> Result<Option<CouponId>> {
    let all = coupon::Entity::find().filter(coupon::Column::TemplateId.eq(template_id.0));
    let ids = all.select_only().column(coupon::Column::Id).order_by_desc(coupon::Column::Id);
    Ok(ids.into_tuple::<Uuid>().one(txn).await?.map(CouponId))
}

/// The next part of another distribution's report that may name this one's customers: its id, and the part's number.
pub async fn next_other_report(
    sql: &impl Reader,
    record: &DistributionRecord,
) -> Result<Option<(DistributionId, i32)>> {
    let (id, number) = record.details.compared_up_to.unwrap_or((Uuid::nil().into(), 0));
    let values = [record.template_id.0.into(), record.id.0.into(), id.0.into(), number.into()];
    let row = sql.query_one_raw(sql::statement(sql, include_str!("next_other_report.sql"), values)).await?;
    row.map(|row| Ok((DistributionId(row.try_get_by_index(0)?), row.try_get_by_index(1)?))).transpose()
}

/// Gives `keeper` one coupon of the `revoked` distributions for each customer that its `rows` passed over, unless it has
/// one for that customer already. Lock the template first.
pub async fn keep_coupons(
    txn: &Txn,
    keeper: &DistributionRecord,
    rows: &[Row],
    revoked: &[DistributionId],
) -> Result<()> {
    let passed_over = rows.iter().filter(|row| row.reason.is_some_and(RowReason::keeps_other_coupon));
    let mut customers: Vec<&str> = passed_over.map(|row| row.customer_id.as_str()).collect();
    let accounts = former_ids::heirs_of(txn, &customers).await?;
    customers.extend(accounts.iter().map(String::as_str));
    let owned = owned(txn, keeper.template_id, &customers, &[revoked, &[keeper.id]].concat()).await?;
    let (own, mut others): (Vec<_>, Vec<_>) = owned.into_iter().partition(|it| it.distribution_id == keeper.id.0);
    let mut served: HashSet<String> = own.into_iter().map(|coupon| coupon.customer_id).collect();
    others.sort_by_key(|coupon| coupon.id);
    others.retain(|coupon| {
        let was_in_the_way = match keeper.details.highest_coupon_met {
            Some(highest) => coupon.id <= highest.0,
            // Version 0.2.0 stored only the times.
            None => keeper.finished_at.is_none_or(|end| coupon.created_at <= end),
        };
        let is_revoked = coupon.status_after_hold.as_deref() == Some(AfterHold::Revoked.as_ref());
        was_in_the_way && !is_revoked && served.insert(coupon.customer_id.clone())
    });
    let keep = |coupon: Owned| distributed_coupon::ActiveModel {
        id: Unchanged(coupon.id),
        customer_id: Unchanged(coupon.customer_id),
        kept_for: Set(Some(keeper.id.0)),
        ..Default::default()
    };
    let mut writes = Writes::default();
    writes.update(others.into_iter().map(keep).collect());
    Ok(writes.run(txn).await?)
}

async fn owned(
    sql: &impl Reader,
    template_id: TemplateId,
    customers: &[&str],
    distributions: &[DistributionId],
) -> Result<Vec<Owned>> {
    if customers.is_empty() || distributions.is_empty() {
        return Ok(Vec::new());
    }
    if sql.is_sharded() {
        use coupon::Column::{CreatedAt, CustomerId, Id, StatusAfterHold};
        let owned =
            coupons::select_owned(sql, customers.iter().map(|id| (*id).to_owned()).collect(), vec![template_id]);
        let (owner, ids) = ("coalesce(kept_for, source_id)", Vec::from_iter(distributions.iter().map(|id| id.0)));
        let owned = (coupons::counting_against_limit(owned).select_only())
            .columns([Id, CustomerId, StatusAfterHold, CreatedAt])
            .expr_as(Expr::cust(owner), "distribution_id")
            .filter(Expr::cust_with_values(format!("{owner} = ANY($1)"), [ids]));
        return Ok(owned.into_model().all(sql).await?);
    }
    let (text, customers, distributions): (_, Value, Value) = if sql::is_postgres(sql) {
        let customers: Vec<String> = customers.iter().map(|id| (*id).to_owned()).collect();
        let distributions: Vec<Uuid> = distributions.iter().map(|id| id.0).collect();
        (include_str!("owned.postgres.sql"), customers.into(), distributions.into())
    } else {
        let (customers, distributions) = (serde_json::to_string(customers)?, serde_json::to_string(distributions)?);
        (include_str!("owned.sqlite.sql"), customers.into(), distributions.into())
    };
    let statement = sql::statement(sql, text, [template_id.0.into(), customers, distributions]);
    Ok(Owned::find_by_statement(statement).all(sql).await?)
}
