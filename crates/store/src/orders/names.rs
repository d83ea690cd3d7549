//! An order's name as two columns, of which `made_by` is empty for the platform.

use db::sql;
use domain::orders::redemption::OrderName;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, ExprTrait};

use crate::Reader;

pub(super) fn stored_maker(made_by: Option<&str>) -> String {
    made_by.unwrap_or_default().to_owned()
}

pub(super) fn from_columns(order_id: &str, made_by: &str) -> OrderName {
    OrderName { order_id: order_id.to_owned(), made_by: (!made_by.is_empty()).then(|| made_by.to_owned()) }
}

/// It also matches one of the makers' orders with another of the ids.
pub(super) fn any_of<C: ColumnTrait>(sql: &impl Reader, (order_id, made_by): (C, C), names: &[OrderName]) -> Expr {
    let makers = sql::distinct(names.iter().map(|name| stored_maker(name.made_by.as_deref())));
    sql::any_of(sql, order_id, names.iter().map(|name| name.order_id.clone()).collect::<Vec<_>>())
        .and(sql::any_of(sql, made_by, makers))
}
