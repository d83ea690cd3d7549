//! How much is stored under one id.

use domain::customers::CustomerCounts;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use crate::automations::tables::{reward, stamp};
use crate::discovery::check_ins;
use crate::discovery::tables::{follow, like};
use crate::identity::former_ids;
use crate::offers::tables::{code, coupon};
use crate::orders::tables::redemption;
use crate::{Reader, Result};

pub async fn count(sql: &impl Reader, id: &str) -> Result<CustomerCounts> {
    Ok(CustomerCounts {
        coupons: rows::<coupon::Entity>(sql, coupon::Column::CustomerId, id).await?,
        redemptions: rows::<redemption::Entity>(sql, redemption::Column::CustomerId, id).await?,
        codes: rows::<code::Entity>(sql, code::Column::CustomerId, id).await?,
        rewards: rows::<reward::Entity>(sql, reward::Column::CustomerId, id).await?
            + rows::<stamp::Entity>(sql, stamp::Column::CustomerId, id).await?
            + rows::<code::Entity>(sql, code::Column::AdvocateId, id).await?,
        follows: rows::<follow::Entity>(sql, follow::Column::CustomerId, id).await?,
        likes: rows::<like::Entity>(sql, like::Column::CustomerId, id).await?,
        check_ins: check_ins::calendar(sql, id).await?.days().count() as u64,
        former_ids: former_ids::of_account(sql, id).await?.len() as u64,
    })
}

async fn rows<E: EntityTrait>(sql: &impl Reader, column: E::Column, id: &str) -> Result<u64> {
    let count = E::find().filter(column.eq(id)).select_only().expr(Expr::cust("count(*)"));
    Ok(count.into_tuple::<i64>().one(sql).await?.unwrap_or_default().unsigned_abs())
}
