//! Reading redemptions.

pub mod amendments;
pub(crate) mod cart;
pub(crate) mod codes;
pub(crate) mod contents;
pub(crate) mod identities;
pub(crate) mod past;
pub mod presented;
pub mod refunds;
pub mod search;

use chrono::{DateTime, Utc};
use db::sql;
use domain::id::RedemptionId;
use domain::orders::redemption::{OrderName, Redemption};
use domain::page::{Limit, Page};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, Select};
use uuid::Uuid;

use self::contents::Contents;
use crate::orders::names;
use crate::orders::tables::redemption::{Column, Entity, Model};
use crate::{Error, Reader, Result, ShopScope, paging};

pub async fn find(sql: &impl Reader, id: RedemptionId) -> Result<Redemption> {
    let row = sql::by_key(sql, Entity::find_by_id(id.0)).await?.pop().ok_or(Error::NotFound("redemption"))?;
    from_row(&row, sql.now())
}

/// Passes if the caller is not limited to one shop, or if a key of that shop made the redemption. That never changes.
pub async fn check_made_in(sql: &impl Reader, scope: ShopScope<'_>, id: RedemptionId) -> Result<()> {
    if scope == ShopScope::Everything {
        return Ok(());
    }
    let own = scope.narrow(Entity::find(), Column::MadeBy).filter(Column::Id.eq(id.0)).select_only().column(Column::Id);
    sql::tuples_by_key::<Uuid>(sql, own).await?.pop().map(drop).ok_or(Error::NotFound("redemption"))
}

#[derive(Clone, Copy)]
pub enum Whose<'a> {
    Order(&'a OrderName),
    Customer(&'a str),
}

/// A page of redemptions, newest first. One shop's scope gets those that its own checkout keys made.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    whose: Whose<'_>,
    cursor: Option<RedemptionId>,
    limit: Limit,
) -> Result<Page<Redemption>> {
    let theirs = scope.narrow(Entity::find(), Column::MadeBy).filter(match whose {
        Whose::Order(name) => {
            Column::OrderId.eq(&name.order_id).and(Column::MadeBy.eq(names::stored_maker(name.made_by.as_deref())))
        }
        Whose::Customer(id) => Column::CustomerId.eq(id),
    });
    page_of(sql, theirs, Column::Id.into_expr(), cursor, limit).await
}

/// `id` is the redemption's, in the table whose index is to give the order. A page of large orders ends before its limit, so
/// that its memory is bounded.
async fn page_of(
    sql: &impl Reader,
    select: Select<Entity>,
    id: Expr,
    cursor: Option<RedemptionId>,
    limit: Limit,
) -> Result<Page<Redemption>> {
    let in_order = paging::all_newest_after(select, id, cursor.map(Into::into));
    let limit = paging::limit_by_size(sql, in_order.clone(), contents::BYTES_AS_A_REPLY, limit).await?;
    let rows = in_order.limit(limit.rows_to_fetch()).all(sql).await?;
    Page::new(rows, limit, |row| row.id).try_map(|row| from_row(&row, sql.now()))
}

/// As callers see it at that time.
pub(crate) fn from_row(row: &Model, now: DateTime<Utc>) -> Result<Redemption> {
    let stored = as_stored(row)?;
    Ok(Redemption { status: stored.status_at(now), ..stored })
}

/// A hold that has lapsed stays `Held` until a transaction has given back what it took.
pub(crate) fn as_stored(row: &Model) -> Result<Redemption> {
    from_parts(row, contents::of(row)?)
}

pub(crate) fn from_parts(row: &Model, Contents { cart, price, .. }: Contents) -> Result<Redemption> {
    let OrderName { order_id, made_by } = names::from_columns(&row.order_id, &row.made_by);
    Ok(Redemption {
        id: row.id.into(),
        order_id,
        made_by,
        customer_id: row.customer_id.clone(),
        status: row.status.parse()?,
        price,
        cart,
        metadata: serde_json::from_str(&row.metadata)?,
        expires_at: row.expires_at,
        confirmed_at: row.confirmed_at,
        amendments: row.amendments,
        version: row.version,
        created_at: row.created_at,
    })
}
