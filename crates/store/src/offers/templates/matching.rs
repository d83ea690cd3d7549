//! Choosing coupons or codes by what their templates are.

use db::sql;
use sea_orm::sea_query::{Expr, IntoCondition};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, QueryTrait, Select};
use uuid::Uuid;

use crate::offers::tables::template::{Column, Entity};
use crate::{Reader, Result, ShopScope};

/// Is true of those of `rows` whose template, in `column`, meets the condition. A worker has no templates to look at, so with
/// shards their ids are looked up first.
pub(crate) async fn matching<E: EntityTrait>(
    sql: &impl Reader,
    rows: &Select<E>,
    column: E::Column,
    condition: impl IntoCondition,
) -> Result<Expr> {
    let templates = Entity::find().filter(condition);
    if !sql.is_sharded() {
        return Ok(Expr::exists(templates.filter(Column::Id.into_expr().eq(column.into_expr())).into_query()));
    }
    let used: Vec<Uuid> = sql::tuples_by_key(sql, rows.clone().select_only().column(column).distinct()).await?;
    let ids = templates.filter(sql::any_of(sql, Column::Id, used)).select_only().column(Column::Id);
    Ok(sql::any_of(sql, column, ids.into_tuple::<Uuid>().all(sql).await?))
}

/// Those of a few `rows` whose template is in the scope.
pub(crate) async fn narrow_to<E: EntityTrait>(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    rows: Select<E>,
    column: E::Column,
) -> Result<Select<E>> {
    let Some(shop_id) = scope.shop_id() else { return Ok(rows) };
    let is_own = matching(sql, &rows, column, Column::ShopId.eq(shop_id)).await?;
    Ok(rows.filter(is_own))
}
