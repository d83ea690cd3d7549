//! The coupons that redemptions use, with what says which of their templates must be locked.

use db::sql;
use sea_orm::sea_query::Expr;
use sea_orm::{EntityTrait, FromQueryResult, QueryFilter, QuerySelect, QueryTrait, Select};
use serde::Deserialize;
use uuid::Uuid;

use crate::offers::tables::{coupon, template};
use crate::orders::tables::redemption_coupon::{Column, Entity, Model};
use crate::{Reader, Result};

#[derive(Clone, Deserialize, FromQueryResult)]
pub(super) struct UseKeys {
    pub redemption_id: Uuid,
    pub template_id: Uuid,
    pub coupon_id: Uuid,
    pub has_coupon: bool,
    pub code_id: Option<Uuid>,
    pub budget: Option<i64>,
    pub status_after_hold: Option<String>,
    pub source_id: Option<Uuid>,
    /// The coupon's customer, if it was presented by its own code.
    pub presented_from: Option<String>,
}

/// For one server. Subqueries and not joins, so that every plan reads by primary key, whatever the tables' statistics say.
pub(super) fn select(condition: Expr) -> Select<Entity> {
    let of_coupon = |column| {
        Expr::cust(format!("(SELECT {column} FROM coupons WHERE has_coupon AND id = redemption_coupons.coupon_id)"))
    };
    Entity::find()
        .select_only()
        .columns([Column::RedemptionId, Column::TemplateId, Column::CouponId, Column::HasCoupon, Column::CodeId])
        .expr_as(Expr::cust("(SELECT budget FROM templates WHERE id = redemption_coupons.template_id)"), "budget")
        .expr_as(of_coupon("status_after_hold"), "status_after_hold")
        .expr_as(of_coupon("source_id"), "source_id")
        .expr_as(
            Expr::cust("(SELECT customer_id FROM coupons WHERE is_presented AND id = redemption_coupons.coupon_id)"),
            "presented_from",
        )
        .filter(condition)
}

/// The same from shards, where the three tables are on different servers. Each redemption comes with its customer.
pub(super) async fn read_in_turn(sql: &impl Reader, redemptions: Vec<(Uuid, String)>) -> Result<Vec<UseKeys>> {
    if redemptions.is_empty() {
        return Ok(Vec::new());
    }
    let (ids, customer_ids): (Vec<Uuid>, Vec<String>) = redemptions.into_iter().unzip();
    let uses = sql::by_key(sql, Entity::find().filter(sql::any_of(sql, Column::RedemptionId, ids))).await?;
    let are_their_own = uses.iter().all(|used| !used.is_presented);
    let coupons =
        (coupon::Entity::find().filter(sql::any_id(sql, coupon::Column::Id, uses.iter().map(|used| used.coupon_id))))
            .apply_if(are_their_own.then_some(customer_ids), |select, ids| {
                select.filter(sql::any_of(sql, coupon::Column::CustomerId, ids))
            });
    let coupons = sql::by_key(sql, coupons).await?;
    let templates = sql::any_id(sql, template::Column::Id, uses.iter().map(|used| used.template_id));
    let budgets = template::Entity::find().filter(templates).select_only();
    let budgets: Vec<(Uuid, Option<i64>)> =
        budgets.columns([template::Column::Id, template::Column::Budget]).into_tuple().all(sql).await?;
    let with_keys = |Model { redemption_id, template_id, coupon_id, has_coupon, code_id, is_presented, .. }| {
        let coupon = coupons.iter().find(|coupon| coupon.id == coupon_id);
        UseKeys {
            redemption_id,
            template_id,
            coupon_id,
            has_coupon,
            code_id,
            budget: budgets.iter().find(|(id, _)| *id == template_id).and_then(|(_, budget)| *budget),
            status_after_hold: coupon.and_then(|coupon| coupon.status_after_hold.clone()),
            source_id: coupon.and_then(|coupon| coupon.source_id),
            presented_from: coupon.filter(|_| is_presented).map(|coupon| coupon.customer_id.clone()),
        }
    };
    Ok(uses.into_iter().map(with_keys).collect())
}
