//! Serves a distribution's rows, a chunk at a time and in the file's order.

use domain::Refusal;
use domain::coupon::CouponSource;
use domain::distribution::{Row, RowReason};
use sea_orm::{DbErr, EntityTrait};
use store::issuing::{self, Issuer};
use store::tables::distribution::Model as Distribution;
use store::tables::{distribution_chunk, distribution_report};
use store::{Error, Txn, sql, templates};

/// Says whether that was the last chunk.
pub async fn serve_next(txn: &Txn, distribution: &mut Distribution) -> store::Result<bool> {
    let chunk = distribution_chunk::Entity::find_by_id((distribution.id, distribution.next_chunk)).one(txn).await?;
    let mut rows: Vec<Row> = serde_json::from_str(&chunk.ok_or(DbErr::Json("a chunk is missing".to_owned()))?.content)?;

    let customers: Vec<&str> = rows.iter().filter(|row| row.reason.is_none()).map(|row| &*row.customer_id).collect();
    let refusals = if distribution.dry_run {
        rehearse(txn, distribution, &customers).await?
    } else {
        grant(txn, distribution, &customers).await?
    };
    for (row, refusal) in rows.iter_mut().filter(|row| row.reason.is_none()).zip(refusals) {
        row.reason = refusal.map(|refusal| RowReason::from_refusal(refusal).ok_or(refusal)).transpose()?;
    }

    account_for(txn, distribution, rows).await?;
    Ok(distribution.rows_served() >= distribution.row_count)
}

async fn grant(txn: &Txn, distribution: &Distribution, customers: &[&str]) -> store::Result<Vec<Option<Refusal>>> {
    let mut issuer = Issuer::lock(txn, distribution.template_id).await?;
    let outcomes = issuer.issue(CouponSource::Distribution, Some(distribution.id), customers).await?;
    Ok(outcomes.into_iter().map(Result::err).collect())
}

/// What [`grant`] would answer, had the earlier chunks been granted. A file's customers are distinct, so those chunks
/// only count against the stock.
async fn rehearse(txn: &Txn, distribution: &Distribution, customers: &[&str]) -> store::Result<Vec<Option<Refusal>>> {
    let mut template = templates::find(txn, distribution.template_id).await?.ok_or(Error::NotFound("template"))?;
    template.issued = (template.issued + distribution.granted).min(template.stock.unwrap_or(i64::MAX));
    // A pause would only delay the real run.
    template.paused = false;
    let mut allotment = issuing::allotment(txn, &template, CouponSource::Distribution, store::now(), customers).await?;
    Ok(customers.iter().map(|customer_id| allotment.take(customer_id).err()).collect())
}

/// Counts a served chunk's rows, and replaces the chunk with its part of the report. A dry run keeps the chunk too.
async fn account_for(txn: &Txn, distribution: &mut Distribution, mut rows: Vec<Row>) -> store::Result<()> {
    for row in &rows {
        match row.reason {
            None => distribution.granted += 1,
            Some(reason) if reason.is_skip() => distribution.skipped += 1,
            Some(_) => distribution.rejected += 1,
        }
    }
    let (distribution_id, number) = (distribution.id, distribution.next_chunk);
    rows.retain(|row| row.reason.is_some());
    if !rows.is_empty() {
        let content = serde_json::to_string(&rows)?;
        sql::insert(txn, [distribution_report::Model { distribution_id, number, content }]).await?;
    }
    if !distribution.dry_run {
        distribution_chunk::Entity::delete_by_id((distribution_id, number)).exec(txn).await?;
    }
    distribution.next_chunk += 1;
    Ok(())
}
