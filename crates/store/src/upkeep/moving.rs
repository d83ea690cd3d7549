//! Copies an SQLite database into an empty PostgreSQL one. The tables and their columns are read from the target's
//! catalogue, so a later migration needs no change here.

use anyhow::{Context, ensure};
use db::{Purpose, lift_timeouts, sql};
use futures_util::TryStreamExt;
use sea_orm::{ConnectionTrait, DatabaseTransaction, sqlx};

use crate::{Config, Database, Reader};

/// Rows are sent once their JSON is this large.
const BYTES_AT_ONCE: usize = 4 << 20;
/// Each database has its own record of its migrations.
const NOT_COPIED: &str = "seaql_migrations";
/// A new database has rows in these.
const SEEDED: [&str; 4] = ["event_log_marks", "ledger_seal", "result_progress", "template_id_floor"];

/// In the order of their creation, so that a table comes after those that it refers to.
const TABLES: &str = "SELECT relname::text FROM pg_class \
                      WHERE relkind = 'r' AND relnamespace = current_schema()::regnamespace ORDER BY oid";
const COLUMNS: &str = "SELECT attname::text, atttypid::regtype::text, attidentity <> '' FROM pg_attribute \
                       WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped";

/// It is one transaction, so a failure leaves the target with no data. `report` is given a table, and its rows so far.
pub async fn move_to_postgres(from: &Config, to: &Config, report: impl FnMut(&str, u64)) -> anyhow::Result<()> {
    let source = Database::open_existing(from).await?;
    ensure!(!sql::is_postgres(&source), "this command moves from SQLite; copy PostgreSQL with pg_dump");
    close_and_require_unused(source, from).await?;
    let target = Database::connect(to, Purpose::Command).await?;
    ensure!(sql::is_postgres(&target), "--to must start with postgres://");
    ensure!(!target.is_sharded(), "the target is sharded; move to a database that is not, and then run couponry shard");
    require_empty(&target).await?;
    target.migrate().await?;
    target.while_server_answers(copy_all(from, &target, report)).await
}

async fn copy_all(from: &Config, target: &Database, mut report: impl FnMut(&str, u64)) -> anyhow::Result<()> {
    let source = Database::open_existing(from).await?;
    // Nothing is written with this. It only keeps every other writer out.
    let source_lock = source.begin().await?;
    let txn = target.begin().await?;
    lift_timeouts(&txn).await?;
    // A copy that was cut off from the server keeps its rows, and so the next one waiting, for this long.
    txn.execute_unprepared("SET LOCAL idle_in_transaction_session_timeout = '5min'").await?;
    for table in copied_tables(&txn).await? {
        copy(&source, &txn, &table, &mut report).await.with_context(|| format!("cannot copy the table {table}"))?;
    }
    txn.execute_unprepared("ANALYZE").await?;
    source_lock.rollback().await?;
    // Couponry may have been started meanwhile.
    close_and_require_unused(source, from).await?;
    Ok(txn.commit().await?)
}

/// A running Couponry would go on writing to SQLite, and those writes would be left behind.
async fn close_and_require_unused(source: Database, config: &Config) -> anyhow::Result<()> {
    source.close().await;
    Database::connect(config, Purpose::Alone).await?.close().await;
    Ok(())
}

async fn require_empty(target: &Database) -> anyhow::Result<()> {
    for table in copied_tables(target).await?.iter().filter(|table| !SEEDED.contains(&table.as_str())) {
        let any_row = format!("SELECT 1 FROM {} LIMIT 1", quoted(table));
        let is_empty = target.query_one_raw(sql::statement(target, &any_row, [])).await?.is_none();
        ensure!(is_empty, "the target is not empty: its table {table} has rows");
    }
    Ok(())
}

async fn copied_tables(target: &impl ConnectionTrait) -> anyhow::Result<Vec<String>> {
    let tables = sql::rows::<String>(target, TABLES, []).await?.into_iter();
    Ok(tables.filter(|name| name != NOT_COPIED).collect())
}

async fn copy(
    source: &Database,
    target: &DatabaseTransaction,
    name: &str,
    report: &mut impl FnMut(&str, u64),
) -> anyhow::Result<()> {
    let table = quoted(name);
    let columns: Vec<(String, String, bool)> = sql::rows(target, COLUMNS, [table.as_str().into()]).await?;
    let fields: Vec<String> = columns.iter().map(|(name, kind, _)| json_field(name, kind)).collect();
    let select = sqlx::AssertSqlSafe(format!("SELECT json_object({}) FROM {table}", fields.join(", ")));
    let insert = format!(
        "INSERT INTO {table} OVERRIDING SYSTEM VALUE SELECT * FROM json_populate_recordset(NULL::{table}, $1::text::json)"
    );
    if SEEDED.contains(&name) {
        target.execute_unprepared(&format!("DELETE FROM {table}")).await?;
    }

    let readers = source.pools().readers;
    let mut found = sqlx::query_scalar::<_, String>(select).fetch(readers.get_sqlite_connection_pool());
    let (mut batch, mut bytes, mut copied, mut has_ended) = (Vec::new(), 0, 0, false);
    while !has_ended {
        let row = found.try_next().await?;
        (has_ended, bytes) = (row.is_none(), bytes + row.as_ref().map_or(0, String::len));
        batch.extend(row);
        if !batch.is_empty() && (has_ended || bytes >= BYTES_AT_ONCE) {
            let json = format!("[{}]", std::mem::take(&mut batch).join(","));
            copied += target.execute_raw(sql::statement(target, &insert, [json.into()])).await?.rows_affected();
            bytes = 0;
            report(name, copied);
        }
    }
    for (column, ..) in columns.iter().filter(|(.., is_numbered)| *is_numbered) {
        let go_on = format!("SELECT setval(pg_get_serial_sequence('{table}', '{column}'), max({column})) FROM {table}");
        target.execute_unprepared(&go_on).await?;
    }
    Ok(())
}

/// A name and a value for SQLite's `json_object`, in a form that PostgreSQL reads as this type.
fn json_field(name: &str, kind: &str) -> String {
    let column = quoted(name);
    match kind {
        "uuid" => format!("'{name}', nullif(hex({column}), '')"),
        "bytea" => format!(r"'{name}', iif({column} IS NULL, NULL, '\x' || hex({column}))"),
        // JSON would get only 15 digits.
        "double precision" => format!("'{name}', quote({column})"),
        _ => format!("'{name}', {column}"),
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
