//! Opening PostgreSQL or SQLite.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use migrations::{Goal, Progress, SCHEMA};
use parking_lot::Mutex;
use sea_orm::{
    ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, SqliteTransactionMode, TransactionOptions, TransactionTrait,
};
use tokio::sync::{Notify, watch};

use crate::cache_marks::MarkListener;
use crate::error::ServerLost;
use crate::pools::{self, Pools, Purpose};
use crate::shards::{self, Layout};
use crate::shop_slots::{ShopShare, ShopSlots};
use crate::transaction::bounded;
use crate::upgrade::{Migrated, UpgradeState};
use crate::{Config, ShopScope, Tracer, error, postgres, sql};

/// Small writes can succeed on a full disk, so one success does not show that there is room again.
const FULL_FOR: Duration = Duration::from_secs(10);

/// The database. Queries run on it directly are reads; writes go through [`Database::write`].
#[derive(Clone)]
pub struct Database {
    pub(crate) shared: Arc<Shared>,
    /// Each read waits for one of these slots first.
    pub(crate) report_share: Option<ShopShare>,
}

pub(crate) struct Shared {
    pools: watch::Receiver<Pools>,
    pub backend: DbBackend,
    pub is_sharded: bool,
    got_no_connection: Arc<AtomicBool>,
    last_found_full: Mutex<Option<Instant>>,
    report_slots: ShopSlots,
    pub upgrade: Mutex<UpgradeState>,
    pub mark_listener: OnceLock<Arc<dyn MarkListener>>,
    pub step_queued: Notify,
    pub tracer: Tracer,
}

impl Database {
    pub(crate) async fn connect(config: &Config, purpose: Purpose) -> anyhow::Result<Self> {
        let (database, layout) = Self::connect_in_any_layout(config, purpose).await?;
        ensure!(layout != Layout::Converting, "couponry shard has not finished; wait for it, or run it again");
        Ok(database)
    }

    pub(crate) async fn connect_in_any_layout(config: &Config, purpose: Purpose) -> anyhow::Result<(Self, Layout)> {
        let got_no_connection = Arc::default();
        let pools = pools::connect(config, purpose, &got_no_connection).await?;
        let readers = pools.borrow().readers.clone();
        let layout = bounded(Layout::read(&readers)).await.context("cannot read from database.url")?;
        let connections = config.max_connections.get() as usize;
        let shared = Shared {
            pools,
            backend: readers.get_database_backend(),
            is_sharded: layout == Layout::Sharded,
            got_no_connection,
            last_found_full: Mutex::default(),
            report_slots: ShopSlots::new((connections / 8).max(1), (connections / 2).max(2)),
            upgrade: Mutex::new(UpgradeState::Unknown),
            mark_listener: OnceLock::new(),
            step_queued: Notify::new(),
            tracer: config.tracer,
        };
        Ok((Self { shared: Arc::new(shared), report_share: None }, layout))
    }

    /// The same database, for a merchant's lists, figures and exports. Their reads get half of the connections in
    /// all, and one shop's get an eighth, so that however slow they are, sales and other shops have the rest.
    pub fn for_reports(&self, scope: ShopScope<'_>) -> Self {
        Self { shared: self.shared.clone(), report_share: Some(self.shared.report_slots.share_of(scope.shop_id())) }
    }

    pub(crate) fn pools(&self) -> Pools {
        self.shared.pools.borrow().clone()
    }

    /// Creates the database, or adds to it what this version needs.
    pub async fn open_migrated(config: &Config) -> anyhow::Result<(Self, Migrated)> {
        let database = Self::connect(config, Purpose::Serve).await?;
        let migrated = database.migrate(Goal::Add).await?;
        Ok((database, migrated))
    }

    /// [`Database::open_migrated`], and then shuts the earlier version out and removes what only it needed. Unless
    /// `force` is set, that is refused while the earlier version seems to be connected.
    pub async fn open_finished(config: &Config, force: bool) -> anyhow::Result<(Self, Migrated)> {
        let database = Self::connect(config, Purpose::FinishUpgrade).await?;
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
        let database = Self::connect(config, Purpose::Command).await?;
        let probe = database.execute_unprepared("SELECT 1 FROM seaql_migrations").await;
        probe.context("the database is empty, damaged or not Couponry's")?;
        Ok(database)
    }

    /// Whether the primary answers, and has had room for the latest writes.
    pub async fn is_usable(&self) -> bool {
        let is_full = self.shared.last_found_full.lock().is_some_and(|then| then.elapsed() < FULL_FOR);
        let pools = self.pools();
        !is_full && pools.has_primary && pools.readers.ping().await.is_ok()
    }

    /// For work whose queries have no time limit, and so would wait for a vanished server until the kernel gave up.
    pub async fn while_server_answers<T>(&self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        let mut pools = self.shared.pools.clone();
        if !pools.borrow_and_update().has_primary {
            return Err(ServerLost.into());
        }
        tokio::select! {
            biased;
            outcome = work => outcome,
            // Where nothing watches the server, as with SQLite, this branch alone ends.
            Ok(()) = pools.changed() => Err(ServerLost.into()),
        }
    }

    /// Whether its pools would be replaced if their server were lost.
    pub(crate) fn follows_primary(&self) -> bool {
        self.shared.pools.has_changed().is_ok()
    }

    pub(crate) fn note_failure(&self, failure: &DbErr) {
        if error::is_disk_full(failure) {
            *self.shared.last_found_full.lock() = Some(Instant::now());
        } else if error::got_no_connection(failure) {
            self.shared.got_no_connection.store(true, Ordering::Relaxed);
        }
    }

    /// SQLite's last connection moves the write-ahead log into the main file, which people take for the whole database.
    pub async fn close(self) {
        let pools = self.pools();
        // Closing only fails for a pool that was never opened.
        let _ = pools.readers.close().await;
        let _ = pools.writers.close().await;
    }

    pub(crate) async fn begin(&self) -> Result<DatabaseTransaction, DbErr> {
        // SQLite has no row locks, so its writers take the whole database before they read anything.
        let (pools, sqlite_transaction_mode) = (self.pools(), Some(SqliteTransactionMode::Immediate));
        let options = TransactionOptions { sqlite_transaction_mode, ..Default::default() };
        let txn = pools.writers.begin_with_options(options).await?;
        if pools.is_behind_pooler {
            postgres::apply_settings(&txn).await?;
        }
        Ok(txn)
    }

    /// A view of one moment, with no time limit: for commands that count whole tables.
    pub(crate) async fn snapshot(&self) -> Result<DatabaseTransaction, DbErr> {
        let txn = self.pools().readers.begin().await?;
        if sql::is_postgres(self) {
            txn.execute_unprepared("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY").await?;
        }
        lift_timeouts(&txn).await?;
        if self.shared.is_sharded {
            shards::snapshot::open(self, &txn).await?;
        }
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
