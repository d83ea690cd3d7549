//! Makes a transaction commit on all of its servers, or on none.

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbErr};

use crate::sql::LockSpace;

/// Citus does not count the coordinator's own tables among a transaction's servers. If one worker has changed, it commits there
/// first and in one phase, and a failure then would keep half. An insert from a query always gets two phases, even with no rows.
const IN_TWO_PHASES: &str = "INSERT INTO current_redemptions SELECT '', NULL WHERE false";

/// The last thing that a writer does. It shares the lock of commits until it has told the workers, for [`super::snapshot`].
pub(crate) async fn prepare(txn: &DatabaseTransaction) -> Result<(), DbErr> {
    let commits = LockSpace::Commits.key(&[]);
    txn.execute_unprepared(&format!("{IN_TWO_PHASES}; SELECT pg_advisory_xact_lock_shared({commits})")).await.map(drop)
}
