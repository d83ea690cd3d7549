//! Builds a PostgreSQL index while its table is read and written.

use sea_orm::DatabaseConnection;
use sea_orm::sqlx::{self, AssertSqlSafe, Connection, PgConnection};

use crate::Error;

/// The build waits for the transactions that began before it, as for locks, and nothing else waits for the build.
const SESSION: &str = "SET statement_timeout = 0; SET lock_timeout = '10min'";

/// Two builds that begin in the same moment both pass this. One then fails, and can be run again.
const NOBODY_BUILDS_IT: &str =
    "SELECT NOT EXISTS (SELECT FROM pg_stat_progress_create_index WHERE index_relid = to_regclass($1))";

/// It can be run again, whether an earlier try failed, succeeded or still runs.
pub(crate) async fn build(
    db: &DatabaseConnection,
    is_behind_pooler: bool,
    index: &str,
    sql: &str,
) -> Result<(), Error> {
    // The connection does not go back to the pool, so its settings and its lock end with it.
    let mut connection = db.get_postgres_connection_pool().acquire().await?.detach();
    let built = build_on(&mut connection, is_behind_pooler, index, sql).await;
    built.and(connection.close().await.map_err(Error::from))
}

async fn build_on(connection: &mut PgConnection, is_behind_pooler: bool, index: &str, sql: &str) -> Result<(), Error> {
    // To wait for the turn would be a deadlock, since the build that has it waits for every query that is older.
    let take_turn = if is_behind_pooler { NOBODY_BUILDS_IT } else { "SELECT pg_try_advisory_lock(0, hashtext($1))" };
    if !sqlx::query_scalar::<_, bool>(take_turn).bind(index).fetch_one(&mut *connection).await? {
        return Err(Error::Locked(index.to_owned()));
    }
    let is_valid = sqlx::query_scalar::<_, bool>("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass($1)");
    if is_valid.bind(index).fetch_optional(&mut *connection).await? == Some(true) {
        return Ok(());
    }
    // A build that was cut short leaves an index that no query can use.
    let drop_invalid = format!("DROP INDEX CONCURRENTLY IF EXISTS {index}");
    let session = (!is_behind_pooler).then(|| SESSION.to_owned());
    for statement in session.into_iter().chain([drop_invalid, sql.replace("{concurrently}", "CONCURRENTLY")]) {
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut *connection).await?;
    }
    Ok(())
}
