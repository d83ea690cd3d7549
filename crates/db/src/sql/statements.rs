//! Statements that are written by hand, and named locks.

use sea_orm::{ConnectionTrait, DbBackend, DbErr, Statement, TryGetableMany, Value};
use sha2::{Digest, Sha256};

/// SQLite's limit, which is the lower one.
pub(super) const MAX_BOUND_VALUES: usize = 32_766;

pub fn is_postgres(sql: &impl ConnectionTrait) -> bool {
    sql.get_database_backend() == DbBackend::Postgres
}

pub fn statement(sql: &impl ConnectionTrait, text: &str, values: impl IntoIterator<Item = Value>) -> Statement {
    Statement::from_sql_and_values(sql.get_database_backend(), text, values)
}

/// The rows of a query, as tuples.
pub async fn rows<Row: TryGetableMany>(
    sql: &impl ConnectionTrait,
    query: &str,
    values: impl IntoIterator<Item = Value>,
) -> Result<Vec<Row>, DbErr> {
    sql.query_all_raw(statement(sql, query, values)).await?.iter().map(|row| row.try_get_many_by_index()).collect()
}

/// What a named lock guards. The numbers are shared by processes of different versions, and so never change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LockSpace(pub u8);

impl LockSpace {
    pub(crate) const COMMITS: Self = Self(15);

    /// The number of the advisory lock on a name.
    pub fn key(self, name: &[u8]) -> i64 {
        let hash = Sha256::new().chain_update([self.0]).chain_update(name).finalize();
        hash.iter().take(8).fold(0, |key, byte| key << 8 | i64::from(*byte))
    }
}

/// Takes a lock on a name until the transaction ends. On SQLite a writer holds the whole database already.
pub async fn lock(txn: &impl ConnectionTrait, space: LockSpace, name: &[u8]) -> Result<(), DbErr> {
    take_lock(txn, "SELECT pg_advisory_xact_lock($1)", space.key(name)).await
}

/// It keeps out only those who [`lock`] the name.
pub async fn lock_shared(txn: &impl ConnectionTrait, space: LockSpace, name: &[u8]) -> Result<(), DbErr> {
    take_lock(txn, "SELECT pg_advisory_xact_lock_shared($1)", space.key(name)).await
}

async fn take_lock(txn: &impl ConnectionTrait, text: &str, key: i64) -> Result<(), DbErr> {
    if is_postgres(txn) {
        txn.execute_raw(statement(txn, text, [key.into()])).await?;
    }
    Ok(())
}
