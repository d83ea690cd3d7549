//! Generates and imports codes, and revokes a leaked code's coupons. Each goes a short transaction at a time, so that a
//! crash only repeats the last one.

use domain::id::CodeBatchId;
use domain::template::TemplateStatus;
use service_kit::host::Backlog;
use store::codes::generate::{add_codes, cancel, next_batches, try_lock};
use store::codes::{imports, revocations};
use store::{Database, Txn, templates};

use crate::backlog::{Step, work_through};

const CODES_PER_TRANSACTION: i64 = 5000;

pub async fn generate(db: Database) -> anyhow::Result<Backlog> {
    let db = &db;
    let next = |skipped: Vec<_>| async move { next_batches(db, &skipped).await };
    work_through(next, |id| db.write(move |txn| generate_some(txn, id))).await
}

async fn generate_some(txn: Txn, id: CodeBatchId) -> store::Result<Step> {
    let Some(batch) = try_lock(&txn, id).await? else { return Ok(Step::Skipped) };
    let template = templates::find(&txn, batch.template_id).await?;
    if template.is_none_or(|template| template.status_at(txn.now()) == TemplateStatus::Ended) {
        return cancel(&txn, id).await.map(Step::taken_if);
    }
    let count = CODES_PER_TRANSACTION.min(batch.codes_missing());
    // This is a cryptographic generator, seeded by the operating system.
    let codes = (0..count).map(|_| batch.pattern.generate(|end| rand::random_range(..end))).collect();
    add_codes(&txn, batch, codes).await?;
    Ok(Step::Taken)
}

pub async fn revoke_coupons(db: Database) -> anyhow::Result<Backlog> {
    let db = &db;
    let next = |skipped: Vec<_>| async move { revocations::next_unfinished(db, &skipped).await };
    let revoke_some = |txn: Txn, id| async move { revocations::advance(&txn, id).await.map(Step::taken_if) };
    work_through(next, |id| db.write(move |txn| revoke_some(txn, id))).await
}

pub async fn import(db: Database) -> anyhow::Result<Backlog> {
    let db = &db;
    let next = |skipped: Vec<_>| async move { imports::due_ids(db, &skipped).await };
    let import_some = |txn: Txn, id| async move { imports::advance(&txn, id).await.map(Step::taken_if) };
    work_through(next, |id| db.write(move |txn| import_some(txn, id))).await
}
