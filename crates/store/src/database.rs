//! Opening PostgreSQL or SQLite, and migrating it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, bail};
use sea_orm::sqlx::sqlite::{SqliteJournalMode, SqliteSynchronous};
use sea_orm::{
    AccessMode, ConnectOptions, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr,
    IsolationLevel, SqliteTransactionMode, TransactionOptions, TransactionTrait,
};
use secrecy::ExposeSecret;
use service_kit::{Host, Settings};
use tokio::sync::Notify;

use crate::cache_marks::MarkListener;
use crate::sql::{self, LockSpace};

const SQLITE_FILE: &str = "couponry.db";

/// How long anything waits for a connection, or for its turn to write to SQLite.
const CONNECTION_WAIT: Duration = Duration::from_secs(5);

const POSTGRES_SESSION: [(&str, &str); 6] = [
    // The first two make sure that one frozen process cannot stop a sale for long.
    ("lock_timeout", "8s"),
    ("idle_in_transaction_session_timeout", "5s"),
    ("statement_timeout", "15s"),
    // Success means committed, whatever the server's default is.
    ("synchronous_commit", "on"),
    // Every query here has an index. A plan cached while a table was small would go on scanning it all through a sale.
    ("enable_seqscan", "off"),
    ("jit", "off"),
];

/// The database. Queries run on it directly are reads; writes go through [`Database::write`].
#[derive(Clone)]
pub struct Database(pub(crate) Arc<Pools>);

pub(crate) struct Pools {
    pub readers: DatabaseConnection,
    /// On SQLite this is one connection, and the pool's fair queue is the line that writers wait in.
    writers: DatabaseConnection,
    pub mark_listener: OnceLock<Arc<dyn MarkListener>>,
    pub outbox_written: Notify,
}

impl Database {
    /// Connects, and applies any migration that is missing.
    pub async fn open(settings: &Settings) -> anyhow::Result<Self> {
        let database = Self::connect(settings).await?;
        database.migrate().await?;
        Ok(database)
    }

    pub async fn connect(settings: &Settings) -> anyhow::Result<Self> {
        let size = settings.database.max_connections.get();
        let url = settings.database.url.as_ref().map(|url| url.expose_secret());
        let (readers, writers) = match url {
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                let pool = postgres(url, size).await.map_err(|error| hide_url(&error, url))?;
                (pool.clone(), pool)
            }
            Some(url) if !url.starts_with("sqlite:") => bail!("database.url must start with postgres:// or sqlite:"),
            _ => {
                let file = if url.is_none() { Some(data_file(settings)?) } else { None };
                let url = url.unwrap_or("sqlite://couponry.db");
                let writer = sqlite(url, file.clone(), 1).await.context("cannot open the SQLite database")?;
                (sqlite(url, file, size).await?, writer)
            }
        };
        Ok(Self(Arc::new(Pools { readers, writers, mark_listener: OnceLock::new(), outbox_written: Notify::new() })))
    }

    /// For a command: run in the wrong directory, it must not make an empty database and report on that.
    pub async fn open_existing(settings: &Settings) -> anyhow::Result<Self> {
        Self::check_exists(settings)?;
        Self::open(settings).await
    }

    pub(crate) fn check_exists(settings: &Settings) -> anyhow::Result<()> {
        let file = settings.data_dir.join(SQLITE_FILE);
        let is_there = settings.database.url.is_some() || file.exists();
        anyhow::ensure!(is_there, "there is no database at {}; set data_dir or database.url", file.display());
        Ok(())
    }

    /// Opens the database for a service, which is not ready without it.
    pub async fn open_for(host: &mut Host) -> anyhow::Result<Self> {
        let database = Self::open(&host.settings()).await?;
        let pool = database.0.readers.clone();
        host.depend_on("database", true, move || {
            let pool = pool.clone();
            async move { pool.ping().await.is_ok() }
        });
        Ok(database)
    }

    /// Gives the names of the migrations that it applied. One transaction holds them all, and a lock, so that processes
    /// which start together take turns.
    pub async fn migrate(&self) -> anyhow::Result<Vec<String>> {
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
    pub async fn snapshot(&self) -> Result<DatabaseTransaction, DbErr> {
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

/// A parsing error quotes the URL, password and all.
fn hide_url(error: &DbErr, url: &str) -> anyhow::Error {
    anyhow::anyhow!("cannot connect to database.url: {}", error.to_string().replace(url, "…"))
}

fn data_file(settings: &Settings) -> anyhow::Result<std::path::PathBuf> {
    use std::os::unix::fs::DirBuilderExt;
    let dir = &settings.data_dir;
    let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created.with_context(|| format!("cannot create data_dir, {}", dir.display()))?;
    Ok(dir.join(SQLITE_FILE))
}

fn pool_options(url: &str, size: u32) -> ConnectOptions {
    let mut options = ConnectOptions::new(url);
    options
        .max_connections(size)
        .acquire_timeout(CONNECTION_WAIT)
        .test_before_acquire_if_idle_for(Duration::from_secs(1))
        .sqlx_logging(false);
    options
}

async fn postgres(url: &str, size: u32) -> Result<DatabaseConnection, DbErr> {
    let mut options = pool_options(url, size);
    options.map_sqlx_postgres_opts(|connection| connection.options(POSTGRES_SESSION));
    sea_orm::Database::connect(options).await
}

/// `file` overrides the URL's path, since a directory's name may hold characters that mean something in a URL.
async fn sqlite(url: &str, file: Option<std::path::PathBuf>, size: u32) -> Result<DatabaseConnection, DbErr> {
    let mut options = pool_options(url, size);
    options.map_sqlx_sqlite_opts(move |connection| {
        let path = file.clone().unwrap_or_else(|| connection.get_filename().to_owned());
        connection
            .filename(path)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(CONNECTION_WAIT)
            // In KiB. The writer needs room for the index pages that a bulk grant touches; readers share the OS's cache.
            .pragma("cache_size", if size == 1 { "-32768" } else { "-2048" })
    });
    sea_orm::Database::connect(options).await
}
