//! An open transaction, and what is to happen once it has committed.

use std::any::Any;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use sea_orm::{DatabaseTransaction, DbErr};
use tracing::Instrument;
use uuid::Uuid;

use crate::clock::Clock;
use crate::config::Tracer;
use crate::reader::Reader;
use crate::runs_queries_on;
use crate::shards::commit;
use crate::shards::placement::Sharding;
use crate::timeouts::bounded;
use crate::wakeups::Topic;

/// Something that a transaction leaves for the database's commit listener.
pub type Note = Box<dyn Any + Send + Sync>;

/// An open write transaction. Nothing may call Redis, Kafka or a client while it holds one.
pub struct Txn(Arc<Open>);

struct Open {
    sql: DatabaseTransaction,
    sharding: Option<&'static Sharding>,
    tracer: Tracer,
    clock: Clock,
    after_commit: Mutex<AfterCommit>,
}

#[derive(Default)]
pub(crate) struct AfterCommit {
    pub notes: Vec<Note>,
    pub topics: Vec<Topic>,
}

impl Txn {
    pub(crate) fn new(sql: DatabaseTransaction, db: &impl Reader, tracer: Tracer) -> Self {
        let (sharding, clock) = (db.sharding(), db.clock().clone());
        Self(Arc::new(Open { sql, sharding, tracer, clock, after_commit: Mutex::default() }))
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.0.clock.now()
    }

    pub fn new_id(&self) -> Uuid {
        self.0.clock.new_id()
    }

    /// The commit listener is given the note after the commit, and before the writer goes on.
    pub fn leave_note(&self, note: impl Any + Send + Sync) {
        self.0.after_commit.lock().notes.push(Box::new(note));
    }

    /// Wakes those who listen to the topic, in every process, once this has committed.
    pub fn wake(&self, topic: Topic) {
        let topics = &mut self.0.after_commit.lock().topics;
        if !topics.contains(&topic) {
            topics.push(topic);
        }
    }

    pub fn trace_parent(&self) -> Option<String> {
        (self.0.tracer.current_parent)()
    }

    /// Another handle, which must be dropped before the transaction can commit.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }

    pub(crate) async fn commit(self) -> Result<AfterCommit, DbErr> {
        let open = Arc::into_inner(self.0).ok_or(DbErr::Custom("a transaction outlived its work".to_owned()))?;
        if let Some(sharding) = open.sharding {
            bounded(commit::prepare(&open.sql, sharding)).await?;
        }
        bounded(open.sql.commit()).instrument((open.tracer.child_span)("commit")).await?;
        Ok(open.after_commit.into_inner())
    }
}

impl Reader for Txn {
    fn sharding(&self) -> Option<&'static Sharding> {
        self.0.sharding
    }

    fn clock(&self) -> &Clock {
        &self.0.clock
    }
}

macro_rules! in_transaction {
    ($txn:ident, execute_unprepared($sql:ident)) => {
        bounded($txn.0.sql.execute_unprepared($sql)).await
    };
    ($txn:ident, $method:ident($statement:ident)) => {{
        commit::prepare_shards_for($txn, &$statement).await?;
        bounded($txn.0.sql.$method($statement)).await
    }};
}

runs_queries_on!(Txn, in_transaction, |txn| txn.0.sql.get_database_backend());
