//! Which code led to each discount of an order.

use std::collections::HashMap;

use db::sql;
use domain::id::TemplateId;
use domain::offers::code::CodeRecord;
use domain::offers::coupon::CouponSource;
use sea_orm::{EntityTrait, QueryFilter, QuerySelect};
use uuid::Uuid;

use crate::offers::codes;
use crate::offers::tables::{code, coupon};
use crate::orders::tables::redemption_coupon;
use crate::{Reader, Result};

const ROWS_PER_READ: usize = 2000;

/// By redemption and template: the code that was typed in the order, or else the one that had put the coupon in the wallet.
pub(crate) async fn codes_used(sql: &impl Reader, ids: &[Uuid]) -> Result<HashMap<(Uuid, TemplateId), CodeRecord>> {
    let of_orders = sql::any_of(sql, redemption_coupon::Column::RedemptionId, ids.to_vec());
    let uses = redemption_coupon::Entity::find().filter(of_orders).all(sql).await?;
    let mut issued_by: HashMap<Uuid, Uuid> = HashMap::new();
    let untyped =
        sql::distinct(uses.iter().filter(|it| it.has_coupon && it.code_id.is_none()).map(|used| used.coupon_id));
    for ids in untyped.chunks(ROWS_PER_READ) {
        let coupons = coupon::Entity::find().filter(sql::any_of(sql, coupon::Column::Id, ids.to_vec())).select_only();
        // The source is compared here, so that no plan can read every coupon of every code.
        let coupons = coupons.columns([coupon::Column::Id, coupon::Column::Source, coupon::Column::SourceId]);
        let mut sources: Vec<(Uuid, String, Option<Uuid>)> = coupons.clone().into_tuple().all(sql).await?;
        // One that was passing between two customers' shards can be missed on both. The next read waits for it.
        if sql.is_sharded() && sql::distinct(sources.iter().map(|(id, ..)| id)).len() < ids.len() {
            sources.extend(coupons.into_tuple().all(sql).await?);
        }
        let of_codes = sources.into_iter().filter(|(_, source, _)| source == CouponSource::Code.as_ref());
        issued_by.extend(of_codes.filter_map(|(id, _, code_id)| Some((id, code_id?))));
    }
    let code_id_of = |used: &redemption_coupon::Model| used.code_id.or(issued_by.get(&used.coupon_id).copied());
    let mut found = HashMap::new();
    for ids in sql::distinct(uses.iter().filter_map(code_id_of)).chunks(ROWS_PER_READ) {
        let rows = code::Entity::find().filter(sql::any_of(sql, code::Column::Id, ids.to_vec())).all(sql).await?;
        found.extend(rows.into_iter().map(|row| (row.id, codes::from_row(row))));
    }
    let entry = |used| Some(((code_id_of(used).and_then(|id| found.get(&id)))?, used));
    Ok(uses
        .iter()
        .filter_map(entry)
        .map(|(code, used)| ((used.redemption_id, used.template_id.into()), code.clone()))
        .collect())
}
