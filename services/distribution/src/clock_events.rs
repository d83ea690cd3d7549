//! The events that the passing of time causes, and the ageing of the log.

use chrono::TimeDelta;
use service_kit::host::Backlog;
use store::templates::alarms;
use store::{Database, Txn, coupons, event_log};

use crate::backlog::{Step, work_through};

pub async fn announce_starts_and_ends(db: Database) -> anyhow::Result<Backlog> {
    let db = &db;
    let next = |skipped: Vec<_>| async move { alarms::due_templates(db, &skipped).await };
    let announce = |txn: Txn, id| async move { alarms::announce_due(&txn, id).await.map(Step::taken_if) };
    work_through(next, |id| db.write(move |txn| announce(txn, id))).await
}

pub async fn announce_expiring_coupons(db: Database) -> store::Result<Backlog> {
    coupons::reminders::announce_due(&db).await.map(Backlog::remains_if)
}

pub async fn clear_old_events((db, retention): (Database, TimeDelta)) -> store::Result<Backlog> {
    event_log::clear_before(&db, db.now() - retention).await.map(Backlog::remains_if)
}
