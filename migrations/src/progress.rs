//! How far a database has come, and so what is left to do.
//!
//! Two tables record that. Every version refuses a database in which `seaql_migrations` has a name that it does not
//! know, so an upgrade adds its name there only when it shuts the earlier versions out. Its steps go in
//! `upgrade_steps`, where names that a version does not know are passed over.

use std::collections::HashMap;
use std::time::{SystemTime, UNIX_EPOCH};

use sea_orm::prelude::Uuid;
use sea_orm::{ConnectionTrait, DbBackend, DbErr, QueryResult, Statement, Value};

use crate::{Error, Schema, Step};

/// Something that is still to be done.
#[derive(Clone)]
pub(crate) struct Task {
    pub name: String,
    pub work: Work,
    pub resume_after: Uuid,
}

#[derive(Clone, Copy)]
pub(crate) enum Work {
    First(Step),
    Add(Step),
    /// Keeps the versions before this one from starting. It precedes the finishing steps, which would break them.
    ShutOutBefore(&'static str),
    Finish(&'static str, Step),
}

impl Task {
    /// The version whose upgrade this finishes. `None` for a task that a process needs done before it can serve.
    pub fn finishes(&self) -> Option<&'static str> {
        match self.work {
            Work::First(_) | Work::Add(_) => None,
            Work::ShutOutBefore(version) | Work::Finish(version, _) => Some(version),
        }
    }
}

pub struct Progress {
    is_empty: bool,
    pub(crate) left: Vec<Task>,
}

impl Progress {
    /// Fails if a later version has shut this one out.
    pub async fn read(db: &impl ConnectionTrait, schema: Schema<'_>) -> Result<Self, Error> {
        let migrations = rows_of(db, "seaql_migrations", "version").await?;
        let mut migrations =
            migrations.iter().map(|row| row.try_get_by_index(0)).collect::<Result<Vec<String>, _>>()?;
        let mut steps: HashMap<String, Option<Uuid>> = HashMap::new();
        for row in rows_of(db, "upgrade_steps", "name, resume_after").await? {
            steps.insert(row.try_get_by_index(0)?, row.try_get_by_index(1)?);
        }

        let is_empty = migrations.is_empty();
        let mut left = Vec::new();
        for (name, work) in all_work(schema) {
            let resume_after = match work {
                Work::First(_) | Work::ShutOutBefore(_) => {
                    migrations.extract_if(.., |applied| *applied == name).next().is_none().then_some(Uuid::nil())
                }
                Work::Add(_) | Work::Finish(..) => steps.remove(&name).unwrap_or(Some(Uuid::nil())),
            };
            left.extend(resume_after.map(|resume_after| Task { name, work, resume_after }));
        }
        migrations.pop().map_or(Ok(Self { is_empty, left }), |unknown| Err(Error::LaterVersion(unknown)))
    }

    /// No version has ever migrated it.
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// It has all that this version needs in order to serve.
    pub fn is_usable(&self) -> bool {
        self.left.iter().all(|task| task.finishes().is_some())
    }

    pub fn is_finished(&self) -> bool {
        self.left.is_empty()
    }

    /// The names of what is left to do, in order.
    pub fn left(&self) -> impl Iterator<Item = &str> {
        self.left.iter().map(|task| task.name.as_str())
    }
}

fn all_work(schema: Schema<'_>) -> Vec<(String, Work)> {
    let mut all: Vec<_> = schema.first.iter().map(|step| (step.name.to_owned(), Work::First(*step))).collect();
    for upgrade in schema.upgrades {
        all.extend(upgrade.adding.iter().map(|step| (step.name.to_owned(), Work::Add(*step))));
        all.push((format!("upgrade_to_{}", upgrade.version), Work::ShutOutBefore(upgrade.version)));
        all.extend(upgrade.finishing.iter().map(|step| (step.name.to_owned(), Work::Finish(upgrade.version, *step))));
    }
    all
}

/// A table that does not exist has no rows. Selecting from it would end the transaction.
async fn rows_of(db: &impl ConnectionTrait, table: &str, columns: &str) -> Result<Vec<QueryResult>, DbErr> {
    let find = match db.get_database_backend() {
        // Unlike `to_regclass`, this sees a table that was made while this transaction waited for its turn.
        DbBackend::Postgres => {
            "SELECT 1 FROM pg_tables WHERE tablename = $1 AND schemaname = ANY (current_schemas(false))"
        }
        _ => "SELECT 1 FROM sqlite_schema WHERE name = $1",
    };
    if db.query_one_raw(statement(db, find, [table.into()])).await?.is_none() {
        return Ok(Vec::new());
    }
    db.query_all_raw(statement(db, &format!("SELECT {columns} FROM {table}"), [])).await
}

pub(crate) async fn create_tables(txn: &impl ConnectionTrait) -> Result<(), DbErr> {
    let sql = crate::step::with_types(include_str!("progress.sql"), txn.get_database_backend());
    txn.execute_unprepared(&sql).await.map(drop)
}

/// Records the task as done, or with `resume_after` as begun.
pub(crate) async fn record(txn: &impl ConnectionTrait, task: &Task, resume_after: Option<Uuid>) -> Result<(), DbErr> {
    let (sql, value): (_, Value) = match task.work {
        Work::First(_) | Work::ShutOutBefore(_) => {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
            ("INSERT INTO seaql_migrations (version, applied_at) VALUES ($1, $2)", now.cast_signed().into())
        }
        Work::Add(_) | Work::Finish(..) => (
            "INSERT INTO upgrade_steps (name, resume_after) VALUES ($1, $2) \
             ON CONFLICT (name) DO UPDATE SET resume_after = excluded.resume_after",
            resume_after.into(),
        ),
    };
    txn.execute_raw(statement(txn, sql, [task.name.as_str().into(), value])).await.map(drop)
}

pub(crate) fn statement(db: &impl ConnectionTrait, sql: &str, values: impl IntoIterator<Item = Value>) -> Statement {
    Statement::from_sql_and_values(db.get_database_backend(), sql, values)
}
