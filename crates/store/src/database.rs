//! Opening PostgreSQL or SQLite, and migrating it.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use sea_orm::{
    AccessMode, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, IsolationLevel,
    SqliteTransactionMode, TransactionOptions, TransactionTrait,
};
use tokio::sync::Notify;

use crate::cache_marks::MarkListener;
use crate::pools::{self, IfMissing};
use crate::sql::{self, LockSpace};
use crate::{Config, Tracer};

/// The database. Queries run on it directly are reads; writes go through [`Database::write`].
#[derive(Clone)]
pub struct Database(pub(crate) Arc<Pools>);

pub(crate) struct Pools {
    pub readers: DatabaseConnection,
    /// On SQLite this is one connection, and the pool's fair queue is the line that writers wait in.
    writers: DatabaseConnection,
    pub mark_listener: OnceLock<Arc<dyn MarkListener>>,
    pub step_queued: Notify,
    pub tracer: Tracer,
}

impl Database {
    async fn connect(config: &Config, if_missing: IfMissing) -> anyhow::Result<Self> {
        let (readers, writers) = pools::connect(config, if_missing).await?;
        Ok(Self(Arc::new(Pools { readers, writers, mark_listener: OnceLock::new(), step_queued: Notify::new(), tracer: config.tracer })))
    }

    /// Creates or upgrades the database, and gives the names of the migrations that it applied.
    pub async fn open_migrated(config: &Config) -> anyhow::Result<(Self, Vec<String>)> {
        let database = Self::connect(config, IfMissing::Create).await?;
        let applied = database.migrate().await?;
        Ok((database, applied))
    }

    /// For a command. It must not make an empty database and report on that, nor upgrade one under running services.
    pub async fn open_existing(config: &Config) -> anyhow::Result<Self> {
        let (database, applied) = Self::open_any_version(config).await?;
        ensure!(migrations::missing(applied)?.is_empty(), "the database is an earlier version's; run couponry migrate");
        Ok(database)
    }

    /// Gives the names of its migrations too.
    pub(crate) async fn open_any_version(config: &Config) -> anyhow::Result<(Self, Vec<String>)> {
        let database = Self::connect(config, IfMissing::Refuse).await?;
        let applied =
            migrations::applied(&database).await.context("the database is empty, damaged or not Couponry's")?;
        Ok((database, applied))
    }

    pub async fn answers(&self) -> bool {
        self.0.readers.ping().await.is_ok()
    }

    /// SQLite's last connection moves the write-ahead log into the main file, which people take for the whole database.
    pub async fn close(self) {
        // Closing only fails for a pool that was never opened.
        let _ = self.0.readers.close_by_ref().await;
        let _ = self.0.writers.close_by_ref().await;
    }

    /// One transaction holds all the migrations, and a lock, so that processes which start together wait for each other.
    async fn migrate(&self) -> anyhow::Result<Vec<String>> {
        let apply = async {
            let txn = self.begin().await?;
            lift_timeouts(&txn).await?;
            sql::lock(&txn, LockSpace::Migrations, &[]).await?;
            let applied = migrations::apply(&txn).await?;
            txn.commit().await.map(|()| applied)
        };
        apply.await.context("cannot migrate the database")
    }

    pub(crate) async fn begin(&self) -> Result<DatabaseTransaction, DbErr> {
        // SQLite has no row locks, so its writers take the whole database before they read anything.
        let sqlite_transaction_mode = Some(SqliteTransactionMode::Immediate);
        self.0.writers.begin_with_options(TransactionOptions { sqlite_transaction_mode, ..Default::default() }).await
    }

    /// A view of one moment, with no time limit: for commands that count whole tables.
    pub(crate) async fn snapshot(&self) -> Result<DatabaseTransaction, DbErr> {
        let txn = if self.get_database_backend() == DbBackend::Postgres {
            self.0.readers.begin_with_config(Some(IsolationLevel::RepeatableRead), Some(AccessMode::ReadOnly)).await?
        } else {
            self.0.readers.begin().await?
        };
        lift_timeouts(&txn).await?;
        Ok(txn)
    }
}

async fn lift_timeouts(txn: &DatabaseTransaction) -> Result<(), DbErr> {
    if txn.get_database_backend() == DbBackend::Postgres {
        txn.execute_unprepared(
            "SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0; SET LOCAL enable_seqscan = on",
        )
        .await?;
    }
    Ok(())
}
