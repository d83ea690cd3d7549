//! Opening the database, and migrating it.

use std::ops::Deref;
use std::time::Duration;

use anyhow::{Context, ensure};
use backon::{ConstantBuilder, Retryable};
use db::failure::ServerLost;
use db::shards::layout::Layout;
use db::shards::placement::Sharding;
use db::{Clock, Config, Purpose, Reader, Schema, Txn, sql};
use migrations::{Migrator, Progress, STEPS};
use sea_orm::ConnectionTrait;

use crate::placement::{ON_THE_COORDINATOR, PLACED, SHARDING};
use crate::scope::ShopScope;
use crate::{error, locks};

const SCHEMA: Schema = Schema { version: (migrations::SCHEMA_SETTING, STEPS.len()), sharding: &SHARDING };
/// Twenty seconds.
const WHILE_PRIMARY_IS_SOUGHT: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(250)).with_max_times(80);

/// [`db::Database`] with Couponry's schema, and whose writes fail with the store's error.
#[derive(Clone)]
pub struct Database(db::Database);

impl Database {
    /// Creates the database, or upgrades it, and gives the names of the steps that this took.
    pub async fn open_migrated(config: &Config) -> anyhow::Result<(Self, Vec<&'static str>)> {
        let db = Self::connect_in_any_layout(config, Purpose::Serve).await?;
        let (db, applied) = if sql::is_postgres(&db) || !db.needs_upgrade().await? {
            let applied = db.migrate().await?;
            (db, applied)
        } else {
            // SQLite cannot tell one version's writes from another's, so no earlier process may be running.
            db.close().await;
            let alone = Self::connect(config, Purpose::Alone).await.context("cannot migrate the database")?;
            let applied = alone.migrate().await?;
            alone.close().await;
            (Self::connect(config, Purpose::Serve).await?, applied)
        };
        Ok((db.unless_converting()?, applied))
    }

    /// For a command. It must not make an empty database and report on that, nor upgrade one under running services.
    pub async fn open_existing(config: &Config) -> anyhow::Result<Self> {
        let db = Self::open_any_version(config).await?;
        db.require_migrated().await?;
        Ok(db)
    }

    pub(crate) async fn open_any_version(config: &Config) -> anyhow::Result<Self> {
        let db = Self::connect(config, Purpose::Command).await?;
        let probe = db.execute_unprepared("SELECT 1 FROM seaql_migrations").await;
        probe.context("the database is empty, damaged or not Couponry's")?;
        Ok(db)
    }

    pub(crate) async fn connect(config: &Config, purpose: Purpose) -> anyhow::Result<Self> {
        Self::connect_in_any_layout(config, purpose).await?.unless_converting()
    }

    pub(crate) async fn connect_in_any_layout(config: &Config, purpose: Purpose) -> anyhow::Result<Self> {
        db::Database::connect(config, SCHEMA, purpose).await.map(Self)
    }

    fn unless_converting(self) -> anyhow::Result<Self> {
        ensure!(self.layout() != Layout::Converting, "couponry shard has not finished; wait for it, or run it again");
        Ok(self)
    }

    async fn needs_upgrade(&self) -> anyhow::Result<bool> {
        let Progress { is_empty, left } = Progress::read(self, STEPS).await?;
        Ok(!is_empty && !left.is_empty())
    }

    pub(crate) async fn require_migrated(&self) -> anyhow::Result<()> {
        let Progress { left, .. } = Progress::read(self, STEPS).await?;
        ensure!(left.is_empty(), "the database is an earlier version's; run couponry migrate");
        Ok(())
    }

    /// Why this process must stop, if a later version has migrated the database since it was opened.
    pub async fn later_version(&self) -> error::Result<Option<String>> {
        match migrations::refuse_later_version(self, STEPS).await {
            Err(migrations::Error::Database(error)) => Err(error.into()),
            Err(later @ migrations::Error::LaterVersion(_)) => Ok(Some(later.to_string())),
            Ok(()) | Err(migrations::Error::Locked) => Ok(None),
        }
    }

    pub(crate) async fn migrate(&self) -> anyhow::Result<Vec<&'static str>> {
        // Citus allows no trigger on a table that it has spread.
        let placed = PLACED.iter().map(|placed| placed.table).filter(|_| self.layout() == Layout::OneServer);
        let on_the_coordinator = ON_THE_COORDINATOR.iter().flat_map(|(_, tables)| tables.iter().copied());
        let guarded_tables = &Vec::from_iter(on_the_coordinator.chain(placed));
        let migrate = async || {
            let (db, lock_key, unix_seconds) =
                (&self.pools().writers, locks::MIGRATIONS.key(&[]), self.now().timestamp());
            Ok(Migrator { db, steps: STEPS, lock_key, guarded_tables, unix_seconds }.migrate().await?)
        };
        let attempts = (|| self.while_server_answers(migrate())).retry(WHILE_PRIMARY_IS_SOUGHT);
        let outcome = attempts.when(|error| error.is::<ServerLost>() && self.follows_primary()).await;
        outcome.context("cannot migrate the database")
    }

    /// [`db::Database::for_the_public`].
    pub fn for_the_public(&self) -> Self {
        Self(self.0.for_the_public())
    }

    /// [`db::Database::for_reports_of`].
    pub fn for_reports(&self, scope: ShopScope<'_>) -> Self {
        Self(self.0.for_reports_of(scope.shop_id()))
    }

    /// Runs `work` in a transaction, which commits if it succeeds. `work` may run more than once.
    pub fn write<T, Work>(&self, work: impl Fn(Txn) -> Work) -> impl Future<Output = error::Result<T>>
    where
        Work: Future<Output = error::Result<T>>,
    {
        self.0.write(work)
    }

    pub async fn close(self) {
        self.0.close().await;
    }
}

impl Deref for Database {
    type Target = db::Database;

    fn deref(&self) -> &db::Database {
        &self.0
    }
}

impl Reader for Database {
    fn sharding(&self) -> Option<&'static Sharding> {
        self.0.sharding()
    }

    fn clock(&self) -> &Clock {
        self.0.clock()
    }
}

macro_rules! passed_on {
    ($db:ident, $method:ident($query:ident)) => {
        $db.0.$method($query).await
    };
}

db::runs_queries_on!(Database, passed_on, |db| db.0.get_database_backend());
