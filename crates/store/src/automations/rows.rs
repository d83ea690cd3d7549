//! Reading and locking automations.

use db::{Reader, sql};
use domain::automations::automation::{Automation, AutomationStatus};
use domain::id::AutomationId;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, Select};

use super::tables::automation::{Column, Entity, Model};
use crate::platform::jobs::Kind;
use crate::{Error, Result, ShopScope, Txn};

/// Its subject is the automation.
pub const GRANTING: Kind = Kind("grant_rewards");

pub(super) fn from_row(row: Model) -> Result<Automation> {
    Ok(Automation {
        id: row.id.into(),
        shop_id: row.shop_id,
        name: row.name,
        template_id: row.template_id.into(),
        currency: row.currency,
        trigger: serde_json::from_str(&row.fired_by)?,
        delay_seconds: row.delay_seconds,
        with_code: row.with_code,
        status: row.status.parse()?,
        active_since: row.active_since,
        pauses: serde_json::from_str(&row.pauses)?,
        version: row.version,
        created_at: row.created_at,
    })
}

pub(super) fn not_ended() -> Select<Entity> {
    Entity::find().filter(Column::Status.ne(AutomationStatus::Ended.as_ref()))
}

pub(super) fn one(scope: ShopScope<'_>, id: AutomationId) -> Select<Entity> {
    scope.narrow(Entity::find_by_id(id.0), Column::ShopId)
}

pub(super) async fn read(sql: &impl Reader, select: Select<Entity>) -> Result<Vec<Automation>> {
    select.all(sql).await?.into_iter().map(from_row).collect()
}

pub(super) async fn lock(txn: &Txn, select: Select<Entity>) -> Result<Vec<Automation>> {
    read(txn, sql::for_writing(select.order_by_asc(Column::Id))).await
}

pub(super) async fn lock_one(txn: &Txn, scope: ShopScope<'_>, id: AutomationId) -> Result<Automation> {
    lock(txn, one(scope, id)).await?.pop().ok_or(Error::NotFound("automation"))
}
