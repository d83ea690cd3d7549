//! A view of one moment on every node. Citus has none of its own, so commits pause while each node's view is opened.

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbErr};

use super::waiting;
use crate::Database;
use crate::sql::{self, LockSpace};

/// Tables whose shards stay together have the same workers.
const ONE_TABLE_OF_EACH_GROUP: &str = "SELECT DISTINCT ON (colocationid) logicalrelid::text FROM pg_dist_partition";

/// The last thing that a writer does. It keeps the lock until it has told the workers to commit.
pub(crate) async fn enter_commit(txn: &DatabaseTransaction) -> Result<(), DbErr> {
    let share = sql::statement(txn, "SELECT pg_advisory_xact_lock_shared($1)", [LockSpace::Commits.key(&[]).into()]);
    txn.execute_raw(share).await.map(drop)
}

/// `view` is a repeatable read that has yet to read anything. It has one connection to each worker, and so one view there.
pub(crate) async fn open(db: &Database, view: &DatabaseTransaction) -> Result<(), DbErr> {
    // Some checks bring a row for each order or code to the coordinator.
    view.execute_unprepared("SET LOCAL citus.max_intermediate_result_size = -1").await?;
    let pause = db.begin().await?;
    let tables = pause.query_all_raw(sql::statement(db, ONE_TABLE_OF_EACH_GROUP, [])).await?;
    let tables = tables.iter().map(|row| row.try_get_by_index(0)).collect::<Result<Vec<String>, _>>()?;
    sql::lock(&pause, LockSpace::Commits, &[]).await?;
    for txn in [&pause, view] {
        for table in &tables {
            txn.execute_raw(waiting::on_every_shard_of(table)).await?;
        }
    }
    pause.rollback().await
}
