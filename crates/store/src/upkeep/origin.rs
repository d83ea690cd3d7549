//! What tells this copy of the database from one that it was restored from.

use db::sql;

use crate::{Database, Result};

/// A dump is restored into new tables, and files or a standby into a server that has been started since. So a plain restart
/// counts too: nothing shows that it lost no commit.
const OF_POSTGRES: &str = "SELECT concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), oid, 'templates'::regclass::oid) \
     FROM pg_database WHERE datname = current_database()";

/// `None` for SQLite, whose file can be replaced whenever no process has it open.
pub async fn read(db: &Database) -> Result<Option<String>> {
    if sql::is_postgres(db) { Ok(sql::rows(db, OF_POSTGRES, []).await?.pop()) } else { Ok(None) }
}
