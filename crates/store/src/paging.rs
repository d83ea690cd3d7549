//! Paging by key.

use db::sql::by_key;
use domain::page::{Limit, Page};
use sea_orm::sea_query::{Expr, ExprTrait, ValueType};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbErr, EntityTrait, ModelTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    Select,
};
use uuid::Uuid;

use crate::Reader;

const MAX_PAGE_BYTES: i64 = 1 << 20;

/// As much of the limit as keeps a page within [`MAX_PAGE_BYTES`], but at least one row. `bytes` is a row's size in SQL.
pub async fn limit_by_size<E: EntityTrait>(
    sql: &impl ConnectionTrait,
    in_order: Select<E>,
    bytes: &str,
    limit: Limit,
) -> Result<Limit, DbErr> {
    let sizes = in_order.select_only().expr(size_in_sql(bytes)).limit(limit.get() as u64);
    let mut total = 0;
    let too_many = sizes.into_tuple::<i64>().all(sql).await?.into_iter().position(|bytes| {
        total += bytes;
        total > MAX_PAGE_BYTES
    });
    Ok(too_many.map_or(limit, |fitting| limit.at_most(fitting)))
}

pub fn size_in_sql(bytes: &str) -> Expr {
    Expr::cust(format!("CAST({bytes} AS bigint)"))
}

/// Divides keys, each with its row's size, into pages that [`limit_by_size`] would allow.
pub fn in_pages<Key>(sized: impl IntoIterator<Item = (Key, i64)>) -> Vec<Vec<Key>> {
    let (mut pages, mut total) = (Vec::<Vec<Key>>::new(), 0);
    for (key, bytes) in sized {
        total += bytes;
        match pages.last_mut().filter(|page| total <= MAX_PAGE_BYTES && page.len() < Limit::MAX.get()) {
            Some(page) => page.push(key),
            None => {
                pages.push(vec![key]);
                total = bytes;
            }
        }
    }
    pages
}

/// A page of `select`, newest first by a UUIDv7 column, from just after `cursor`.
pub async fn newest_first<E: EntityTrait>(
    sql: &impl ConnectionTrait,
    select: Select<E>,
    column: E::Column,
    cursor: Option<Uuid>,
    limit: Limit,
) -> crate::Result<Page<E::Model>> {
    Ok(page_by(newest_after(select, column, cursor, limit).all(sql).await?, column, limit))
}

/// [`newest_first`] for a select that can be read [`by_key`].
pub async fn newest_first_by_key<E: EntityTrait>(
    sql: &impl Reader,
    select: Select<E>,
    column: E::Column,
    cursor: Option<Uuid>,
    limit: Limit,
) -> crate::Result<Page<E::Model>> {
    Ok(page_by(by_key(sql, newest_after(select, column, cursor, limit)).await?, column, limit))
}

pub fn newest_after<E: EntityTrait>(
    select: Select<E>,
    column: E::Column,
    cursor: Option<Uuid>,
    limit: Limit,
) -> Select<E> {
    all_newest_after(select, column.into_expr(), cursor).limit(limit.rows_to_fetch())
}

/// `id` may be a joined table's.
pub fn all_newest_after<E: EntityTrait>(select: Select<E>, id: Expr, cursor: Option<Uuid>) -> Select<E> {
    select.apply_if(cursor, |select, cursor| select.filter(ExprTrait::lt(id.clone(), cursor))).order_by_desc(id)
}

fn page_by<Row: ModelTrait>(rows: Vec<Row>, column: <Row::Entity as EntityTrait>::Column, limit: Limit) -> Page<Row> {
    Page::new(rows, limit, |row| <Uuid as ValueType>::try_from(row.get(column)).unwrap_or_default())
}
