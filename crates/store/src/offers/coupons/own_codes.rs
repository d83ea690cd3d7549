//! The codes that belong to one coupon each.

use std::collections::BTreeSet;

use db::shards::locking;
use db::{Reader, Txn, sql};
use domain::Refusal;
use domain::id::CouponId;
use domain::offers::coupon::{CouponRecord, CouponSource, CouponStatus};
use domain::offers::coupon_code;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, Select};
use uuid::Uuid;

use super::from_row;
use crate::offers::tables::coupon::{Column, Entity};
use crate::offers::templates;
use crate::{Error, Result, ShopScope};

pub(crate) fn select(sql: &impl Reader, codes: Vec<String>) -> Select<Entity> {
    // Written out, so that the partial index matches.
    Entity::find().filter(Expr::cust("code IS NOT NULL")).filter(sql::any_of(sql, Column::Code, codes))
}

/// So many that no coupon has. Shards can have no unique index on them, and two transactions do not make the same one in
/// the same moment.
pub(crate) async fn fresh(txn: &Txn, count: usize) -> Result<Vec<String>> {
    let mut codes = BTreeSet::new();
    while codes.len() < count {
        let new = Vec::from_iter((codes.len()..count).map(|_| coupon_code::generate(Uuid::new_v4())));
        codes.extend(new.iter().cloned());
        select(txn, new).all(txn).await?.iter().flat_map(|row| &row.code).for_each(|code| _ = codes.remove(code));
    }
    // A set gives them in order, and the order of a file must say nothing about its codes.
    let mut codes = Vec::from_iter(codes);
    codes.sort_by_cached_key(|_| Uuid::new_v4());
    Ok(codes)
}

/// The code of one of a customer's coupons, which gets one if it has none.
pub async fn give(txn: &Txn, scope: ShopScope<'_>, customer_id: &str, id: CouponId) -> Result<String> {
    let own = super::select(None, txn.now()).filter(Column::Id.eq(id.0)).filter(Column::CustomerId.eq(customer_id));
    let own = templates::narrow_to(txn, scope, own, Column::TemplateId).await?;
    let coupon = locking::rows(txn, own, None).await?.pop().map(from_row).transpose()?;
    let coupon = coupon.filter(|it| it.source != CouponSource::Automatic).ok_or(Error::NotFound("coupon"))?;
    match (coupon.code.clone(), coupon.status_at(txn.now())) {
        (Some(code), _) => Ok(code),
        (None, CouponStatus::Redeemed | CouponStatus::Refunded) => Err(Refusal::CouponRedeemed.into()),
        (None, CouponStatus::Revoked) => Err(Refusal::CouponRevoked.into()),
        (None, CouponStatus::Expired) => Err(Refusal::CouponExpired.into()),
        (None, CouponStatus::Available | CouponStatus::Held) => {
            let code = fresh(txn, 1).await?.concat();
            set(txn, &coupon, Some(&code)).await.map(|()| code)
        }
    }
}

pub(crate) async fn set(txn: &Txn, coupon: &CouponRecord, code: Option<&str>) -> Result<()> {
    let own =
        Entity::update_many().filter(Column::Id.eq(coupon.id.0)).filter(Column::CustomerId.eq(&coupon.customer_id));
    own.col_expr(Column::Code, Expr::val(code.map(String::from))).exec(txn).await?;
    Ok(())
}
