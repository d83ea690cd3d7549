//! Makes a transaction commit on all of its servers, or on none.

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, Statement};

use super::{placement, waiting};
use crate::sql::LockSpace;

/// Citus does not count the coordinator's own tables among a transaction's servers. If one worker has changed, it commits there
/// first and in one phase, and a failure then would keep half. An insert from a query always gets two phases, even with no rows.
const IN_TWO_PHASES: &str = "INSERT INTO current_redemptions SELECT '', NULL WHERE false";

/// The last thing that a writer does. It shares the lock of commits until it has told the workers, for [`super::snapshot`].
pub(crate) async fn prepare(txn: &DatabaseTransaction) -> Result<(), DbErr> {
    let commits = LockSpace::Commits.key(&[]);
    txn.execute_unprepared(&format!("{IN_TWO_PHASES}; SELECT pg_advisory_xact_lock_shared({commits})")).await.map(drop)
}

/// What to run before a statement, so that the workers which it changes take part in both phases.
///
/// Citus sends `INSERT … SELECT` as a `COPY`, and if the transaction has read from that worker, it goes on taking the worker for
/// a reader. It would commit there last and in one phase, so a crash would lose the rows. A deletion of no row marks every
/// worker as a writer. `INSERT … VALUES` needs none, and is the form for a busy path.
pub(crate) fn before(statement: &Statement) -> Vec<Statement> {
    let insert = statement.sql.split_once("INSERT INTO").map(|(_, rest)| rest).filter(|rest| rest.contains("SELECT"));
    let target = insert.and_then(|rest| placement::of(rest.split_whitespace().next()?.trim_matches('"')));
    let deletion = target.map(|placed| format!("DELETE FROM {} WHERE ctid = '(0,0)'", placed.table));
    Vec::from_iter(deletion.map(|text| waiting::without_wait(Statement::from_string(DbBackend::Postgres, text))))
}
