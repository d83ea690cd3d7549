//! The coupons that customers have already, and that the codes which they type could use.

use db::sql;
use domain::id::TemplateId;
use domain::offers::coupon::CouponStatus;
use sea_orm::sea_query::{Expr, Query};
use sea_orm::{ColumnTrait, Condition, EntityTrait, ExprTrait, QueryFilter, QuerySelect, QueryTrait, Select};

use super::MAX_GROUP_SIZE;
use crate::Reader;
use crate::offers::coupons;
use crate::offers::tables::coupon::{Column, Entity};

/// `None` if nobody has typed a code.
pub(super) fn select(sql: &impl Reader, typed: Vec<(String, TemplateId)>) -> Option<Select<Entity>> {
    let customers = sql::nonempty(typed.iter().map(|(customer_id, _)| customer_id.clone()))?;
    let theirs = sql::placed_by(sql, Column::CustomerId, customers.iter().cloned());
    let owned = coupons::select_owned(sql, customers, sql::distinct(typed.into_iter().map(|(_, id)| id)));
    Some(first_usable(sql, owned.select_only()).filter(theirs))
}

/// Those that expire first: enough for every order of a group to be the same customer's.
fn first_usable(sql: &impl Reader, owned: Select<Entity>) -> Select<Entity> {
    let now = sql.now();
    let is_free =
        Condition::any().add(Column::Status.eq(CouponStatus::Available.as_ref())).add(Column::HeldUntil.lte(now));
    let rank = Expr::cust("row_number() OVER (PARTITION BY customer_id, template_id ORDER BY expires_at, id)");
    let ranked = owned.column(Column::Id).expr_as(rank, "rank").filter(is_free).filter(Column::ExpiresAt.gt(now));
    let mut first = Query::select();
    first
        .column("id")
        .from_subquery(ranked.into_query(), "ranked")
        .and_where(Expr::col("rank").lte(MAX_GROUP_SIZE as i64));
    Entity::find().filter(sql::any_selected(sql, Column::Id, first))
}
