//! Lets a large campaign's unused coupons follow its end, a short transaction at a time.

use service_kit::host::Backlog;
use store::coupons::extensions;
use store::{Database, Txn};

use crate::backlog::{Step, work_through};

pub async fn extend_coupons(db: Database) -> anyhow::Result<Backlog> {
    let db = &db;
    let next = |skipped: Vec<_>| async move { extensions::next_templates(db, &skipped).await };
    let extend_some = |txn: Txn, id| async move { extensions::advance(&txn, id).await.map(Step::taken_if) };
    work_through(next, |id| db.write(move |txn| extend_some(txn, id))).await
}
