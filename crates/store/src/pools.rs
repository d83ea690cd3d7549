//! Where the database is, and the options of the connections to it.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use sea_orm::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sea_orm::{ConnectOptions, DatabaseConnection, DbErr};
use secrecy::ExposeSecret;

use crate::Config;

const SQLITE_FILE: &str = "couponry.db";

/// How long anything waits for a connection, or for its turn to write to SQLite.
const CONNECTION_WAIT: Duration = Duration::from_secs(5);

const POSTGRES_SESSION: [(&str, &str); 7] = [
    // The first two make sure that one frozen process cannot stop a sale for long.
    ("lock_timeout", "8s"),
    ("idle_in_transaction_session_timeout", "5s"),
    ("statement_timeout", "15s"),
    // Success means committed, whatever the server's default is.
    ("synchronous_commit", "on"),
    // A statement that follows a wait for a lock must see what the lock's holder committed.
    ("default_transaction_isolation", "read committed"),
    // Every query here has an index. A plan cached while a table was small would go on scanning it all through a sale.
    ("enable_seqscan", "off"),
    ("jit", "off"),
];

/// What to do about an SQLite file that is not there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum IfMissing {
    Create,
    Refuse,
}

/// Gives the pool for reading, and the one for writing.
pub(crate) async fn connect(
    config: &Config,
    if_missing: IfMissing,
) -> anyhow::Result<(DatabaseConnection, DatabaseConnection)> {
    let size = config.max_connections.get();
    let url = config.url.as_ref().map(|url| url.expose_secret());
    let file: PathBuf = match url {
        Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
            let pool = postgres(url, size).await.map_err(|error| explain(&error, url))?;
            return Ok((pool.clone(), pool));
        }
        Some(url) if url.starts_with("sqlite:") => {
            url.parse::<SqliteConnectOptions>().context("database.url")?.get_filename().to_owned()
        }
        Some(_) => bail!("database.url must start with postgres:// or sqlite:"),
        None => config.data_dir.join(SQLITE_FILE),
    };
    if if_missing == IfMissing::Refuse {
        ensure!(file.exists(), "there is no database at {}; set data_dir or database.url", file.display());
    } else if url.is_none() {
        let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&config.data_dir);
        created.with_context(|| format!("cannot create data_dir, {}", config.data_dir.display()))?;
    }
    let url = url.unwrap_or("sqlite://couponry.db");
    let writer = sqlite(url, &file, 1).await.with_context(|| format!("cannot open {}", file.display()))?;
    Ok((sqlite(url, &file, size).await?, writer))
}

fn explain(error: &DbErr, url: &str) -> anyhow::Error {
    // The pool keeps trying an address that refuses it, and then reports only that it has waited.
    let cause = match crate::error::driver_error(error) {
        Some(sea_orm::sqlx::Error::PoolTimedOut) => "nothing at its host and port accepts connections".to_owned(),
        // A parsing error quotes the URL, password and all.
        _ => error.to_string().replace(url, "…"),
    };
    anyhow!("cannot connect to database.url: {cause}")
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
    options.map_sqlx_postgres_opts(|connection| {
        // `couponry migrate --finish` tells the versions apart by this name. One that the operator has set is kept.
        let name = connection.get_application_name().map_or_else(|| migrations::SCHEMA.connection_name(), String::from);
        connection.application_name(&name).options(POSTGRES_SESSION)
    });
    sea_orm::Database::connect(options).await
}

/// `file` overrides the URL's path, since a directory's name may hold characters that mean something in a URL.
async fn sqlite(url: &str, file: &Path, size: u32) -> Result<DatabaseConnection, DbErr> {
    let (mut options, file) = (pool_options(url, size), file.to_owned());
    options.map_sqlx_sqlite_opts(move |connection| {
        connection
            .filename(&file)
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(CONNECTION_WAIT)
            // In KiB. The writer needs room for the index pages that a bulk grant touches; readers share the OS's cache.
            .pragma("cache_size", if size == 1 { "-32768" } else { "-2048" })
    });
    sea_orm::Database::connect(options).await
}
