//! The database: reading it, and running a transaction that retries a lost race, commits, and only then tells of itself.

use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use backon::{ExponentialBuilder, Retryable};
use chrono::{DateTime, Utc};
use parking_lot::Mutex;
use sea_orm::{
    ConnectionTrait, DatabaseTransaction, DbBackend, DbErr, SqliteTransactionMode, TransactionOptions, TransactionTrait,
};
use secrecy::ExposeSecret;
use tokio::sync::watch;
use uuid::Uuid;

use crate::clock::Clock;
use crate::config::{Config, Schema, Tracer};
use crate::failure::{self, ServerLost, WorkError};
use crate::pools::{Pools, Purpose};
use crate::postgres::servers::{Servers, Signals};
use crate::postgres::session::Settings;
use crate::reader::Reader;
use crate::shards::layout::Layout;
use crate::shards::placement::Sharding;
use crate::shards::{commit, snapshot};
use crate::slots::{ShopShare, ShopSlot, ShopSlots};
use crate::timeouts::{bounded, lift_timeouts};
use crate::transaction::{AfterCommit, Note, Txn};
use crate::wakeups::{Listener, Topic};
use crate::{runs_queries_on, sqlite};

/// Small writes can succeed on a full disk, so one success does not show that there is room again.
const FULL_FOR: Duration = Duration::from_secs(10);
/// How long a read waits for a slot of its share.
const SLOT_WAIT: Duration = Duration::from_secs(20);
const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(2)).with_max_times(5).with_jitter();

#[async_trait::async_trait]
pub trait CommitListener: Send + Sync {
    async fn committed(&self, note: Note);
}

/// Queries run on it directly are reads; writes go through [`Database::write`].
#[derive(Clone)]
pub struct Database {
    shared: Arc<Shared>,
    /// Each read waits for one of these slots first.
    share: Option<ShopShare>,
}

struct Shared {
    pools: watch::Receiver<Pools>,
    backend: DbBackend,
    layout: Layout,
    schema: Schema,
    settings: Settings,
    signals: Arc<Signals>,
    last_found_full: Mutex<Option<Instant>>,
    report_slots: ShopSlots,
    public_share: ShopShare,
    commit_listener: OnceLock<Box<dyn CommitListener>>,
    tracer: Tracer,
    clock: Clock,
}

impl Database {
    pub async fn connect(config: &Config, schema: Schema, purpose: Purpose) -> anyhow::Result<Self> {
        let (signals, settings, size) =
            (Arc::<Signals>::default(), Settings::new(schema.version), config.max_connections.get());
        // The pools are replaced whenever PostgreSQL's primary has been lost and found.
        let pools = match config.url.as_ref().map(ExposeSecret::expose_secret) {
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Servers::new(url, size, settings.clone(), signals.clone())?.connect(purpose).await?
            }
            Some(url) if !url.starts_with("sqlite:") => bail!("database.url must start with postgres:// or sqlite:"),
            url => watch::channel(sqlite::connect(url, config, purpose).await?).1,
        };
        let readers = pools.borrow().readers.clone();
        let shared = Shared {
            pools,
            backend: readers.get_database_backend(),
            layout: bounded(Layout::read(&readers)).await.context("cannot read from database.url")?,
            schema,
            settings,
            signals,
            last_found_full: Mutex::default(),
            report_slots: ShopSlots::new((size as usize / 8).max(1), (size as usize / 2).max(2)),
            public_share: ShopSlots::new((size as usize / 4).max(1), size as usize).share_of(None),
            commit_listener: OnceLock::new(),
            tracer: config.tracer,
            clock: config.clock.clone(),
        };
        Ok(Self { shared: Arc::new(shared), share: None })
    }

    /// The same database, for a merchant's lists, figures and exports. Their reads get half of the connections in
    /// all, and one shop's get an eighth, so that however slow they are, sales and other shops have the rest.
    pub fn for_reports_of(&self, shop_id: Option<&str>) -> Self {
        Self { shared: self.shared.clone(), share: Some(self.shared.report_slots.share_of(shop_id)) }
    }

    /// The same database, for callers who have shown no credentials. Their reads get a quarter of the connections.
    pub fn for_the_public(&self) -> Self {
        Self { shared: self.shared.clone(), share: Some(self.shared.public_share.clone()) }
    }

    pub fn clock(&self) -> &Clock {
        &self.shared.clock
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.shared.clock.now()
    }

    pub fn new_id(&self) -> Uuid {
        self.shared.clock.new_id()
    }

    /// As it was when the database was opened.
    pub fn layout(&self) -> Layout {
        self.shared.layout
    }

    /// Queries on these have no time limit, and do not wait for shards.
    pub fn pools(&self) -> Pools {
        self.shared.pools.borrow().clone()
    }

    /// Only the first listener counts.
    pub fn tell_of_commits(&self, listener: impl CommitListener + 'static) {
        self.shared.commit_listener.get_or_init(|| Box::new(listener));
    }

    pub fn listen(&self, topic: Topic) -> Listener {
        self.shared.signals.wakeups.listen(topic, self.shared.clock.clone())
    }

    /// Whether the wake-ups of other processes are lost on their way here, so that a listener must look more often.
    pub fn misses_wakeups(&self) -> bool {
        self.shared.pools.borrow().is_behind_pooler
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
    pub fn follows_primary(&self) -> bool {
        self.shared.pools.has_changed().is_ok()
    }

    /// SQLite's last connection moves the write-ahead log into the main file, which people take for the whole database.
    pub async fn close(self) {
        let pools = self.pools();
        // Closing only fails for a pool that was never opened.
        let _ = pools.readers.close().await;
        let _ = pools.writers.close().await;
    }

    /// Runs `work` in a transaction, which commits if it succeeds. `work` may run more than once.
    pub async fn write<T, Error: WorkError, Work>(&self, work: impl Fn(Txn) -> Work) -> Result<T, Error>
    where
        Work: Future<Output = Result<T, Error>>,
    {
        let attempt = || async {
            let txn = Txn::new(bounded(self.begin()).await?, self, self.shared.tracer);
            let value = work(txn.share()).await?;
            Ok((value, txn.commit().await?))
        };
        let lost_a_race = |error: &Error| error.of_database().is_some_and(failure::lost_a_race);
        let outcome = Box::pin(attempt.retry(RETRIES).when(lost_a_race)).await;
        let (value, AfterCommit { notes, topics }) =
            outcome.inspect_err(|error| error.of_database().into_iter().for_each(|it| self.note_failure(it)))?;
        topics.into_iter().for_each(|topic| self.shared.signals.wakeups.wake_everywhere(topic));
        if let Some(listener) = self.shared.commit_listener.get() {
            for note in notes {
                listener.committed(note).await;
            }
        }
        Ok(value)
    }

    /// For reads that must agree with each other. It takes one of a report's slots, and no lock.
    pub async fn at_one_moment<T, Error: WorkError>(
        &self,
        read: impl AsyncFnOnce(&Txn) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (_slot, pools) = (self.slot().await?, self.pools());
        let sql = bounded(pools.readers.begin()).await.inspect_err(|failure| self.note_failure(failure))?;
        if pools.is_behind_pooler {
            bounded(self.shared.settings.apply_to(&sql)).await?;
        }
        bounded(fix_view(&sql)).await?;
        read(&Txn::new(sql, self, self.shared.tracer)).await
    }

    /// A transaction whose queries have no time limit, and do not wait for shards.
    pub async fn begin(&self) -> Result<DatabaseTransaction, DbErr> {
        // SQLite has no row locks, so its writers take the whole database before they read anything.
        let (pools, sqlite_transaction_mode) = (self.pools(), Some(SqliteTransactionMode::Immediate));
        let options = TransactionOptions { sqlite_transaction_mode, ..Default::default() };
        let txn = pools.writers.begin_with_options(options).await?;
        if pools.is_behind_pooler {
            self.shared.settings.apply_to(&txn).await?;
        }
        if self.is_sharded() {
            self.shared.settings.pass_to_workers(&txn).await?;
        }
        Ok(txn)
    }

    pub async fn snapshot(&self) -> Result<Snapshot, DbErr> {
        let view = self.pools().readers.begin().await?;
        fix_view(&view).await?;
        lift_timeouts(&view).await?;
        if self.is_sharded() {
            snapshot::open(self.begin().await?, &view).await?;
        }
        Ok(Snapshot { view, clock: self.shared.clock.clone() })
    }

    async fn slot(&self) -> Result<Option<ShopSlot>, DbErr> {
        let Some(share) = &self.share else { return Ok(None) };
        share.take(SLOT_WAIT).await.ok_or_else(|| failure::outage("too many reads are waiting")).map(Some)
    }

    fn note_failure(&self, error: &DbErr) {
        if failure::is_disk_full(error) {
            *self.shared.last_found_full.lock() = Some(Instant::now());
        } else if failure::got_no_connection(error) {
            self.shared.signals.got_no_connection.store(true, Ordering::Relaxed);
        } else if failure::is_read_only(error) {
            self.shared.signals.found_read_only.store(true, Ordering::Relaxed);
            self.shared.signals.wakeups.wake_here(|topic| topic == Topic::WRITE_REFUSED.0);
        }
    }
}

async fn fix_view(txn: &DatabaseTransaction) -> Result<(), DbErr> {
    if txn.get_database_backend() == DbBackend::Postgres {
        txn.execute_unprepared("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY").await?;
    }
    Ok(())
}

impl Reader for Database {
    fn sharding(&self) -> Option<&'static Sharding> {
        (self.shared.layout == Layout::Sharded).then_some(self.shared.schema.sharding)
    }

    fn clock(&self) -> &Clock {
        &self.shared.clock
    }
}

macro_rules! on_its_own {
    ($db:ident, execute_unprepared($sql:ident)) => {
        on_its_own!(@run $db, execute_unprepared($sql))
    };
    ($db:ident, $method:ident($statement:ident)) => {{
        commit::prepare_shards_for($db, &$statement).await?;
        on_its_own!(@run $db, $method($statement))
    }};
    (@run $db:ident, $method:ident($query:ident)) => {{
        let _slot = $db.slot().await?;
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

runs_queries_on!(Database, on_its_own, |db| db.shared.backend);

/// A view of one moment, for commands that count whole tables. Its queries may take as long as they need, and read every shard.
pub struct Snapshot {
    view: DatabaseTransaction,
    clock: Clock,
}

impl Reader for Snapshot {
    fn sharding(&self) -> Option<&'static Sharding> {
        None
    }

    fn clock(&self) -> &Clock {
        &self.clock
    }
}

macro_rules! in_view {
    ($snapshot:ident, $method:ident($query:ident)) => {
        $snapshot.view.$method($query).await
    };
}

runs_queries_on!(Snapshot, in_view, |snapshot| snapshot.view.get_database_backend());
