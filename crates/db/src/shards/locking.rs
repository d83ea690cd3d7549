//! Locking the rows of a placed table. Citus locks the rows of one shard in a statement, so the shards take turns, in a fixed order.

use std::collections::BTreeMap;

use sea_orm::sea_query::{Expr, LockBehavior, LockType, Order, Query, SelectStatement};
use sea_orm::{DbBackend, DbErr, EntityTrait, FromQueryResult, QueryResult, QueryTrait, Select};
use uuid::Uuid;

use super::waiting;
use crate::reader::Reader;
use crate::transaction::Txn;

/// A lock against other writers on the rows of a table that has an `id`.
#[derive(Clone, Copy)]
pub struct RowLock {
    table: &'static str,
    /// `None` waits for a row that another transaction has.
    when_taken: Option<LockBehavior>,
}

/// Reads the selected rows, and keeps other writers off them.
pub async fn rows<E: EntityTrait>(
    txn: &Txn,
    select: Select<E>,
    when_taken: Option<LockBehavior>,
) -> Result<Vec<E::Model>, DbErr> {
    let rows = RowLock::on::<E>(when_taken).take(txn, select.into_query()).await?;
    rows.iter().map(|row| E::Model::from_query_result(row, "")).collect()
}

impl RowLock {
    pub fn on<E: EntityTrait>(when_taken: Option<LockBehavior>) -> Self {
        Self { table: E::default().table_name(), when_taken }
    }

    pub fn add_to(self, select: &mut SelectStatement) {
        match self.when_taken {
            Some(behavior) => select.lock_with_behavior(LockType::NoKeyUpdate, behavior),
            None => select.lock(LockType::NoKeyUpdate),
        };
    }

    pub async fn take(self, sql: &impl Reader, mut select: SelectStatement) -> Result<Vec<QueryResult>, DbErr> {
        let Some(column) = sql.sharding().and_then(|sharding| sharding.of(self.table)).map(|placed| placed.column)
        else {
            self.add_to(&mut select);
            return sql.query_all(&select).await;
        };
        let mut keys = select.clone();
        let shard = format!("get_shard_id_for_distribution_column('{}', {column})", self.table);
        keys.clear_selects().exprs([shard, "id".to_owned(), column.to_owned()].map(Expr::cust));
        let mut shards = BTreeMap::<i64, (Vec<Uuid>, Vec<String>)>::new();
        for row in sql.query_all_raw(waiting::on_own_shards(sql, &keys).await?).await? {
            let (shard, id, value): (i64, Uuid, String) = row.try_get_many_by_index()?;
            shards.entry(shard).or_default().extend([(id, value)]);
        }
        let mut locked: Vec<Uuid> = Vec::new();
        for (ids, values) in shards.into_values() {
            // Without the select's own conditions, in which Citus would find more shards.
            let these =
                Expr::cust_with_exprs(format!("id = ANY($1) AND {column} = ANY($2)"), [ids.into(), values.into()]);
            let mut lock =
                Query::select().column("id").from(self.table).and_where(these).order_by("id", Order::Asc).take();
            self.add_to(&mut lock);
            for row in sql.query_all_raw(waiting::without_wait(DbBackend::Postgres.build(&lock))).await? {
                locked.push(row.try_get_by_index(0)?);
            }
        }
        if locked.is_empty() {
            return Ok(Vec::new());
        }
        // A row may have stopped matching while its lock was waited for.
        select.and_where(Expr::cust_with_values("id = ANY($1)", [locked]));
        sql.query_all_raw(waiting::without_wait(DbBackend::Postgres.build(&select))).await
    }
}
