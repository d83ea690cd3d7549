//! Does what is left to do, in one transaction. Any number of processes can ask together, and any of them can die.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, SqliteTransactionMode,
    TransactionOptions, TransactionTrait,
};

use crate::{Error, Progress, Step, progress};

/// A session of PostgreSQL must set this to the number of steps that its version knows.
pub const SCHEMA_SETTING: &str = "couponry.schema";

/// What is read after the wait for another migrator must include its work.
const WHILE_AWAITING_TURN: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = 0; \
                                   SET LOCAL statement_timeout = 0; SET LOCAL enable_seqscan = on; \
                                   SET LOCAL idle_in_transaction_session_timeout = '5s'";
/// Other clients queue behind a statement that waits for a table, so it gives way, and tries again.
const WHILE_MIGRATING: &str = "SET LOCAL lock_timeout = '2s'";

/// About four minutes in all, which is within the five that the Kubernetes files allow for a start.
const RETRIES: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::from_secs(1)).with_max_times(80);

#[derive(Clone, Copy)]
pub struct Migrator<'m> {
    /// The pool that writes.
    pub db: &'m DatabaseConnection,
    pub steps: &'m [Step],
    /// The number of the advisory lock that every version takes in order to migrate.
    pub lock_key: i64,
    /// Those in which PostgreSQL is to refuse an earlier version's writes. One that does not exist is passed over.
    pub guarded_tables: &'m [&'m str],
    pub unix_seconds: i64,
}

impl Migrator<'_> {
    /// Gives the names of the steps that this call has applied.
    pub async fn migrate(self) -> Result<Vec<&'static str>, Error> {
        if Progress::read(self.db, self.steps).await?.left.is_empty() {
            return Ok(Vec::new());
        }
        let attempts = (|| self.apply_what_is_left()).retry(RETRIES).when(|error| matches!(error, Error::Locked));
        attempts.notify(|error, _| tracing::warn!(%error, "the migration will be tried again")).await
    }

    async fn apply_what_is_left(self) -> Result<Vec<&'static str>, Error> {
        let txn = self.begin_turn().await?;
        progress::prepare_table(&txn).await?;
        let Progress { left, .. } = Progress::read(&txn, self.steps).await?;
        let needs_guard = !left.is_empty() && txn.get_database_backend() == DbBackend::Postgres;
        if needs_guard {
            txn.execute_unprepared(include_str!("refusal.sql")).await?;
        }
        for step in &left {
            step.run(&txn).await?;
            progress::record(&txn, *step, self.unix_seconds).await?;
        }
        if needs_guard {
            let guard = include_str!("refuse_earlier_versions.sql")
                .replace("{setting}", SCHEMA_SETTING)
                .replace("{steps}", &self.steps.len().to_string())
                .replace("{tables}", &format!("{{{}}}", self.guarded_tables.join(",")));
            txn.execute_unprepared(&guard).await?;
        }
        txn.commit().await?;
        Ok(left.iter().map(|step| step.name).collect())
    }

    async fn begin_turn(self) -> Result<DatabaseTransaction, DbErr> {
        let sqlite_transaction_mode = Some(SqliteTransactionMode::Immediate);
        let txn =
            self.db.begin_with_options(TransactionOptions { sqlite_transaction_mode, ..Default::default() }).await?;
        if txn.get_database_backend() == DbBackend::Postgres {
            let await_turn = format!("SELECT pg_advisory_xact_lock({})", self.lock_key);
            txn.execute_unprepared(&format!("{WHILE_AWAITING_TURN}; {await_turn}; {WHILE_MIGRATING}")).await?;
        }
        Ok(txn)
    }
}
