//! Where the database is, and the options of the connections to it.

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use sea_orm::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sea_orm::{ConnectOptions, DatabaseConnection, DbErr};
use secrecy::ExposeSecret;
use tokio::sync::watch;

use crate::Config;
use crate::postgres::Servers;

const SQLITE_FILE: &str = "couponry.db";

/// How long anything waits for a connection, or for its turn to write to SQLite.
pub(crate) const CONNECTION_WAIT: Duration = Duration::from_secs(5);
pub(crate) const PING_AFTER_IDLE: Duration = Duration::from_secs(1);
/// Each reader is a thread with caches of its own. The pool hands them out in turn, so timers alone would keep all that a
/// burst had opened from ever being idle.
const SQLITE_READERS_LIFE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Pools {
    pub readers: DatabaseConnection,
    /// On SQLite this is one connection, and the pool's fair queue is the line that writers wait in.
    pub writers: DatabaseConnection,
    /// A setting then lasts for one transaction only.
    pub is_behind_pooler: bool,
    pub has_primary: bool,
}

/// What the database is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// SQLite's file is created, and PostgreSQL's primary is followed when it changes.
    Serve,
    /// The same, but it stays with one primary, since an index can take hours to build.
    FinishUpgrade,
    /// The database must exist. It may only be read, so a standby will do if there is no primary.
    Command,
}

/// The pools are replaced whenever PostgreSQL's primary has been lost and found.
pub(crate) async fn connect(
    config: &Config,
    purpose: Purpose,
    got_no_connection: &Arc<AtomicBool>,
) -> anyhow::Result<watch::Receiver<Pools>> {
    let size = config.max_connections.get();
    let url = config.url.as_ref().map(|url| url.expose_secret());
    let file: PathBuf = match url {
        Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
            return Servers::new(url, size, got_no_connection.clone())?.connect(purpose).await;
        }
        Some(url) if url.starts_with("sqlite:") => {
            url.parse::<SqliteConnectOptions>().context("database.url")?.get_filename().to_owned()
        }
        Some(_) => bail!("database.url must start with postgres:// or sqlite:"),
        None => config.data_dir.join(SQLITE_FILE),
    };
    if purpose == Purpose::Command {
        ensure!(file.exists(), "there is no database at {}; set data_dir or database.url", file.display());
    } else if url.is_none() {
        let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&config.data_dir);
        created.with_context(|| format!("cannot create data_dir, {}", config.data_dir.display()))?;
    }
    let url = url.unwrap_or("sqlite://couponry.db");
    let writers = sqlite(url, &file, 1).await.with_context(|| format!("cannot open {}", file.display()))?;
    let readers = sqlite(url, &file, size).await?;
    Ok(watch::channel(Pools { readers, writers, is_behind_pooler: false, has_primary: true }).1)
}

/// `file` overrides the URL's path, since a directory's name may hold characters that mean something in a URL.
async fn sqlite(url: &str, file: &Path, size: u32) -> Result<DatabaseConnection, DbErr> {
    let (mut options, file) = (ConnectOptions::new(url), file.to_owned());
    options
        .max_connections(size)
        .acquire_timeout(CONNECTION_WAIT)
        .test_before_acquire_if_idle_for(PING_AFTER_IDLE)
        .sqlx_logging(false);
    if size > 1 {
        options.max_lifetime(SQLITE_READERS_LIFE);
    }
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
