//! Reading and writing templates, and the floor under their ids.

pub mod alarms;
pub mod attention;
pub mod automatic;
pub mod campaigns;
pub(crate) mod counters;
mod matching;
mod row;
pub mod scan;
pub mod search;

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use db::sql;
use domain::Invalid;
use domain::id::TemplateId;
use domain::input::ExternalId;
use domain::offers::skus::{ListedSku, Skus};
use domain::offers::template::Template;
use domain::page::{Limit, Page};
use sea_orm::sea_query::Expr;
use sea_orm::{
    ActiveModelTrait, ColumnTrait, Condition, DbErr, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait,
};
use uuid::Uuid;

pub(crate) use self::matching::{matching, narrow_to};
pub(crate) use self::row::from_row;
use self::row::to_row;
use crate::offers::tables::{template, template_id_floor, template_sku};
use crate::platform::jobs;
use crate::platform::jobs::Kind;
use crate::{Database, Error, Reader, Result, Txn, locks};

pub async fn find(sql: &impl Reader, id: TemplateId) -> Result<Option<Template>> {
    template::Entity::find_by_id(id.0).one(sql).await?.map(from_row).transpose()
}

pub async fn find_many(sql: &impl Reader, ids: Vec<TemplateId>) -> Result<HashMap<TemplateId, Template>> {
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let rows = template::Entity::find().filter(sql::any_id(sql, template::Column::Id, ids)).all(sql).await?;
    rows.into_iter().map(|row| Ok((row.id.into(), from_row(row)?))).collect()
}

pub async fn any_exists(sql: &impl Reader) -> Result<bool> {
    Ok(template::Entity::find().one(sql).await?.is_some())
}

/// The rows that `Template::status_at` calls neither ended nor drafts.
pub(crate) fn unended_at(now: DateTime<Utc>) -> Condition {
    Condition::all()
        .add(template::Column::EndedAt.is_null())
        .add(template::Column::EndsAt.gt(now))
        .add(template::Column::Draft.is_null())
}

/// `None` is the platform.
pub(crate) fn of_issuer(shop_id: Option<&str>) -> Expr {
    sql::equals_or_null(template::Column::ShopId, shop_id)
}

/// Reads a template, and keeps every other writer off its whole campaign until the transaction ends.
pub async fn lock(txn: &Txn, id: TemplateId) -> Result<Template> {
    let campaign_id =
        template::Entity::find_by_id(id.0).select_only().column(template::Column::CampaignId).into_query();
    let first = template::Entity::find().filter(sea_orm::ExprTrait::eq(template::Column::Id.into_expr(), campaign_id));
    let template = match sql::for_writing(first).one(txn).await? {
        Some(first) if first.id != id.0 => find(txn, id).await?,
        first => first.map(from_row).transpose()?,
    };
    template.ok_or(Error::NotFound("template"))
}

/// What customers and checkouts may know of.
pub async fn find_published(sql: &impl Reader, ids: Vec<TemplateId>) -> Result<HashMap<TemplateId, Template>> {
    let mut found = find_many(sql, ids).await?;
    found.retain(|_, template| template.draft.is_none());
    Ok(found)
}

/// What has taken a template's place by now, which may be itself.
pub async fn latest_version(sql: &impl Reader, id: TemplateId) -> Result<Template> {
    let template = find(sql, id).await?.ok_or(Error::NotFound("template"))?;
    match template.latest_version() {
        latest if latest == id => Ok(template),
        latest => find(sql, latest).await?.ok_or(Error::NotFound("template")),
    }
}

pub async fn insert(txn: &Txn, template: &Template) -> Result<()> {
    Ok(sql::insert(txn, [to_row(template)?]).await?)
}

pub async fn insert_skus(txn: &Txn, id: TemplateId, skus: &Skus) -> Result<()> {
    let row =
        |ListedSku { sku, price }| template_sku::Model { template_id: id.0, sku, price: price.map(|it| it.get()) };
    let rows = skus.in_order().into_iter().map(row);
    Ok(sql::insert(txn, rows.collect::<Vec<_>>()).await?)
}

/// For a draft.
pub async fn delete_skus(txn: &Txn, id: TemplateId) -> Result<()> {
    template_sku::Entity::delete_many().filter(template_sku::Column::TemplateId.eq(id.0)).exec(txn).await?;
    Ok(())
}

/// Writes back a template that this transaction has locked.
pub async fn update(txn: &Txn, template: &Template) -> Result<()> {
    let mut row = to_row(template)?.into_active_model().reset_all();
    row.not_set(template::Column::Id);
    template::Entity::update_many().set(row).filter(template::Column::Id.eq(template.id.0)).exec(txn).await?;
    super::experiments::follow(txn, template).await?;
    jobs::hasten_all_about(txn, template.id).await
}

/// Enqueues a job in the turn of the template's shop.
pub(crate) async fn enqueue_for(
    txn: &Txn,
    id: TemplateId,
    kind: Kind,
    subject: impl Into<Uuid>,
    due_at: DateTime<Utc>,
) -> Result<()> {
    let shop = template::Entity::find_by_id(id.0).select_only().column(template::Column::ShopId);
    let shop_id: Option<Option<String>> = shop.into_tuple().one(txn).await?;
    jobs::enqueue(txn, kind, subject, shop_id.flatten().as_deref(), due_at).await
}

/// An id above the floor. The floor stays where it is until this transaction ends, so the filter's keeper, which
/// raises the floor before it scans, cannot pass a template that is yet to commit.
pub async fn new_id(txn: &Txn) -> Result<TemplateId> {
    // Not the row's own lock, whose sharers go past a writer that waits. Creates that overlap would shut the keeper out.
    sql::lock_shared(txn, locks::TEMPLATE_ID_FLOOR, &[]).await?;
    let floor_ms = floor_ms(txn).await?;
    let id = txn.new_id();
    if id >= first_id_at(floor_ms.unsigned_abs() + 1) {
        return Ok(id.into());
    }
    // This clock is behind the keeper's, or the keeper's once ran ahead. The id keeps its random bits.
    let lowest = first_id_at(latest_ms(txn, floor_ms).await?.unsigned_abs() + 1);
    Ok(Uuid::from_u128(lowest.as_u128() | (id.as_u128() & ((1 << 80) - 1))).into())
}

/// Raises the floor to now, and returns it: every template with an id dated up to then is committed. A floor that is
/// ahead of now can never come down, so it follows the ids that are made above it.
pub async fn raise_id_floor(db: &Database) -> Result<u64> {
    db.write(|txn| async move {
        sql::lock(&txn, locks::TEMPLATE_ID_FLOOR, &[]).await?;
        let floor_ms = floor_ms(&txn).await?;
        let now_ms = db.now().timestamp_millis();
        let raised = if floor_ms <= now_ms { now_ms } else { latest_ms(&txn, floor_ms).await? };
        let update =
            template_id_floor::Entity::update_many().col_expr(template_id_floor::Column::FloorMs, Expr::val(raised));
        update.exec(&txn).await?;
        Ok(raised.unsigned_abs())
    })
    .await
}

async fn floor_ms(txn: &Txn) -> Result<i64> {
    let row = template_id_floor::Entity::find().one(txn).await?;
    Ok(row.ok_or_else(|| DbErr::RecordNotFound("template_id_floor".to_owned()))?.floor_ms)
}

/// The date of the latest id, or the floor if that is later.
async fn latest_ms(txn: &Txn, floor_ms: i64) -> Result<i64> {
    let ids = template::Entity::find().select_only().column(template::Column::Id).order_by_desc(template::Column::Id);
    let latest: Option<Uuid> = ids.into_tuple().one(txn).await?;
    Ok(latest.map_or(floor_ms, |id| floor_ms.max((id.as_u128() >> 80) as i64)))
}

/// Below every UUIDv7 of that millisecond, and above every earlier one.
pub(crate) fn first_id_at(unix_ms: u64) -> Uuid {
    Uuid::from_u128(u128::from(unix_ms) << 80)
}

/// A page of a template's SKUs. The cursor is the last SKU in hexadecimal, so that it is safe in a URL.
pub async fn sku_page(
    sql: &impl Reader,
    id: TemplateId,
    cursor: Option<&str>,
    limit: Limit,
) -> Result<Page<ListedSku>> {
    use template_sku::{Column, Entity};
    let decode = |cursor| ExternalId::try_from(String::from_utf8(hex::decode(cursor).ok()?).ok()?).ok();
    let after = cursor.map(|cursor| decode(cursor).ok_or(Invalid::new("cursor", "is not one that this list gave")));
    let skus = Entity::find()
        .filter(Column::TemplateId.eq(id.0))
        .apply_if(after.transpose()?, |select, after| select.filter(Column::Sku.gt(after.as_str())))
        .order_by_asc(Column::Sku)
        .limit(limit.rows_to_fetch());
    let rows = skus.all(sql).await?.into_iter().map(listed_sku).collect();
    Ok(Page::new(rows, limit, |row: &ListedSku| hex::encode(&row.sku)))
}

fn listed_sku(row: template_sku::Model) -> ListedSku {
    ListedSku { sku: row.sku, price: row.price.and_then(|price| price.try_into().ok()) }
}
