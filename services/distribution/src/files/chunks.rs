//! Serves a distribution's rows, a chunk at a time and in the file's order.

use domain::Refusal;
use domain::files::distribution::{DistributionRecord, FollowUp, Row, RowReason};
use domain::offers::coupon::CouponSource;
use store::files::distributions::{chunks, overlap};
use store::offers::issuing::Issuer;
use store::offers::{issuing, templates};
use store::{Error, Txn};

/// Replaces the next chunk with its part of the report; a dry run keeps the chunk too. A chunk that cannot be read
/// fails the distribution.
pub async fn serve_next(txn: &Txn, record: &mut DistributionRecord) -> store::Result<FollowUp> {
    let (id, number) = (record.id, record.next_chunk);
    let chunk = chunks::find(txn, id, number).await?.ok_or_else(|| "a chunk is missing".to_owned());
    let mut rows = match chunk.and_then(|chunk| chunk.decode().map_err(|error| error.to_string())) {
        Ok(rows) => rows,
        Err(reason) => {
            let duplicates_left = chunks::duplicates_left(txn, record).await?;
            return Ok(record.fail(format!("stored rows cannot be read: {reason}"), duplicates_left, txn.now()));
        }
    };

    // The lock comes first, so that no revocation takes a coupon between the look at it and the skipping of its row.
    let mut issuer = if record.dry_run { None } else { Some(Issuer::lock(txn, record.template_id).await?) };
    let served_before = overlap::served_before(txn, record, &customers_in(&rows)).await?;
    for row in rows.iter_mut().filter(|row| row.reason.is_none() && served_before.contains(&row.customer_id)) {
        row.reason = Some(RowReason::AlreadyGranted);
    }
    let customers = customers_in(&rows);
    let refusals = match &mut issuer {
        Some(issuer) => grant(issuer, record, &customers).await?,
        None => predict(txn, record, &customers).await?,
    };
    for (row, refusal) in rows.iter_mut().filter(|row| row.reason.is_none()).zip(refusals) {
        row.reason = refusal.map(|refusal| RowReason::from_refusal(refusal).ok_or(refusal)).transpose()?;
    }
    let follow_up = record.count_served(&rows, txn.now());

    rows.retain(|row| row.reason.is_some());
    chunks::add_to_report(txn, id, number, &rows).await?;
    if !record.dry_run {
        chunks::delete(txn, id, number).await?;
        keep_from_revocations(txn, record, &rows).await?;
    }
    Ok(follow_up)
}

/// Those whose rows have nothing against them so far.
fn customers_in(rows: &[Row]) -> Vec<&str> {
    rows.iter().filter(|row| row.reason.is_none()).map(|row| &*row.customer_id).collect()
}

/// A revocation that is under way may have been through the reports already, and would not see these rows.
async fn keep_from_revocations(txn: &Txn, record: &DistributionRecord, reported: &[Row]) -> store::Result<()> {
    if !reported.iter().any(|row| row.reason.is_some_and(RowReason::keeps_other_coupon)) {
        return Ok(());
    }
    match &overlap::being_revoked(txn, record.template_id).await?[..] {
        [] => Ok(()),
        revoked => overlap::keep_coupons(txn, record, reported, revoked).await,
    }
}

async fn grant(
    issuer: &mut Issuer<'_>,
    record: &DistributionRecord,
    customers: &[&str],
) -> store::Result<Vec<Option<Refusal>>> {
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
    let mut allotment = issuing::allotment(txn, &template, CouponSource::Distribution, txn.now(), customers).await?;
    Ok(customers.iter().map(|customer_id| allotment.take(customer_id).err()).collect())
}
