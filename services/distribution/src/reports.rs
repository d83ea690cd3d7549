//! Adds the ledger up into results, and runs forecasts.

use service_kit::host::Backlog;
use store::Database;
use store::forecasts::run;
use store::results::roll_up;

pub async fn add_up_results(db: Database) -> store::Result<Backlog> {
    roll_up::add_batch(&db).await.map(Backlog::remains_if)
}

pub async fn run_forecasts(db: Database) -> store::Result<Backlog> {
    run::run_next(&db).await.map(Backlog::remains_if)
}

pub async fn clear_old_forecasts(db: Database) -> store::Result<Backlog> {
    run::clear_old(&db).await.map(|()| Backlog::Cleared)
}
