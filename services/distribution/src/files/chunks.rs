//! Serves a distribution's rows, a chunk at a time and in the file's order.

use std::collections::HashSet;

use domain::Refusal;
use domain::files::distribution::{DistributionRecord, FollowUp, Row, RowReason};
use domain::offers::coupon::CouponSource;
use domain::offers::limits::Claimant;
use domain::offers::particulars::Particulars;
use store::files::distributions::{chunks, held, overlap};
use store::identity::former_ids::Accounts;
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

    serve(txn, record, &mut rows).await?;
    let follow_up = record.count_served(&rows, txn.now());
    rows.retain(|row| row.reason.is_some());
    chunks::add_to_report(txn, id, number, &rows).await?;
    if !record.dry_run {
        chunks::delete(txn, id, number).await?;
    }
    Ok(follow_up)
}

/// Tries the unserved rows of the report's next part again.
pub async fn serve_again(txn: &Txn, record: &mut DistributionRecord, from: i32) -> store::Result<FollowUp> {
    let Some((number, reported)) = chunks::next_reported(txn, record.id, from).await? else {
        return Ok(record.count_served_again(None, txn.now()));
    };
    let (mut unserved, mut reported): (Vec<Row>, Vec<Row>) =
        reported.into_iter().partition(|row| row.reason.is_some_and(RowReason::is_unserved));
    unserved.iter_mut().for_each(|row| row.reason = None);
    serve(txn, record, &mut unserved).await?;
    let follow_up = record.count_served_again(Some((number, &unserved)), txn.now());
    reported.extend(unserved.into_iter().filter(|row| row.reason.is_some()));
    reported.sort_by_key(|row| row.number);
    chunks::replace_in_report(txn, record.id, number, &reported).await?;
    Ok(follow_up)
}

/// Grants to each row that has no reason, or else gives it one.
async fn serve(txn: &Txn, record: &mut DistributionRecord, rows: &mut [Row]) -> store::Result<()> {
    // The lock comes first, so that no revocation takes a coupon between the look at it and the skipping of its row.
    let mut issuer = if record.dry_run { None } else { Some(Issuer::lock(txn, record.template_id).await?) };
    let accounts = Accounts::read_both_ways(txn, &customers_in(rows, &Accounts::default())).await?;
    skip_those_served(txn, record, rows, &accounts).await?;
    let customers = customers_in(rows, &accounts);
    let refusals = match &mut issuer {
        Some(issuer) => grant(txn, issuer, record, &customers).await?,
        None => predict(txn, record, &customers).await?,
    };
    for (row, refusal) in rows.iter_mut().filter(|row| row.reason.is_none()).zip(refusals) {
        row.reason = refusal.map(|refusal| RowReason::from_refusal(refusal).ok_or(refusal)).transpose()?;
    }
    if record.dry_run { Ok(()) } else { keep_from_revocations(txn, record, rows, &accounts).await }
}

/// A customer who has been merged may be in the file under more than one id.
async fn skip_those_served(
    txn: &Txn,
    record: &DistributionRecord,
    rows: &mut [Row],
    accounts: &Accounts,
) -> store::Result<()> {
    let (template_id, merged) = (record.template_id, HashSet::<&str>::from_iter(accounts.iter()));
    let mut served =
        overlap::served_by(txn, template_id, &record.details.continues, &customers_in(rows, accounts)).await?;
    served.extend(overlap::served_by(txn, template_id, &[record.id], &Vec::from_iter(merged.iter().copied())).await?);
    for row in rows.iter_mut().filter(|row| row.reason.is_none()) {
        let account = accounts.resolve(&row.customer_id);
        if served.contains(account) {
            row.reason = Some(RowReason::AlreadyGranted);
        } else if merged.contains(account) {
            served.insert(account.to_owned());
        }
    }
    Ok(())
}

/// Those whose rows have nothing against them so far.
fn customers_in<'a>(rows: &'a [Row], accounts: &'a Accounts) -> Vec<&'a str> {
    rows.iter().filter(|row| row.reason.is_none()).map(|row| accounts.resolve(&row.customer_id)).collect()
}

/// A revocation that is under way may have been through the reports already, and would not see these rows. One that is over
/// may have left coupons to go when their holds end.
async fn keep_from_revocations(
    txn: &Txn,
    record: &mut DistributionRecord,
    rows: &[Row],
    accounts: &Accounts,
) -> store::Result<()> {
    let passed_over = rows.iter().filter(|row| row.reason.is_some_and(RowReason::keeps_other_coupon));
    let passed_over = Vec::from_iter(passed_over.map(|row| accounts.resolve(&row.customer_id)));
    if passed_over.is_empty() {
        return Ok(());
    }
    record.details.highest_coupon_met = overlap::highest_coupon(txn, record.template_id).await?;
    held::keep(txn, record.template_id, record.id.0, &passed_over).await?;
    match &overlap::being_revoked(txn, record.template_id).await?[..] {
        [] => Ok(()),
        revoked => overlap::keep_coupons(txn, record, rows, revoked).await,
    }
}

async fn grant(
    txn: &Txn,
    issuer: &mut Issuer<'_>,
    record: &DistributionRecord,
    customers: &[&str],
) -> store::Result<Vec<Option<Refusal>>> {
    issuer.particulars = Particulars::with_code(record.details.with_code);
    let customers = Vec::from_iter(customers.iter().map(|id| Claimant::from(*id)));
    let outcomes = issuer.plan(CouponSource::Distribution, Some(record.id.0), &customers).await?.write(txn).await?;
    Ok(outcomes.into_iter().map(Result::err).collect())
}

/// What [`grant`] would answer, had the earlier chunks been granted. A file's customers are distinct, so those chunks
/// only count against the stock.
async fn predict(txn: &Txn, record: &DistributionRecord, customers: &[&str]) -> store::Result<Vec<Option<Refusal>>> {
    let mut template = templates::find(txn, record.template_id).await?.ok_or(Error::NotFound("template"))?;
    template.issued = (template.issued + record.granted).min(template.stock.unwrap_or(i64::MAX));
    // A pause would only delay the real run.
    template.paused = false;
    issuing::predict(txn, &template, CouponSource::Distribution, customers).await
}
