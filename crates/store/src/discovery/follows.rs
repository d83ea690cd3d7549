//! Which shops a customer follows. Nothing is kept by shop, so a shop's followers cost it nothing.

use db::sql;
use domain::Refusal;
use domain::discovery::interest::{Follow, MAX_FOLLOWS};
use domain::page::{Limit, Page};
use sea_orm::sea_query::SelectStatement;
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use uuid::Uuid;

use super::tables::follow::{Column, Entity, Model};
use crate::identity::shops;
use crate::{Error, Reader, Result, Txn, paging};

/// No id has a control character.
const SEPARATOR: &str = "\n";

pub async fn add(txn: &Txn, customer_id: &str, shop_id: &str) -> Result<()> {
    if !shops::exists(txn, shop_id).await? {
        return Err(Error::NotFound("shop"));
    }
    super::lock_customer(txn, customer_id).await?;
    if sql::reaches(txn, of(customer_id).filter(Column::ShopId.eq(shop_id)), 1).await? {
        return Ok(());
    }
    if sql::reaches(txn, of(customer_id), MAX_FOLLOWS).await? {
        return Err(Refusal::TooManyFollows.into());
    }
    let (customer_id, shop_id) = (customer_id.to_owned(), shop_id.to_owned());
    Ok(sql::insert(txn, [Model { customer_id, shop_id, position: txn.new_id(), created_at: txn.now() }]).await?)
}

pub async fn remove(txn: &Txn, customer_id: &str, shop_id: &str) -> Result<()> {
    Entity::delete_by_id((customer_id.to_owned(), shop_id.to_owned())).exec(txn).await?;
    Ok(())
}

/// They come as one text, because a row for each would cost more than all the rest of a feed.
pub async fn shop_ids(sql: &impl Reader, customer_id: &str) -> Result<Vec<String>> {
    let text = "SELECT string_agg(shop_id, $1) FROM follows WHERE customer_id = $2";
    let row = sql.query_one_raw(sql::statement(sql, text, [SEPARATOR.into(), customer_id.into()])).await?;
    let joined: Option<String> = row.map(|row| row.try_get_by_index(0)).transpose()?.flatten();
    Ok(joined.iter().flat_map(|ids| ids.split(SEPARATOR)).map(String::from).collect())
}

#[derive(Default)]
pub struct Filter<'a> {
    pub shop_id: Option<&'a str>,
    /// Only the shops that this customer follows too.
    pub shared_with: Option<&'a str>,
}

/// A page of a customer's follows, newest first.
pub async fn list(
    sql: &impl Reader,
    customer_id: &str,
    filter: Filter<'_>,
    cursor: Option<Uuid>,
    limit: Limit,
) -> Result<Page<Follow>> {
    let follows = of(customer_id)
        .apply_if(filter.shop_id, |select, id| select.filter(Column::ShopId.eq(id)))
        .apply_if(filter.shared_with, |select, other| select.filter(Column::ShopId.in_subquery(shops_of(other))));
    let rows = paging::newest_first(sql, follows, Column::Position, cursor, limit).await?;
    let mut names = shops::names(sql, rows.data.iter().map(|row| row.shop_id.clone()).collect::<Vec<_>>()).await?;
    Ok(rows.map(|row| Follow {
        shop_name: names.remove(&row.shop_id).unwrap_or_default(),
        shop_id: row.shop_id,
        created_at: row.created_at,
    }))
}

/// The heir gets the newest, for as long as there is room.
pub(super) async fn remove_all(txn: &Txn, customer_id: &str, heir: Option<&str>) -> Result<()> {
    if let Some(heir) = heir {
        let room = MAX_FOLLOWS.saturating_sub(of(heir).count(txn).await?);
        let lacking = of(customer_id).filter(Column::ShopId.not_in_subquery(shops_of(heir)));
        let rows = lacking.order_by_desc(Column::Position).limit(room).all(txn).await?;
        let inherited: Vec<_> = rows.into_iter().map(|row| Model { customer_id: heir.to_owned(), ..row }).collect();
        sql::insert(txn, inherited).await?;
    }
    Entity::delete_many().filter(Column::CustomerId.eq(customer_id)).exec(txn).await?;
    Ok(())
}

fn of(customer_id: &str) -> Select<Entity> {
    Entity::find().filter(Column::CustomerId.eq(customer_id))
}

fn shops_of(customer_id: &str) -> SelectStatement {
    of(customer_id).select_only().column(Column::ShopId).into_query()
}
