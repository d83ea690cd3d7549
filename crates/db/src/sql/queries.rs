//! Parts of queries that PostgreSQL, Citus and SQLite want in different forms.

use sea_orm::sea_query::{Expr, Func, LockBehavior, LockType, Query, SelectStatement};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, Condition, ConnectionTrait, DbBackend, DbErr, EntityTrait, FromQueryResult,
    IntoActiveModel, Iterable, QueryFilter, QuerySelect, QueryTrait, Select, Statement, TryGetableMany, Value,
};
use uuid::Uuid;

use super::statements::{MAX_BOUND_VALUES, is_postgres, statement};
use crate::reader::Reader;
use crate::shards::waiting;
use crate::transaction::Txn;

/// `column IN values`. PostgreSQL gets one array, so that it prepares one statement for every length. The subquery hides
/// the length from the planner, which would otherwise plan again each time that it saw a short array. Citus must see the
/// values, in order to choose the shards.
pub fn any_of<T>(sql: &impl Reader, column: impl ColumnTrait, values: Vec<T>) -> Expr
where
    T: Into<Value>,
    Vec<T>: Into<Value>,
{
    if is_postgres(sql) {
        let text = if sql.is_sharded() { "$1 = ANY($2)" } else { "$1 = ANY(coalesce((SELECT $2)))" };
        Expr::cust_with_exprs(text, [column.into_expr(), Expr::val(values)])
    } else {
        column.is_in(values.into_iter().map(Into::<Value>::into))
    }
}

/// [`any_of`] for typed ids.
pub fn any_id(sql: &impl Reader, column: impl ColumnTrait, ids: impl IntoIterator<Item: Into<Uuid>>) -> Expr {
    any_of(sql, column, ids.into_iter().map(Into::into).collect::<Vec<Uuid>>())
}

/// `column NOT IN ids`. With no ids it is true.
pub fn no_id(sql: &impl Reader, column: impl ColumnTrait, ids: &[impl Into<Uuid> + Copy]) -> Condition {
    let listed = || Condition::all().add(any_id(sql, column, ids.iter().copied()));
    Condition::all().add_option((!ids.is_empty()).then(|| listed().not()))
}

/// `column IN (select)`. PostgreSQL gets an array, so that no plan can turn it into a join that reads the whole table.
pub fn any_selected(sql: &impl ConnectionTrait, column: impl ColumnTrait, select: SelectStatement) -> Expr {
    if is_postgres(sql) {
        Expr::cust_with_exprs("$1 = ANY(ARRAY $2)", [column.into_expr(), select.into()])
    } else {
        column.in_subquery(select)
    }
}

/// The same condition, hidden in a function, so that no plan can prefer its index to that of a narrower one.
pub fn without_index(condition: impl Into<Expr>) -> Expr {
    Func::coalesce([condition.into(), Expr::cust("FALSE")]).into()
}

/// A condition that changes no result, and only tells Citus which shards have the rows.
pub fn placed_by(sql: &impl Reader, column: impl ColumnTrait, values: impl Iterator<Item = String>) -> Condition {
    Condition::all().add_option(sql.is_sharded().then(|| any_of(sql, column, distinct(values))))
}

/// For a busy path. With shards, it involves only those that the select's conditions lead to, and must read no others.
pub async fn by_key<E: EntityTrait>(sql: &impl Reader, select: Select<E>) -> Result<Vec<E::Model>, DbErr> {
    E::Model::find_by_statement(waiting::on_own_shards(sql, select.as_query()).await?).all(sql).await
}

/// [`by_key`] for a select of some columns.
pub async fn tuples_by_key<Row: TryGetableMany>(
    sql: &impl Reader,
    select: Select<impl EntityTrait>,
) -> Result<Vec<Row>, DbErr> {
    let rows = sql.query_all_raw(waiting::on_own_shards(sql, select.as_query()).await?).await?;
    rows.iter().map(|row| row.try_get_many_by_index()).collect()
}

/// Sets a column in the rows that match. Citus cannot change the column that places a row, so it gets a new row.
pub async fn set_placing_column<E: EntityTrait>(
    txn: &Txn,
    rows: Expr,
    column: &'static str,
    value: &str,
) -> Result<(), DbErr> {
    let table = E::default().table_name();
    if !txn.is_sharded() {
        let mut update = Query::update();
        return txn.execute(update.table(table).value(column, value).and_where(rows)).await.map(drop);
    }
    let Statement { sql: delete, values, .. } = E::delete_many().filter(rows).build(DbBackend::Postgres);
    let values: Vec<Value> = values.into_iter().flatten().chain([value.into()]).collect();
    let changed = format!("to_jsonb(moved) || jsonb_build_object('{column}', ${})", values.len());
    let text = format!(
        "WITH moved AS ({delete} RETURNING *) \
         INSERT INTO {table} SELECT changed.* FROM moved, jsonb_populate_record(NULL::{table}, {changed}) AS changed"
    );
    txn.execute_raw(statement(txn, &text, values)).await.map(drop)
}

/// In order, and each once.
pub fn distinct<T: Ord>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(values))
}

/// The [`distinct`] values, unless there are none and so nothing to ask the database.
pub fn nonempty<T: Ord>(values: impl IntoIterator<Item = T>) -> Option<Vec<T>> {
    Some(distinct(values)).filter(|values| !values.is_empty())
}

/// Locks the selected rows against other writers, but lets foreign keys to them pass.
pub fn for_writing<E: EntityTrait>(select: Select<E>) -> Select<E> {
    select.lock(LockType::NoKeyUpdate)
}

/// [`for_writing`], but passing over the rows that another transaction has.
pub fn for_writing_if_free<E: EntityTrait>(select: Select<E>) -> Select<E> {
    select.lock_with_behavior(LockType::NoKeyUpdate, LockBehavior::SkipLocked)
}

/// Inserts whole rows, in as many statements as their number needs.
pub async fn insert<Row, Active>(txn: &Txn, rows: impl IntoIterator<Item = Row>) -> Result<(), DbErr>
where
    Row: IntoActiveModel<Active>,
    Active: ActiveModelTrait + Send,
    <Active::Entity as EntityTrait>::Model: IntoActiveModel<Active>,
{
    let rows_per_statement = MAX_BOUND_VALUES / <Active::Entity as EntityTrait>::Column::iter().count();
    let mut rows: Vec<Active> = rows.into_iter().map(IntoActiveModel::into_active_model).collect();
    while !rows.is_empty() {
        let rest = rows.split_off(rows_per_statement.min(rows.len()));
        Active::Entity::insert_many(std::mem::replace(&mut rows, rest)).exec_without_returning(txn).await?;
    }
    Ok(())
}

/// Removes every row, in a time that does not depend on their number.
pub async fn empty<E: EntityTrait>(txn: &Txn) -> Result<(), DbErr> {
    let verb = if is_postgres(txn) { "TRUNCATE" } else { "DELETE FROM" };
    txn.execute_unprepared(&format!("{verb} {}", E::default().table_name())).await.map(drop)
}

/// Whether `select` has at least this many rows.
pub async fn reaches<E: EntityTrait>(sql: &impl ConnectionTrait, select: Select<E>, count: u64) -> Result<bool, DbErr> {
    Ok(select.offset(count - 1).one(sql).await?.is_some())
}

/// `column = value`, where `None` matches null.
pub fn equals_or_null(column: impl ColumnTrait, value: Option<&str>) -> Expr {
    value.map_or(column.is_null(), |value| column.eq(value))
}
