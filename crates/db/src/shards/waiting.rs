//! Lets a statement see every transaction that committed before it began, as it does on one server.
//!
//! Citus commits on the coordinator first, which frees the rows that were locked there, and then tells the workers. A worker
//! that crashed in between is told seconds after it is back. Until then the transaction is prepared there and invisible, so
//! the next holder of a template's lock could count too few coupons. A statement therefore first waits for whatever is
//! prepared on the workers that it reads. Such a transaction takes no more locks, so this cannot deadlock.

use sea_orm::sea_query::{Expr, SelectStatement};
use sea_orm::{DbBackend, DbErr, Statement};

use super::placement::Sharding;
use crate::reader::Reader;

/// A worker works this out once for each shard, before it reads any row. It is never true.
const WAIT: &str = "NOT await_prepared_transactions()";
const NEEDS_NO_WAIT: &str = "/* no wait */ ";

/// What to run before a statement: a wait on every shard of its tables, unless it is marked with [`without_wait`].
pub(crate) fn before(sharding: &Sharding, statement: &Statement) -> Vec<Statement> {
    if statement.sql.starts_with(NEEDS_NO_WAIT) {
        return Vec::new();
    }
    sharding.named_in(&statement.sql).into_iter().map(on_every_shard_of).collect()
}

pub fn on_every_shard_of(table: &str) -> Statement {
    without_wait(Statement::from_string(DbBackend::Postgres, format!("SELECT 1 FROM {table} WHERE {WAIT}")))
}

/// For a statement that has waited already, or that changes rows which its transaction has read under their lock.
pub(crate) fn without_wait(statement: Statement) -> Statement {
    Statement { sql: format!("{NEEDS_NO_WAIT}{}", statement.sql), ..statement }
}

/// Waits on only the shards that the select's conditions lead to, and gives its statement. It must read no others.
pub(crate) async fn on_own_shards(sql: &impl Reader, select: &SelectStatement) -> Result<Statement, DbErr> {
    let statement = sql.get_database_backend().build(select);
    if sql.sharding().is_none_or(|sharding| sharding.named_in(&statement.sql).is_empty()) {
        return Ok(statement);
    }
    let mut wait = select.clone();
    wait.clear_selects().expr(Expr::cust("1")).clear_order_by().reset_limit().and_where(Expr::cust(WAIT));
    sql.execute_raw(without_wait(DbBackend::Postgres.build(&wait))).await?;
    Ok(without_wait(statement))
}
