//! Holds whose time has passed, and which still have what they took.

use chrono::{DateTime, Utc};
use db::{Topic, sql};
use domain::id::RedemptionId;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use uuid::Uuid;

use super::OrderKeys;
use crate::orders::tables::redemption::{Column, Entity};
use crate::orders::tables::redemption_coupon;
use crate::{Database, Result, Txn};

/// It is woken by each new hold, which may be the first to lapse.
pub const HELD: Topic = Topic("holds");

#[derive(Clone, Copy)]
pub struct LapsedHold {
    pub id: RedemptionId,
    expires_at: DateTime<Utc>,
}

fn held() -> Select<Entity> {
    // Written out, so that the partial index matches.
    Entity::find().select_only().filter(Expr::cust("status = 'held'"))
}

fn lapsed(now: DateTime<Utc>) -> Select<Entity> {
    held().column(Column::Id).filter(Column::ExpiresAt.lte(now))
}

pub async fn first_lapse_at(db: &Database) -> Result<Option<DateTime<Utc>>> {
    Ok(held().column(Column::ExpiresAt).order_by_asc(Column::ExpiresAt).into_tuple().one(db).await?)
}

/// A page of them, oldest first.
pub async fn lapsed_holds(db: &Database, after: Option<LapsedHold>, limit: u64) -> Result<Vec<LapsedHold>> {
    let page = lapsed(db.now()).column(Column::ExpiresAt).apply_if(after, |select, after| {
        let is_later = Column::ExpiresAt.gt(after.expires_at).or(Column::Id.gt(after.id.0));
        select.filter(Column::ExpiresAt.gte(after.expires_at)).filter(is_later)
    });
    let page = page.order_by_asc(Column::ExpiresAt).order_by_asc(Column::Id).limit(limit);
    let rows: Vec<(Uuid, DateTime<Utc>)> = page.into_tuple().all(db).await?;
    Ok(rows.into_iter().map(|(id, expires_at)| LapsedHold { id: id.into(), expires_at }).collect())
}

/// Those on the templates of refused orders, the customers' own first, since only those can have their coupons. Under
/// the orders' locks, none that was in their way can have been freed since they were refused.
pub async fn lapsed_holds_in_the_way(txn: &Txn, refused: &[&OrderKeys], limit: u64) -> Result<Vec<RedemptionId>> {
    use redemption_coupon::Column::{RedemptionId, TemplateId};
    let Some(templates) = sql::nonempty(refused.iter().flat_map(|order| order.template_ids.clone())) else {
        return Ok(Vec::new());
    };
    // A count, so that no plan can start from every use that a popular template has ever had.
    let uses = (redemption_coupon::Entity::find().select_only().expr(Expr::cust("count(*)")))
        .filter(RedemptionId.into_expr().eq(Column::Id.into_expr()))
        .filter(sql::without_index(sql::any_id(txn, TemplateId, templates)));
    let customers = sql::distinct(refused.iter().flat_map(|order| order.customer_ids.clone()));
    let in_the_way = (lapsed(txn.now()).filter(Expr::from(uses.into_query()).gt(0)))
        .order_by_desc(sql::any_of(txn, Column::CustomerId, customers))
        .limit(limit);
    Ok(in_the_way.into_tuple::<Uuid>().all(txn).await?.into_iter().map(Into::into).collect())
}
