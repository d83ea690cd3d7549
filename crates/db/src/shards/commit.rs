//! Makes a transaction commit on all of its servers, or on none.

use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, Statement};

use super::placement::Sharding;
use super::waiting;
use crate::reader::Reader;
use crate::sql::statements::LockSpace;

/// The last thing that a writer does. It shares the lock of commits until it has told the workers, for [`super::snapshot`].
pub(crate) async fn prepare(txn: &DatabaseTransaction, Sharding { before_commit, .. }: &Sharding) -> Result<(), DbErr> {
    let commits = LockSpace::COMMITS.key(&[]);
    txn.execute_unprepared(&format!("{before_commit}; SELECT pg_advisory_xact_lock_shared({commits})")).await.map(drop)
}

pub(crate) async fn prepare_shards_for(sql: &impl Reader, statement: &Statement) -> Result<(), DbErr> {
    if let Some(sharding) = sql.sharding() {
        for first in [waiting::before(sharding, statement), before(sharding, statement)].concat() {
            sql.execute_raw(first).await?;
        }
    }
    Ok(())
}

/// What to run before a statement, so that the workers which it changes take part in both phases.
///
/// Citus sends `INSERT … SELECT` as a `COPY`, and if the transaction has read from that worker, it goes on taking the worker for
/// a reader. It would commit there last and in one phase, so a crash would lose the rows. A deletion of no row marks every
/// worker as a writer. `INSERT … VALUES` needs none, and is the form for a busy path.
fn before(sharding: &Sharding, statement: &Statement) -> Vec<Statement> {
    let insert = statement.sql.split_once("INSERT INTO").map(|(_, rest)| rest).filter(|rest| rest.contains("SELECT"));
    let target = insert.and_then(|rest| sharding.of(rest.split_whitespace().next()?.trim_matches('"')));
    let deletion = target.map(|placed| format!("DELETE FROM {} WHERE ctid = '(0,0)'", placed.table));
    Vec::from_iter(deletion.map(|text| waiting::without_wait(Statement::from_string(DbBackend::Postgres, text))))
}
