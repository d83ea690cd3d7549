//! A view of one moment on every node. Citus has none of its own, so commits pause while each node's view is opened.

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbErr};

use super::waiting;
use crate::sql::statements::{LockSpace, lock, rows};

/// Tables whose shards stay together have the same workers.
const ONE_TABLE_OF_EACH_GROUP: &str = "SELECT DISTINCT ON (colocationid) logicalrelid::text FROM pg_dist_partition";

/// `view` is a repeatable read that has yet to read anything. It has one connection to each worker, and so one view there.
/// `pause` is a new transaction, which keeps the commits waiting.
pub(crate) async fn open(pause: DatabaseTransaction, view: &DatabaseTransaction) -> Result<(), DbErr> {
    // Some checks bring a row for each order or code to the coordinator.
    view.execute_unprepared("SET LOCAL citus.max_intermediate_result_size = -1").await?;
    let tables: Vec<String> = rows(&pause, ONE_TABLE_OF_EACH_GROUP, []).await?;
    let reach_every_worker = async |txn: &DatabaseTransaction| {
        for table in &tables {
            txn.execute_raw(waiting::on_every_shard_of(table)).await?;
        }
        Ok::<_, DbErr>(())
    };
    // First without the lock, so that a silent worker holds up no commit.
    reach_every_worker(&pause).await?;
    lock(&pause, LockSpace::COMMITS, &[]).await?;
    reach_every_worker(&pause).await?;
    reach_every_worker(view).await?;
    pause.rollback().await
}
