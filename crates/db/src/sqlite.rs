//! Where SQLite's file is, and the options of the connections to it.

use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, ensure};
use sea_orm::sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteLockingMode, SqliteSynchronous};
use sea_orm::{ConnectOptions, ConnectionTrait, DatabaseConnection, DbErr};

use crate::config::Config;
use crate::pools::{Pools, Purpose};
use crate::timeouts::{CONNECTION_WAIT, PING_AFTER_IDLE};

const FILE: &str = "couponry.db";
/// Each reader is a thread with caches of its own. The pool hands them out in turn, so timers alone would keep all that a
/// burst had opened from ever being idle.
const READERS_LIFE: Duration = Duration::from_secs(10);

pub(crate) async fn connect(url: Option<&str>, config: &Config, purpose: Purpose) -> anyhow::Result<Pools> {
    let file = match url {
        Some(url) => url.parse::<SqliteConnectOptions>().context("database.url")?.get_filename().to_owned(),
        None => config.data_dir.join(FILE),
    };
    if purpose != Purpose::Serve {
        ensure!(file.exists(), "there is no database at {}; set data_dir or database.url", file.display());
    } else if url.is_none() {
        let created = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&config.data_dir);
        created.with_context(|| format!("cannot create data_dir, {}", config.data_dir.display()))?;
    }
    let url = url.unwrap_or("sqlite://couponry.db");
    let (readers, writers) = if purpose == Purpose::Alone {
        let only =
            alone(url, &file).await.context("another program has the SQLite database open; stop Couponry first")?;
        (only.clone(), only)
    } else {
        let writers = pool(url, &file, 1, SqliteLockingMode::Normal).await;
        let writers = writers.with_context(|| format!("cannot open {}", file.display()))?;
        (pool(url, &file, config.max_connections.get(), SqliteLockingMode::Normal).await?, writers)
    };
    Ok(Pools { readers, writers, is_behind_pooler: false, has_primary: true })
}

async fn alone(url: &str, file: &Path) -> Result<DatabaseConnection, DbErr> {
    let only = pool(url, file, 1, SqliteLockingMode::Exclusive).await?;
    // In this mode, a lock that has been taken is kept.
    only.execute_unprepared("BEGIN EXCLUSIVE; ROLLBACK").await?;
    Ok(only)
}

/// `file` overrides the URL's path, since a directory's name may hold characters that mean something in a URL.
async fn pool(url: &str, file: &Path, size: u32, locking: SqliteLockingMode) -> Result<DatabaseConnection, DbErr> {
    let (mut options, file) = (ConnectOptions::new(url), file.to_owned());
    options
        .max_connections(size)
        .acquire_timeout(CONNECTION_WAIT)
        .test_before_acquire_if_idle_for(PING_AFTER_IDLE)
        .sqlx_logging(false);
    if size > 1 {
        options.max_lifetime(READERS_LIFE);
    }
    options.map_sqlx_sqlite_opts(move |connection| {
        connection
            .filename(&file)
            .create_if_missing(true)
            .locking_mode(locking)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .busy_timeout(CONNECTION_WAIT)
            // In KiB. The writer needs room for the index pages that a bulk grant touches; readers share the OS's cache.
            .pragma("cache_size", if size == 1 { "-32768" } else { "-2048" })
    });
    sea_orm::Database::connect(options).await
}
