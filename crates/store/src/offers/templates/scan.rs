//! What the cache and its filter read of templates, apart from the templates themselves.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use db::sql;
use domain::id::TemplateId;
use domain::offers::skus::{ListedSku, MAX_NAMED_SKUS, Skus};
use domain::offers::template::Template;
use domain::page::{Limit, Page};
use sea_orm::sea_query::{Expr, Order, Query};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use uuid::Uuid;

use super::{first_id_at, of_issuer, unended_at};
use crate::offers::tables::template::{Column, Entity};
use crate::offers::tables::template_sku;
use crate::{Reader, Result, paging};

/// Which of the templates that have not ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unended {
    Pinned,
    All,
}

/// Newest first.
pub async fn unended_ids(sql: &impl Reader, which: Unended, cursor: Option<TemplateId>) -> Result<Page<TemplateId>> {
    let unended = Entity::find()
        .filter(unended_at(sql.now()))
        // Written out, so that the index of pinned templates matches.
        .apply_if((which == Unended::Pinned).then_some("pinned"), |select, pinned| select.filter(Expr::cust(pinned)));
    let rows = paging::newest_first(sql, unended, Column::Id, cursor.map(Into::into), Limit::EXPORT).await?;
    Ok(rows.map(|row| row.id.into()))
}

/// The ids that are dated after `after_ms` and up to `up_to_ms`, in order, from just after `cursor`.
pub async fn ids_dated_between(
    sql: &impl Reader,
    after_ms: u64,
    up_to_ms: u64,
    cursor: Option<TemplateId>,
    limit: u64,
) -> Result<Vec<TemplateId>> {
    let start = first_id_at(after_ms + 1).max(cursor.map(Uuid::from).unwrap_or_default());
    let between = Entity::find().filter(Column::Id.gt(start)).filter(Column::Id.lt(first_id_at(up_to_ms + 1)));
    ids_of(sql, between.order_by_asc(Column::Id).limit(limit)).await
}

/// The newest templates of a shop, or with `None` of the platform, that are claimable and have not ended.
pub async fn offer_ids(sql: &impl Reader, shop_id: Option<&str>, limit: u64) -> Result<Vec<TemplateId>> {
    ids_of(sql, offers(sql.now()).filter(of_issuer(shop_id)).order_by_desc(Column::Id).limit(limit)).await
}

/// [`offer_ids`] for several shops, with each id's shop.
pub async fn offer_ids_of_shops(
    sql: &impl Reader,
    shop_ids: Vec<String>,
    limit: u64,
) -> Result<Vec<(String, TemplateId)>> {
    let of_shops = offers(sql.now()).filter(sql::any_of(sql, Column::ShopId, shop_ids)).select_only();
    let place = Expr::cust("row_number() OVER (PARTITION BY shop_id ORDER BY id DESC)");
    let placed = of_shops.columns([Column::ShopId, Column::Id]).expr_as(place, "place").into_query();
    let mut newest = Query::select();
    newest.columns(["shop_id", "id"]).from_subquery(placed, "placed").order_by("id", Order::Desc);
    let rows = sql.query_all(newest.and_where(Expr::cust(format!("place <= {limit}")))).await?;
    rows.iter().map(|row| Ok((row.try_get_by_index(0)?, TemplateId(row.try_get_by_index(1)?)))).collect()
}

fn offers(now: DateTime<Utc>) -> Select<Entity> {
    Entity::find().filter(Column::Claimable.eq(true)).filter(unended_at(now))
}

async fn ids_of(sql: &impl Reader, templates: Select<Entity>) -> Result<Vec<TemplateId>> {
    let ids: Vec<Uuid> = templates.select_only().column(Column::Id).into_tuple().all(sql).await?;
    Ok(ids.into_iter().map(TemplateId).collect())
}

pub async fn all_skus(sql: &impl Reader, id: TemplateId) -> Result<Skus> {
    Ok(listed(sql, vec![id], None).await?.remove(&id).unwrap_or_default())
}

/// What pricing needs of each template's list: the `wanted` SKUs, or all of a list so short that a quote may name them.
pub async fn skus_to_price(
    sql: &impl Reader,
    templates: &[&Template],
    wanted: Vec<String>,
) -> Result<HashMap<TemplateId, Skus>> {
    let is_short = |template: &Template| template.terms.sku_count.map(|count| count <= MAX_NAMED_SKUS as i64);
    let mut found = HashMap::new();
    for among in [None, Some(wanted)] {
        let ids = Vec::from_iter(templates.iter().filter(|it| is_short(it) == Some(among.is_none())).map(|it| it.id));
        if !ids.is_empty() {
            found.extend(ids.iter().map(|id| (*id, Skus::default())));
            found.extend(listed(sql, ids, among).await?);
        }
    }
    Ok(found)
}

/// The SKUs that each of the templates lists: all of them, or those that are `among` some.
pub async fn listed(
    sql: &impl Reader,
    ids: Vec<TemplateId>,
    among: Option<Vec<String>>,
) -> Result<HashMap<TemplateId, Skus>> {
    use template_sku::{Column, Entity};
    let listings = Entity::find().filter(sql::any_id(sql, Column::TemplateId, ids));
    let listings = listings.apply_if(among, |listings, skus| listings.filter(sql::any_of(sql, Column::Sku, skus)));
    let mut listed = HashMap::<_, Skus>::new();
    for row in listings.all(sql).await? {
        let (id, ListedSku { sku, price }) = (row.template_id.into(), super::listed_sku(row));
        listed.entry(id).or_default().insert(sku.into(), price);
    }
    Ok(listed)
}
