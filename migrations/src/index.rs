//! Builds a PostgreSQL index while its table is read and written.

use sea_orm::DatabaseConnection;
use sea_orm::sqlx::{self, AssertSqlSafe, Connection, PgConnection};

use crate::Error;

/// The build waits for the transactions that began before it, as for locks, and nothing else waits for the build.
const SESSION: &str = "SET statement_timeout = 0; SET lock_timeout = '10min'";

/// It can be run again, whether an earlier try failed, succeeded or still runs.
pub(crate) async fn build(db: &DatabaseConnection, index: &str, sql: &str) -> Result<(), Error> {
    // The connection does not go back to the pool, so its settings and its lock end with it.
    let mut connection = db.get_postgres_connection_pool().acquire().await?.detach();
    let built = build_on(&mut connection, index, sql).await;
    built.and(connection.close().await.map_err(Error::from))
}

async fn build_on(connection: &mut PgConnection, index: &str, sql: &str) -> Result<(), Error> {
    // To wait for this lock would be a deadlock, since the build of its holder waits for every query that is older.
    let take_turn = sqlx::query_scalar::<_, bool>("SELECT pg_try_advisory_lock(0, hashtext($1))").bind(index);
    if !take_turn.fetch_one(&mut *connection).await? {
        return Err(Error::Locked(index.to_owned()));
    }
    let is_valid = sqlx::query_scalar::<_, bool>("SELECT indisvalid FROM pg_index WHERE indexrelid = to_regclass($1)");
    if is_valid.bind(index).fetch_optional(&mut *connection).await? == Some(true) {
        return Ok(());
    }
    // A build that was cut short leaves an index that no query can use.
    let drop_invalid = format!("DROP INDEX CONCURRENTLY IF EXISTS {index}");
    for statement in [SESSION.to_owned(), drop_invalid, sql.replace("{concurrently}", "CONCURRENTLY")] {
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut *connection).await?;
    }
    Ok(())
}
