//! Write transactions: run, retry a lost race, commit, and only then tell the cache and the relay.

use std::sync::Arc;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use parking_lot::Mutex;
use sea_orm::{
    ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, ExecResult, QueryResult, RuntimeErr, Statement,
    TransactionTrait,
};
use tracing::Instrument;

use crate::cache_marks::Mark;
use crate::shards::{commit, waiting};
use crate::{Database, Error, Result, ShopSlot, Tracer, postgres, sql};

/// The server has shorter limits of its own. This one is for a server that has frozen or been cut off.
pub(crate) const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);

/// How long a report's query waits behind the others.
const REPORT_WAIT: Duration = Duration::from_secs(20);

const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(2)).with_max_times(5).with_jitter();

/// What a read can run on: the [`Database`], or a [`Txn`].
pub trait Reader: ConnectionTrait {
    /// Whether its statements must be in the forms that Citus can send to few shards.
    fn is_sharded(&self) -> bool;
}

impl Reader for Database {
    fn is_sharded(&self) -> bool {
        self.shared.is_sharded
    }
}

impl Reader for Txn {
    fn is_sharded(&self) -> bool {
        self.0.is_sharded
    }
}

/// For a command's snapshot, whose queries may take as long as they need, and read every shard.
impl Reader for DatabaseTransaction {
    fn is_sharded(&self) -> bool {
        false
    }
}

/// An open write transaction. Nothing may call Redis, Kafka or a client while it holds one.
pub struct Txn(Arc<Open>);

struct Open {
    sql: DatabaseTransaction,
    is_sharded: bool,
    tracer: Tracer,
    after_commit: Mutex<AfterCommit>,
}

#[derive(Default)]
pub(crate) struct AfterCommit {
    pub marks: Vec<Mark>,
    pub step_queued: bool,
}

impl Txn {
    pub(crate) fn after_commit(&self, add: impl FnOnce(&mut AfterCommit)) {
        add(&mut self.0.after_commit.lock());
    }

    pub(crate) fn trace_parent(&self) -> Option<String> {
        (self.0.tracer.current_parent)()
    }

    pub(crate) fn share(&self) -> Self {
        Self(self.0.clone())
    }
}

impl Database {
    /// Runs `work` in a transaction, which commits if it succeeds. `work` may run more than once.
    pub async fn write<T, Work>(&self, work: impl Fn(Txn) -> Work) -> Result<T>
    where
        Work: Future<Output = Result<T>>,
    {
        let attempt = || async {
            let open = self.open(bounded(self.begin()).await?);
            let value = work(Txn(open.clone())).await?;
            let open = Arc::into_inner(open).ok_or(DbErr::Custom("a transaction outlived its work".to_owned()))?;
            if open.is_sharded {
                bounded(commit::prepare(&open.sql)).await?;
            }
            bounded(open.sql.commit()).instrument((open.tracer.child_span)("commit")).await?;
            Ok((value, open.after_commit.into_inner()))
        };
        let outcome = Box::pin(attempt.retry(RETRIES).when(Error::lost_a_race)).await;
        if let Err(Error::Database(failure)) = &outcome {
            self.note_failure(failure);
        }
        let (value, after_commit) = outcome?;
        if after_commit.step_queued {
            self.shared.step_queued.notify_waiters();
        }
        if let Some(listener) = self.shared.mark_listener.get() {
            for mark in &after_commit.marks {
                listener.committed(mark).await;
            }
        }
        Ok(value)
    }

    /// For reads that must agree with each other. It takes one of a report's slots, and no lock.
    pub(crate) async fn at_one_moment<T>(&self, read: impl AsyncFnOnce(&Txn) -> Result<T>) -> Result<T> {
        let (_slot, pools) = (self.report_slot().await?, self.pools());
        let sql = bounded(pools.readers.begin()).await.inspect_err(|failure| self.note_failure(failure))?;
        let txn = Txn(self.open(sql));
        if sql::is_postgres(self) {
            txn.execute_unprepared("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY").await?;
        }
        if pools.is_behind_pooler {
            bounded(postgres::apply_settings(&txn.0.sql)).await?;
        }
        read(&txn).await
    }

    fn open(&self, sql: DatabaseTransaction) -> Arc<Open> {
        Arc::new(Open {
            sql,
            is_sharded: self.is_sharded(),
            tracer: self.shared.tracer,
            after_commit: Mutex::default(),
        })
    }

    async fn report_slot(&self) -> Result<Option<ShopSlot>, DbErr> {
        let Some(share) = &self.report_share else { return Ok(None) };
        let crowded = || DbErr::Conn(RuntimeErr::Internal("too many reports are waiting".to_owned()));
        share.take(REPORT_WAIT).await.ok_or_else(crowded).map(Some)
    }
}

pub(crate) async fn bounded<T>(call: impl Future<Output = Result<T, DbErr>>) -> Result<T, DbErr> {
    let silent = || DbErr::Conn(RuntimeErr::Internal(format!("no answer in {ANSWER_TIMEOUT:?}")));
    tokio::time::timeout(ANSWER_TIMEOUT, call).await.unwrap_or_else(|_| Err(silent()))
}

async fn prepare_shards_for(sql: &impl Reader, statement: &Statement) -> Result<(), DbErr> {
    if sql.is_sharded() {
        for first in [waiting::before(statement), commit::before(statement)].concat() {
            sql.execute_raw(first).await?;
        }
    }
    Ok(())
}

/// Lets sea-orm's queries run on a type. `run` is a macro, which is given the value and the call to make.
macro_rules! runs_queries_on {
    ($type:ty, $run:ident, $backend:expr) => {
        #[async_trait::async_trait]
        impl ConnectionTrait for $type {
            fn get_database_backend(&self) -> DbBackend {
                let backend: fn(&Self) -> DbBackend = $backend;
                backend(self)
            }

            async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
                prepare_shards_for(self, &statement).await?;
                $run!(self, execute_raw(statement))
            }

            async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
                $run!(self, execute_unprepared(sql))
            }

            async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
                prepare_shards_for(self, &statement).await?;
                $run!(self, query_one_raw(statement))
            }

            async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
                prepare_shards_for(self, &statement).await?;
                $run!(self, query_all_raw(statement))
            }
        }
    };
}

macro_rules! in_transaction {
    ($txn:ident, $method:ident($query:ident)) => {
        bounded($txn.0.sql.$method($query)).await
    };
}

macro_rules! on_its_own {
    ($db:ident, $method:ident($query:ident)) => {{
        let _slot = $db.report_slot().await?;
        let read = async {
            let pools = $db.pools();
            if !pools.is_behind_pooler {
                return pools.readers.$method($query).await;
            }
            // Nothing but a transaction can carry the timeouts.
            let txn = $db.begin().await?;
            let found = txn.$method($query).await?;
            txn.commit().await.map(|()| found)
        };
        bounded(read).await.inspect_err(|failure| $db.note_failure(failure))
    }};
}

runs_queries_on!(Txn, in_transaction, |txn| txn.0.sql.get_database_backend());
runs_queries_on!(Database, on_its_own, |db| db.shared.backend);
