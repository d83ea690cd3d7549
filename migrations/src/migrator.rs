//! Does what is left to do.
//!
//! On a PostgreSQL that is in use, each turn is one short transaction: it takes the lock that all migrators share,
//! reads the progress, does one step or one batch, and records it. So any number of processes can migrate together, and
//! any of them can die. A new database has no traffic and SQLite no earlier process, so they do everything in one turn.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use sea_orm::prelude::Uuid;
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, SqliteTransactionMode, TransactionOptions,
    TransactionTrait,
};

use crate::progress::{self, Task, Work, statement};
use crate::{Error, Kind, Progress, Schema, Step, index};

/// Nothing but other migrators queues behind this wait. What is read after it must include the last one's work.
const AWAIT_TURN: &str = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '10min'; \
                          SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = '5s'";

/// Traffic queues behind a statement that waits for a table, so it gives way soon, and tries again.
const GIVE_WAY_TO_TRAFFIC: &str = "SET LOCAL lock_timeout = '250ms'";

/// About four minutes in all, which is within the five that the Kubernetes files allow for a start.
const RETRIES: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::from_secs(1)).with_max_times(190);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// All that this version needs, and nothing that would disturb the one before.
    Add,
    /// Everything. Unless it is forced, this is refused while an earlier version seems to be connected.
    Finish { force: bool },
}

#[derive(Clone, Copy)]
pub struct Migrator<'m> {
    /// The pool that writes.
    pub db: &'m DatabaseConnection,
    /// Nothing that outlasts a transaction may then be set or locked.
    pub is_behind_pooler: bool,
    pub schema: Schema<'m>,
    /// The number of the advisory lock that every version takes in order to migrate.
    pub lock_key: i64,
}

impl Migrator<'_> {
    /// Gives the names of what this call has completed, and where the database then stands.
    pub async fn migrate(self, goal: Goal) -> Result<(Vec<String>, Progress), Error> {
        let mut applied = Vec::new();
        loop {
            // Without the lock, so that a process can start while a finishing step takes its time.
            let progress = Progress::read(self.db, self.schema).await?;
            if self.next_task(&progress, goal)?.is_none() {
                return Ok((applied, progress));
            }
            let mut has_warned = false;
            let turn = (|| self.take_turn(goal)).retry(RETRIES).when(|error| matches!(error, Error::Locked(_)));
            let turn = turn.notify(|error, _| {
                if let (Error::Locked(step), false) = (error, std::mem::replace(&mut has_warned, true)) {
                    tracing::warn!(step, "the migration waits for another transaction, and will keep trying");
                }
            });
            applied.extend(turn.await?);
        }
    }

    fn is_in_use(self, progress: &Progress) -> bool {
        self.db.get_database_backend() == DbBackend::Postgres && !progress.is_empty()
    }

    fn next_task(self, progress: &Progress, goal: Goal) -> Result<Option<Task>, Error> {
        let next = progress.left.first();
        match next.and_then(Task::finishes).filter(|_| goal == Goal::Add && self.is_in_use(progress)) {
            None => Ok(next.cloned()),
            Some(_) if progress.is_usable() => Ok(None),
            Some(version) => Err(Error::EarlierUpgradeUnfinished(version)),
        }
    }

    async fn take_turn(self, goal: Goal) -> Result<Vec<String>, Error> {
        let txn = self.begin_turn().await?;
        let progress = Progress::read(&txn, self.schema).await?;
        let Some(task) = self.next_task(&progress, goal)? else { return Ok(Vec::new()) };
        progress::create_tables(&txn).await?;
        if self.is_in_use(&progress) {
            let is_done = self.advance(txn, &task, goal).await.map_err(|error| error.in_task(&task.name))?;
            return Ok(Vec::from_iter(is_done.then_some(task.name)));
        }
        for task in &progress.left {
            if let Work::First(step) | Work::Add(step) | Work::Finish(_, step) = task.work {
                let mut resume_after = Some(task.resume_after);
                while let Some(after) = resume_after {
                    resume_after = run(&txn, step, after).await?;
                }
            }
            progress::record(&txn, task, None).await?;
        }
        txn.commit().await?;
        Ok(progress.left().map(String::from).collect())
    }

    async fn begin_turn(self) -> Result<DatabaseTransaction, Error> {
        let sqlite_transaction_mode = Some(SqliteTransactionMode::Immediate);
        let txn =
            self.db.begin_with_options(TransactionOptions { sqlite_transaction_mode, ..Default::default() }).await?;
        if txn.get_database_backend() == DbBackend::Postgres {
            txn.execute_unprepared(AWAIT_TURN).await?;
            txn.execute_raw(statement(&txn, "SELECT pg_advisory_xact_lock($1)", [self.lock_key.into()])).await?;
        }
        Ok(txn)
    }

    /// Does a task, or one batch of it, on a PostgreSQL that is in use. Says whether the task is done.
    async fn advance(self, mut txn: DatabaseTransaction, task: &Task, goal: Goal) -> Result<bool, Error> {
        txn.execute_unprepared(GIVE_WAY_TO_TRAFFIC).await?;
        let mut resume_after = None;
        match task.work {
            Work::ShutOutBefore(_) if goal == (Goal::Finish { force: true }) => {}
            // An earlier version that connects after this check waits for the lock, and then finds itself shut out.
            Work::ShutOutBefore(version) => self.refuse_earlier_connections(&txn, version).await?,
            Work::First(step) | Work::Add(step) | Work::Finish(_, step) => {
                match (step.kind, step.sql(DbBackend::Postgres)) {
                    (Kind::Index(name), Some(sql)) => {
                        txn.commit().await?;
                        index::build(self.db, self.is_behind_pooler, name, &sql).await?;
                        txn = self.begin_turn().await?;
                    }
                    _ => resume_after = run(&txn, step, task.resume_after).await?,
                }
            }
        }
        progress::record(&txn, task, resume_after).await?;
        txn.commit().await?;
        Ok(resume_after.is_none())
    }

    async fn refuse_earlier_connections(self, txn: &DatabaseTransaction, version: &'static str) -> Result<(), Error> {
        let names = self.schema.connection_names_before(version);
        let row = txn.query_one_raw(statement(txn, include_str!("earlier_connections.sql"), [names.into()])).await?;
        match row.map(|row| row.try_get_by_index(0)).transpose()? {
            Some(connections @ 1..) => Err(Error::EarlierVersionRuns { version, connections }),
            _ => Ok(()),
        }
    }
}

/// Runs a step, or its next batch, inside the transaction. Gives the id to go on from, unless the step is done.
async fn run(txn: &DatabaseTransaction, step: Step, after: Uuid) -> Result<Option<Uuid>, Error> {
    let Some(sql) = step.sql(txn.get_database_backend()) else { return Ok(None) };
    match step.kind {
        Kind::Statements | Kind::Index(_) => {
            txn.execute_unprepared(&sql.replace("{concurrently}", "")).await?;
            Ok(None)
        }
        Kind::Batches => {
            let last = txn.query_one_raw(statement(txn, &sql, [after.into()])).await?;
            Ok(last.map(|row| row.try_get_by_index(0)).transpose()?)
        }
    }
}
