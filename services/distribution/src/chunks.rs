//! Serves a distribution's rows, a chunk at a time and in the file's order.

use domain::Refusal;
use domain::coupon::CouponSource;
use domain::distribution::{DistributionRecord, FollowUp, RowReason};
use store::distributions::chunks;
use store::issuing::{self, Issuer};
use store::{Error, Txn, templates};

/// Replaces the next chunk with its part of the report; a dry run keeps the chunk too. A chunk that cannot be read
/// fails the distribution.
pub async fn serve_next(txn: &Txn, record: &mut DistributionRecord) -> store::Result<FollowUp> {
    let (id, number) = (record.id, record.next_chunk);
    let chunk = chunks::find(txn, id, number).await?.ok_or_else(|| "a chunk is missing".to_owned());
    let mut rows = match chunk.and_then(|chunk| chunk.decode().map_err(|error| error.to_string())) {
        Ok(rows) => rows,
        Err(reason) => return Ok(record.fail(format!("stored rows cannot be read: {reason}"), store::now())),
    };

    let customers: Vec<&str> = rows.iter().filter(|row| row.reason.is_none()).map(|row| &*row.customer_id).collect();
    let refusals =
        if record.dry_run { predict(txn, record, &customers).await? } else { grant(txn, record, &customers).await? };
    for (row, refusal) in rows.iter_mut().filter(|row| row.reason.is_none()).zip(refusals) {
        row.reason = refusal.map(|refusal| RowReason::from_refusal(refusal).ok_or(refusal)).transpose()?;
    }
    let follow_up = record.count_served(&rows, store::now());

    rows.retain(|row| row.reason.is_some());
    chunks::add_to_report(txn, id, number, &rows).await?;
    if !record.dry_run {
        chunks::delete(txn, id, number).await?;
    }
    Ok(follow_up)
}

async fn grant(txn: &Txn, record: &DistributionRecord, customers: &[&str]) -> store::Result<Vec<Option<Refusal>>> {
    let mut issuer = Issuer::lock(txn, record.template_id).await?;
    let outcomes = issuer.issue(CouponSource::Distribution, Some(record.id.0), customers).await?;
    Ok(outcomes.into_iter().map(Result::err).collect())
}

/// What [`grant`] would answer, had the earlier chunks been granted. A file's customers are distinct, so those chunks
/// only count against the stock.
async fn predict(txn: &Txn, record: &DistributionRecord, customers: &[&str]) -> store::Result<Vec<Option<Refusal>>> {
    let mut template = templates::find(txn, record.template_id).await?.ok_or(Error::NotFound("template"))?;
    template.issued = (template.issued + record.granted).min(template.stock.unwrap_or(i64::MAX));
    // A pause would only delay the real run.
    template.paused = false;
    let mut allotment = issuing::allotment(txn, &template, CouponSource::Distribution, store::now(), customers).await?;
    Ok(customers.iter().map(|customer_id| allotment.take(customer_id).err()).collect())
}
