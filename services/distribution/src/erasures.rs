//! Erases the customers who have asked for it.

use service_kit::host::Backlog;
use store::Database;
use store::customers::erasure;

use crate::backlog::{Step, work_through};

pub async fn erase(db: Database) -> anyhow::Result<Backlog> {
    let db = &db;
    let next = |skipped: Vec<_>| async move { erasure::due_ids(db, &skipped).await };
    work_through(next, |id| async move { erasure::carry_out(db, id).await.map(Step::taken_if) }).await
}
