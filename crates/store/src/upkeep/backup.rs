//! A copy of an SQLite database, taken while it is in use.

use std::path::Path;

use anyhow::{Context, ensure};
use db::sql;
use sea_orm::ConnectionTrait;

use crate::{Config, Database};

/// Nothing is migrated, so a new version's binary can take the backup that precedes its own upgrade.
pub async fn back_up(config: &Config, file: &Path) -> anyhow::Result<()> {
    let db = Database::open_any_version(config).await?;
    ensure!(!sql::is_postgres(&db), "this command is for SQLite; back PostgreSQL up with pg_dump --format=custom");
    ensure!(!file.exists(), "{} exists already, and is left as it is", file.display());

    // Only its owner can read it, and it takes its name once it is whole.
    let file = std::path::absolute(file)?;
    let folder = file.parent().context("the backup needs a file's name")?;
    let partial =
        tempfile::NamedTempFile::new_in(folder).with_context(|| format!("cannot write in {}", folder.display()))?;
    let path = partial.path().to_str().context("the backup's path must be UTF-8")?;
    // On the pool itself, since a large copy takes longer than a query may.
    db.pools().readers.execute_raw(sql::statement(&db, "VACUUM INTO $1", [path.into()])).await?;
    partial.as_file().sync_all()?;
    partial.persist_noclobber(&file)?;
    Ok(std::fs::File::open(folder)?.sync_all()?)
}
