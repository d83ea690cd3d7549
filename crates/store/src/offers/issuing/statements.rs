//! The two statements of issuing, in the form that is quickest on each database.

use chrono::{DateTime, Utc};
use db::sql;
use db::sql::{ByHand, Writes};
use domain::offers::coupon::{Coupon, CouponBatch};
use domain::offers::limits::{Claimant, Takings};
use domain::offers::template::Template;
use sea_orm::Value;
use uuid::Uuid;

use crate::offers::tables::coupon;
use crate::offers::takings::{self, Owned};
use crate::{Reader, Result, Txn};

/// The customers' coupons that count against the template's limit.
pub(super) async fn owned_by(sql: &impl Reader, template: &Template, claimants: &[Claimant<'_>]) -> Result<Takings> {
    let mut takings = Takings::default();
    let may_have_any = template.issued > 0 || !template.campaign.is_empty();
    if template.terms.per_customer_limit.is_none() || !may_have_any || claimants.is_empty() {
        return Ok(takings);
    }
    let customers = Vec::from_iter(claimants.iter().filter_map(|claimant| claimant.customer_id).map(String::from));
    let ids = Vec::from_iter(template.campaign_ids());
    let rows: Vec<(String, Uuid, Uuid, DateTime<Utc>)> = if sql.is_sharded() {
        sql::tuples_by_key(sql, takings::select_owned(sql, customers, ids)).await?
    } else if sql::is_postgres(sql) {
        let ids = Vec::from_iter(ids.into_iter().map(Uuid::from));
        sql::rows(sql, include_str!("owned.postgres.sql"), [ids.into(), customers.into()]).await?
    } else {
        let values = [serde_json::to_string(&ids)?.into(), serde_json::to_string(&customers)?.into()];
        sql::rows(sql, include_str!("owned.sqlite.sql"), values).await?
    };
    for (customer_id, id, template_id, created_at) in rows {
        Owned { customer_id, id, template_id, created_at }.add_to(&mut takings);
    }
    Ok(takings)
}

/// On one server, it is one prepared statement for any number of coupons.
pub(super) fn inserting(
    txn: &Txn,
    batch: &CouponBatch,
    source_id: Option<Uuid>,
    remind_at: Option<DateTime<Utc>>,
) -> Result<Writes> {
    let metadata = batch.metadata.as_ref().map(serde_json::to_string).transpose()?;
    if txn.is_sharded() {
        let row = |coupon: Coupon| coupon::Model {
            id: coupon.id.0,
            template_id: coupon.template_id.0,
            customer_id: coupon.customer_id,
            status: coupon.status.as_ref().to_owned(),
            source: coupon.source.as_ref().to_owned(),
            source_id,
            grant_id: coupon.grant_id,
            code: coupon.code,
            metadata: metadata.clone(),
            held_until: None,
            status_after_hold: None,
            was_restored: false,
            remind_at,
            valid_from: coupon.valid_from,
            expires_at: coupon.expires_at,
            version: coupon.version,
            created_at: coupon.created_at,
        };
        let mut writes = Writes::default();
        writes.insert(batch.iter().map(row).collect());
        return Ok(writes);
    }
    let mut values: Vec<Value> = vec![
        batch.template_id.0.into(),
        batch.source.as_ref().into(),
        source_id.into(),
        batch.valid_from.into(),
        batch.expires_at.into(),
        batch.created_at.into(),
        remind_at.into(),
        metadata.into(),
    ];
    let text = if sql::is_postgres(txn) {
        let (ids, customers): (Vec<Uuid>, Vec<String>) =
            batch.coupons.iter().map(|(id, customer)| (id.0, customer.clone())).unzip();
        values.extend([ids.into(), customers.into(), batch.grant_ids.clone().into(), batch.codes.clone().into()]);
        include_str!("insert.postgres.sql")
    } else {
        let rows = batch.coupons.iter().enumerate();
        let rows =
            rows.map(|(place, (id, customer))| (id, customer, batch.grant_ids.get(place), batch.codes.get(place)));
        values.push(serde_json::to_string(&Vec::from_iter(rows))?.into());
        include_str!("insert.sqlite.sql")
    };
    Ok(Writes::starting_with(ByHand { table: "coupons", text, values, rows: batch.coupons.len() }))
}
