//! Reading and writing distributions.

pub mod chunks;
pub mod coupons;
pub mod displaced;
pub mod held;
pub mod overlap;
mod row;
pub mod upload;

use db::sql;
use domain::files::distribution::DistributionStatus::{Revoking, Running};
use domain::files::distribution::{Distribution, DistributionRecord, DistributionStatus, FollowUp};
use domain::id::{DistributionId, TemplateId};
use domain::page::{Limit, Page};
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, EntityTrait, IntoActiveModel, PaginatorTrait, QueryFilter, QueryTrait, Select,
};

use self::row::{from_row, to_row};
use crate::files::tables::distribution::{Column, Entity};
use crate::offers::tables::template;
use crate::platform::jobs::{AT_ONCE, Kind};
use crate::platform::{jobs, outbox};
use crate::{Error, Reader, Result, ShopScope, Txn, paging};

/// Its subject is the distribution.
pub const JOB: Kind = Kind("advance_distributions");
const NOT_FOUND: Error = Error::NotFound("distribution");

/// For a worker, which serves every shop.
pub async fn find(sql: &impl Reader, id: DistributionId) -> Result<Option<DistributionRecord>> {
    Entity::find_by_id(id.0).one(sql).await?.map(from_row).transpose()
}

/// What a merchant may see. A file that is still being stored is nobody's to see.
fn visible_in(scope: ShopScope<'_>) -> Select<Entity> {
    scope.narrow(Entity::find(), Column::ShopId).filter(Column::Status.is_not_null())
}

pub async fn find_own(sql: &impl Reader, scope: ShopScope<'_>, id: DistributionId) -> Result<DistributionRecord> {
    from_row(visible_in(scope).filter(Column::Id.eq(id.0)).one(sql).await?.ok_or(NOT_FOUND)?)
}

/// Newest first.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    template_id: Option<TemplateId>,
    status: Option<DistributionStatus>,
    cursor: Option<DistributionId>,
    limit: Limit,
) -> Result<Page<Distribution>> {
    let select = visible_in(scope)
        .apply_if(template_id, |select, id| select.filter(Column::TemplateId.eq(id.0)))
        .apply_if(status, |select, status| select.filter(Column::Status.eq(status.as_ref())));
    let rows = paging::newest_first(sql, select, Column::Id, cursor.map(Into::into), limit).await?;
    let mut data = Vec::with_capacity(rows.data.len());
    for row in rows.data {
        data.push(view(sql, &from_row(row)?).await?);
    }
    Ok(Page { data, next_cursor: rows.next_cursor })
}

/// The distribution as callers see it now, with what depends on orders and on other distributions. One whose file is
/// still being stored is not found.
pub async fn view(sql: &impl Reader, record: &DistributionRecord) -> Result<Distribution> {
    let mut distribution = record.at(sql.now()).ok_or(NOT_FOUND)?;
    if record.is_startable(sql.now()) {
        distribution.warnings.extend(overlap::same_list(sql, record).await?.warning());
    }
    if record.revoked > 0 {
        let held = held::count(sql, record.id).await?;
        distribution.revoked -= held.spent + held.kept;
        distribution.kept += held.kept;
        distribution.still_held = held.still_held;
    }
    Ok(distribution)
}

/// Reads a distribution, and keeps every other writer off it until the transaction ends.
pub async fn lock(txn: &Txn, id: DistributionId) -> Result<DistributionRecord> {
    from_row(sql::for_writing(Entity::find_by_id(id.0)).one(txn).await?.ok_or(NOT_FOUND)?)
}

/// Writes back a locked distribution under a new version, which makes every message queued for it so far void.
pub async fn save(txn: &Txn, record: &mut DistributionRecord, follow_up: FollowUp) -> Result<()> {
    record.version += 1;
    let mut changes = to_row(record.clone())?.into_active_model().reset_all();
    changes.not_set(Column::Id);
    Entity::update_many().set(changes).filter(Column::Id.eq(record.id.0)).exec(txn).await?;
    if follow_up == FollowUp::AnnounceEnd {
        let ended = view(txn, record).await?;
        let name = format!("distribution.{}", ended.status.as_ref());
        outbox::announce(txn, &name, ended.id, &ended, record.shop_id.as_deref()).await?;
    }
    match if follow_up == FollowUp::QueueStep { Some(AT_ONCE) } else { record.due_at } {
        Some(due_at) => jobs::enqueue(txn, JOB, record.id, record.shop_id.as_deref(), due_at).await,
        None => Ok(()),
    }
}

/// Gives a replaced template's distributions that have granted nothing yet to the one that replaces it.
pub async fn hand_over(txn: &Txn, from: TemplateId, to: TemplateId) -> Result<()> {
    let is_unbegun = Column::Status.eq(DistributionStatus::Scheduled.as_ref()).or(Column::DryRun.eq(true));
    let unbegun = Entity::update_many().filter(Column::TemplateId.eq(from.0)).filter(Column::DueAt.is_not_null());
    unbegun.filter(is_unbegun).col_expr(Column::TemplateId, Expr::val(to.0)).exec(txn).await?;
    Ok(())
}

/// How many are granting or revoking, without those of paused templates, which wait on purpose.
pub async fn count_running(sql: &impl Reader) -> Result<u64> {
    let its_template = template::Column::Id.into_expr().eq(Column::TemplateId.into_expr());
    let unpaused = template::Entity::find().filter(its_template).filter(template::Column::Paused.eq(false));
    let running = Entity::find()
        // Every one that is running is due at some time, and those are indexed.
        .filter(Column::DueAt.is_not_null())
        .filter(Column::Status.is_in([Running.as_ref(), Revoking.as_ref()]))
        .filter(Expr::exists(unpaused.into_query()));
    Ok(running.count(sql).await?)
}
