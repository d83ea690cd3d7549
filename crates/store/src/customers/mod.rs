//! Everything of one customer. There is no table of customers: one exists wherever their id does.

pub mod erasure;
mod mentions;
mod tables;
mod transfer;

use db::sql;
use domain::customers::CustomerData;
use domain::page::Limit;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};
pub use transfer::merge;

use crate::discovery::{check_ins, follows, likes};
use crate::offers::tables::{code, coupon};
use crate::offers::{codes, coupons};
use crate::orders::redemptions;
use crate::orders::tables::{redemption, refund};
use crate::{Reader, Result};

const MAX_LISTED: u64 = Limit::CUSTOMER_DATA.get() as u64;

pub async fn read(sql: &impl Reader, customer_id: &str) -> Result<CustomerData> {
    let now = sql.now();
    let own = coupons::select(None, now).filter(coupon::Column::CustomerId.eq(customer_id));
    let coupon_rows = own.order_by_desc(coupon::Column::Id).limit(MAX_LISTED).all(sql).await?;
    let own = redemption::Entity::find().filter(redemption::Column::CustomerId.eq(customer_id));
    let orders = own.order_by_desc(redemption::Column::Id).limit(MAX_LISTED).all(sql).await?;
    let own = refund::Entity::find().filter(sql::any_id(
        sql,
        refund::Column::RedemptionId,
        orders.iter().map(|order| order.id),
    ));
    let refunds = own.order_by_desc(refund::Column::CreatedAt).limit(MAX_LISTED).all(sql).await?;
    let used = sql::any_id(sql, code::Column::Id, coupon_rows.iter().filter_map(|row| row.source_id))
        .and(code::Column::UsedBy.eq(customer_id));
    let own = code::Entity::find().filter(used.or(code::Column::CustomerId.eq(customer_id)));
    let code_rows = own.order_by_desc(code::Column::Id).limit(MAX_LISTED).all(sql).await?;
    let follows = follows::list(sql, customer_id, follows::Filter::default(), None, Limit::CUSTOMER_DATA).await?;
    let likes = likes::of_customer(sql, customer_id, None, None, Limit::CUSTOMER_DATA).await?;
    Ok(CustomerData {
        customer_id: customer_id.to_owned(),
        is_complete: ![coupon_rows.len(), orders.len(), refunds.len(), code_rows.len(), likes.data.len()]
            .contains(&(MAX_LISTED as usize)),
        coupons: coupon_rows.into_iter().map(|row| Ok(coupons::from_row(row)?.at(now))).collect::<Result<_>>()?,
        redemptions: orders.iter().map(|row| redemptions::from_row(row, now)).collect::<Result<_>>()?,
        refunds: refunds.iter().map(|row| serde_json::from_str(&row.reply)).collect::<Result<_, _>>()?,
        codes: codes::search::view(sql, code_rows.into_iter().map(codes::from_row).collect()).await?,
        follows: follows.data,
        likes: likes.data,
        check_ins: check_ins::calendar(sql, customer_id).await?.days().rev().collect(),
    })
}
