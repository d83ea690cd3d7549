//! An order's amendments, each of which keeps the cart and the price that it replaced.

use std::collections::HashMap;

use db::{Reader, Txn, sql};
use domain::id::RedemptionId;
use domain::orders::amendment::Amendment;
use domain::orders::cart::CartLine;
use domain::orders::checkout::Amended;
use domain::orders::past::EarlierOrder;
use domain::page::{Limit, Page};
use sea_orm::sea_query::OnConflict;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use uuid::Uuid;

use super::contents::{self, Contents};
use crate::orders::tables::amendment::{Column, Entity, Model};
use crate::orders::tables::redemption_shop;
use crate::{Result, paging};

pub(crate) fn row_of(Amended { amendment, kept, earlier_cart, earlier_price }: &Amended, number: i64) -> Result<Model> {
    Ok(Model {
        redemption_id: amendment.redemption_id.0,
        amendment_id: amendment.amendment_id.clone(),
        number,
        request: kept.request.clone(),
        reply: kept.reply.clone(),
        contents: contents::write(earlier_cart, earlier_price, &[])?.0,
        created_at: amendment.created_at,
    })
}

/// A shop that has had a line in an order goes on finding it.
pub(crate) async fn note_new_shops(txn: &Txn, Amended { amendment, earlier_cart, .. }: &Amended) -> Result<()> {
    let earlier = earlier_cart.issuers();
    let new = amendment.cart.lines.iter().filter_map(CartLine::shop).filter(|shop| !earlier.contains(&Some(shop)));
    if let Some(shops) = sql::nonempty(new) {
        let redemption_id = amendment.redemption_id.0;
        let rows = shops
            .into_iter()
            .map(|id| redemption_shop::Model { shop_id: id.to_owned(), redemption_id }.into_active_model());
        let once = OnConflict::columns([redemption_shop::Column::ShopId, redemption_shop::Column::RedemptionId])
            .do_nothing()
            .to_owned();
        redemption_shop::Entity::insert_many(rows).on_conflict(once).exec_without_returning(txn).await?;
    }
    Ok(())
}

/// A page of a redemption's amendments, newest first. The cursor is the last one's number.
pub async fn list(sql: &impl Reader, id: RedemptionId, cursor: Option<i64>, limit: Limit) -> Result<Page<Amendment>> {
    let own = Entity::find().filter(Column::RedemptionId.eq(id.0));
    let in_order =
        own.apply_if(cursor, |select, number| select.filter(Column::Number.lt(number))).order_by_desc(Column::Number);
    let limit = paging::limit_by_size(sql, in_order.clone(), "octet_length(reply)", limit).await?;
    let rows = in_order.limit(limit.rows_to_fetch()).all(sql).await?;
    Page::new(rows, limit, |row| row.number).try_map(|row| Ok(serde_json::from_str(&row.reply)?))
}

/// For each of the redemptions, oldest first.
pub(super) async fn earlier_orders(sql: &impl Reader, ids: Vec<Uuid>) -> Result<HashMap<Uuid, Vec<EarlierOrder>>> {
    let mut all = HashMap::<_, Vec<_>>::new();
    let Some(ids) = sql::nonempty(ids) else { return Ok(all) };
    let rows =
        Entity::find().filter(sql::any_of(sql, Column::RedemptionId, ids)).order_by_asc(Column::Number).select_only();
    let rows = rows.columns([Column::RedemptionId, Column::Contents, Column::CreatedAt]);
    for (id, packed, until) in rows.into_tuple::<(Uuid, Vec<u8>, _)>().all(sql).await? {
        let Contents { cart, price, .. } = contents::read(&packed)?;
        all.entry(id).or_default().push(EarlierOrder { cart, price, until });
    }
    Ok(all)
}
