//! Reading refunds.

use domain::id::RedemptionId;
use domain::refund::Refund;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use crate::tables::refund::{Column, Entity};
use crate::{Reader, Result};

/// A redemption's first refunds, oldest first.
pub async fn first_of(sql: &impl Reader, id: RedemptionId, limit: u64) -> Result<Vec<Refund>> {
    let refunds = Entity::find().filter(Column::RedemptionId.eq(id.0)).order_by_asc(Column::CreatedAt).limit(limit);
    refunds.all(sql).await?.iter().map(|row| Ok(serde_json::from_str(&row.reply)?)).collect()
}
