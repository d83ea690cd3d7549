//! Opening PostgreSQL or SQLite.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use migrations::{Goal, Progress, SCHEMA};
use parking_lot::Mutex;
use sea_orm::{
    AccessMode, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, IsolationLevel,
    SqliteTransactionMode, TransactionOptions, TransactionTrait,
};
use tokio::sync::Notify;

use crate::cache_marks::MarkListener;
use crate::pools::{self, IfMissing};
use crate::upgrade::{Migrated, UpgradeState};
use crate::{Config, Tracer};

/// The database. Queries run on it directly are reads; writes go through [`Database::write`].
#[derive(Clone)]
pub struct Database(pub(crate) Arc<Pools>);

pub(crate) struct Pools {
    pub readers: DatabaseConnection,
    /// On SQLite this is one connection, and the pool's fair queue is the line that writers wait in.
    pub writers: DatabaseConnection,
    pub upgrade: Mutex<UpgradeState>,
    pub mark_listener: OnceLock<Arc<dyn MarkListener>>,
    pub step_queued: Notify,
    pub tracer: Tracer,
}

impl Database {
    pub(crate) async fn connect(config: &Config, if_missing: IfMissing) -> anyhow::Result<Self> {
        let (readers, writers) = pools::connect(config, if_missing).await?;
        Ok(Self(Arc::new(Pools {
            readers,
            writers,
            upgrade: Mutex::new(UpgradeState::Unknown),
            mark_listener: OnceLock::new(),
            step_queued: Notify::new(),
            tracer: config.tracer,
        })))
    }

    /// Creates the database, or adds to it what this version needs.
    pub async fn open_migrated(config: &Config) -> anyhow::Result<(Self, Migrated)> {
        let database = Self::connect(config, IfMissing::Create).await?;
        let migrated = database.migrate(Goal::Add).await?;
        Ok((database, migrated))
    }

    /// [`Database::open_migrated`], and then shuts the earlier version out and removes what only it needed. Unless
    /// `force` is set, that is refused while the earlier version seems to be connected.
    pub async fn open_finished(config: &Config, force: bool) -> anyhow::Result<(Self, Migrated)> {
        let database = Self::connect(config, IfMissing::Create).await?;
        let migrated = database.migrate(Goal::Finish { force }).await?;
        Ok((database, migrated))
    }

    /// For a command. It must not make an empty database and report on that, nor upgrade one under running services.
    pub async fn open_existing(config: &Config) -> anyhow::Result<Self> {
        let database = Self::open_any_version(config).await?;
        let progress = Progress::read(&database, SCHEMA).await?;
        ensure!(progress.is_usable(), "the database is an earlier version's; run couponry migrate");
        Ok(database)
    }

    pub(crate) async fn open_any_version(config: &Config) -> anyhow::Result<Self> {
        let database = Self::connect(config, IfMissing::Refuse).await?;
        let probe = database.execute_unprepared("SELECT 1 FROM seaql_migrations").await;
        probe.context("the database is empty, damaged or not Couponry's")?;
        Ok(database)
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

pub(crate) async fn lift_timeouts(txn: &DatabaseTransaction) -> Result<(), DbErr> {
    if txn.get_database_backend() == DbBackend::Postgres {
        txn.execute_unprepared(
            "SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0; SET LOCAL enable_seqscan = on",
        )
        .await?;
    }
    Ok(())
}
