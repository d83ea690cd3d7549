//! Changes to several tables that cost one round trip. PostgreSQL runs them as one prepared statement, whose text does
//! not depend on the number of rows. SQLite has no round trips to save, and Citus would take them apart, so those run
//! them in turn.
//!
//! A row is a sea-orm active model: its `Unchanged` fields are its key, and its `Set` fields are what is written. The
//! rows of one call must all have the same fields.

use std::fmt::Write;

use sea_orm::sea_query::{Expr, Query};
use sea_orm::{
    ActiveModelTrait, ActiveValue, ColumnTrait, ConnectionTrait, DbBackend, DbErr, EntityName, EntityTrait, IdenStatic,
    IntoActiveModel, Iterable, Value,
};

use super::statements::{MAX_BOUND_VALUES, is_postgres, statement};
use crate::reader::Reader;
use crate::shards::waiting;
use crate::transaction::Txn;

/// The changes take effect in the order of the calls.
#[derive(Default)]
pub struct Writes {
    first: Option<ByHand>,
    changes: Vec<Change>,
}

/// A statement that changes so many rows of a table. It is not for shards.
pub struct ByHand {
    pub table: &'static str,
    pub text: &'static str,
    pub values: Vec<Value>,
    pub rows: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Insert,
    Update,
    Increase,
    InsertOrIncrease,
    Delete,
}

struct Change {
    verb: Verb,
    table: &'static str,
    columns: Vec<Column>,
    rows: usize,
}

struct Column {
    name: &'static str,
    is_key: bool,
    is_nullable: bool,
    values: Vec<Value>,
}

impl Writes {
    pub fn starting_with(first: ByHand) -> Self {
        Self { first: Some(first), changes: Vec::new() }
    }

    pub fn insert<Active: ActiveModelTrait>(&mut self, rows: Vec<impl IntoActiveModel<Active>>) {
        self.push(Verb::Insert, rows.into_iter().map(IntoActiveModel::into_active_model).collect());
    }

    pub fn update(&mut self, rows: Vec<impl ActiveModelTrait>) {
        self.push(Verb::Update, rows);
    }

    /// Adds the `Set` fields to what the rows have.
    pub fn increase(&mut self, rows: Vec<impl ActiveModelTrait>) {
        self.push(Verb::Increase, rows);
    }

    pub fn insert_or_increase(&mut self, rows: Vec<impl ActiveModelTrait>) {
        self.push(Verb::InsertOrIncrease, rows);
    }

    pub fn delete(&mut self, rows: Vec<impl ActiveModelTrait>) {
        self.push(Verb::Delete, rows);
    }

    fn push<Active: ActiveModelTrait>(&mut self, verb: Verb, mut rows: Vec<Active>) {
        if rows.is_empty() {
            return;
        }
        let mut columns = Vec::new();
        for column in <Active::Entity as EntityTrait>::Column::iter() {
            let fields: Vec<_> = rows.iter_mut().map(|row| row.take(column)).collect();
            let is_key = fields.iter().all(ActiveValue::is_unchanged);
            let values: Vec<_> = fields.into_iter().filter_map(ActiveValue::into_value).collect();
            if !values.is_empty() {
                columns.push(Column { name: column.as_str(), is_key, is_nullable: column.def().is_null(), values });
            }
        }
        self.changes.push(Change { verb, table: Active::Entity::default().table_name(), columns, rows: rows.len() });
    }

    /// Fails if a row that is to be changed does not exist: the caller has locked them all.
    pub async fn run(self, txn: &Txn) -> Result<(), DbErr> {
        let Self { first, changes } = self;
        let sizes = first.iter().map(|it| (it.table, it.rows)).chain(changes.iter().map(|it| (it.table, it.rows)));
        let expected = Vec::from_iter(sizes.map(|(table, rows)| (table, rows as u64)));
        let affected = if is_postgres(txn) && !txn.is_sharded() {
            run_together(txn, first, changes).await?
        } else {
            let mut affected = Vec::new();
            if let Some(ByHand { text, values, .. }) = first {
                affected.push(txn.execute_raw(statement(txn, text, values)).await?.rows_affected());
            }
            affected.extend(match txn.is_sharded() {
                true => run_on_shards(txn, changes).await?,
                false => run_on_sqlite(txn, changes).await?,
            });
            affected
        };
        match expected.into_iter().zip(affected).find(|((_, expected), affected)| expected != affected) {
            None => Ok(()),
            Some(((table, expected), affected)) => {
                Err(DbErr::Custom(format!("{affected} rows of {table} were written, and not {expected}")))
            }
        }
    }
}

async fn run_together(txn: &Txn, first: Option<ByHand>, changes: Vec<Change>) -> Result<Vec<u64>, DbErr> {
    let before = usize::from(first.is_some());
    let count = before + changes.len();
    if count == 0 {
        return Ok(Vec::new());
    }
    let start = |ByHand { text, values, .. }| (format!("WITH change0 AS ({text} RETURNING 1)"), values);
    let (mut text, mut values) = first.map(start).unwrap_or_default();
    for (index, mut change) in (before..).zip(changes) {
        let (rows, narrowed) = change.bind_as_arrays(&mut values, None);
        // The parts of one statement run in no set order, unless one reads the rows of another.
        let after_previous = index.checked_sub(1).map(|it| format!(" WHERE (SELECT count(*) FROM change{it}) >= 0"));
        let sql = change.sql(&(rows + &after_previous.unwrap_or_default()), &narrowed, true);
        let _ = write!(text, "{} change{index} AS ({sql} RETURNING 1)", if index == 0 { "WITH" } else { "," });
    }
    let counts: Vec<_> = (0..count).map(|index| format!("(SELECT count(*) FROM change{index})")).collect();
    let row = txn.query_one_raw(statement(txn, &format!("{text} SELECT {}", counts.join(", ")), values)).await?;
    let row = row.ok_or(DbErr::RecordNotUpdated)?;
    (0..count).map(|index| Ok(row.try_get_by_index::<i64>(index)?.unsigned_abs())).collect()
}

async fn run_on_shards(txn: &Txn, changes: Vec<Change>) -> Result<Vec<u64>, DbErr> {
    let mut counts = Vec::with_capacity(changes.len());
    for mut change in changes {
        let (mut values, placing) =
            (Vec::new(), txn.sharding().and_then(|it| it.of(change.table)).map(|placed| placed.column));
        if change.verb == Verb::Insert && placing.is_some() {
            counts.push(insert_as_values(txn, change).await?);
            continue;
        }
        let (rows, narrowed) = change.bind_as_arrays(&mut values, placing);
        let write = statement(txn, &change.sql(&rows, &narrowed, true), values);
        counts.push(txn.execute_raw(waiting::without_wait(write)).await?.rows_affected());
    }
    Ok(counts)
}

/// `shards::commit::before` says why these are not sent as arrays.
async fn insert_as_values(txn: &Txn, Change { table, columns, rows, .. }: Change) -> Result<u64, DbErr> {
    let names: Vec<_> = columns.iter().map(|column| column.name).collect();
    let mut columns: Vec<_> = columns.into_iter().map(|column| column.values.into_iter()).collect();
    let (rows_at_once, mut affected) = (MAX_BOUND_VALUES / names.len(), 0);
    for first in (0..rows).step_by(rows_at_once) {
        let mut insert = Query::insert().into_table(table).columns(names.iter().copied()).to_owned();
        for _ in first..rows.min(first + rows_at_once) {
            let row = columns.iter_mut().filter_map(Iterator::next).map(Expr::val);
            insert.values(row).map_err(|error| DbErr::Custom(error.to_string()))?;
        }
        affected += txn.execute_raw(waiting::without_wait(DbBackend::Postgres.build(&insert))).await?.rows_affected();
    }
    Ok(affected)
}

async fn run_on_sqlite(txn: &Txn, changes: Vec<Change>) -> Result<Vec<u64>, DbErr> {
    let mut counts = Vec::with_capacity(changes.len());
    for mut change in changes {
        let width = change.columns.len();
        let fields =
            change.columns.iter().zip(1..).map(|(column, number)| format!("column{number} AS {}", column.name));
        let (fields, one_row) = (fields.collect::<Vec<_>>().join(", "), format!("({})", vec!["?"; width].join(", ")));
        let mut columns: Vec<_> =
            change.columns.iter_mut().map(|it| std::mem::take(&mut it.values).into_iter()).collect();
        let (mut left, mut affected) = (change.rows, 0);
        while left > 0 {
            let count = left.min(MAX_BOUND_VALUES / width);
            let mut values = Vec::with_capacity(count * width);
            (0..count).for_each(|_| values.extend(columns.iter_mut().filter_map(Iterator::next)));
            let rows = format!("SELECT {fields} FROM (VALUES {})", vec![one_row.as_str(); count].join(", "));
            affected += txn.execute_raw(statement(txn, &change.sql(&rows, "", false), values)).await?.rows_affected();
            left -= count;
        }
        counts.push(affected);
    }
    Ok(counts)
}

impl Change {
    /// Moves the columns into `values`, and gives the `rows` and the `narrowed` of [`Change::sql`]. A key that is the `placing`
    /// column leads Citus to the rows' shards.
    fn bind_as_arrays(&mut self, values: &mut Vec<Value>, placing: Option<&str>) -> (String, String) {
        let first_key = self.columns.iter().find(|column| column.is_key).map(|column| column.name);
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        let mut narrowed = String::new();
        for Column { name, is_key, is_nullable, values: column, .. } in &mut self.columns {
            let mut bind = |alias: String, array: Value| {
                values.push(array);
                // In the select list, `unnest` passes rows straight on. In FROM, it first stores each column.
                arrays.push(format!("unnest(${}) AS {alias}", values.len()));
                values.len()
            };
            // The driver cannot bind an array that holds a null.
            if *is_nullable {
                bind(format!("has_{name}"), column.iter().map(Value::is_some).collect::<Vec<_>>().into());
                column.iter_mut().filter(|value| !value.is_some()).for_each(|value| *value = value.dummy_value());
                fields.push(format!("CASE WHEN has_{name} THEN {name} END AS {name}"));
            } else {
                fields.push((*name).to_owned());
            }
            let array = Value::Array(column[0].array_type(), Some(Box::new(std::mem::take(column))));
            let parameter = bind((*name).to_owned(), array);
            // Without this, a plan that was cached while the table was small would go on reading all of it.
            if first_key == Some(name) || *is_key && placing == Some(name) {
                let _ = write!(narrowed, " AND {}.{name} = ANY(${parameter})", self.table);
            }
        }
        (format!("SELECT {} FROM (SELECT {}) AS bound", fields.join(", "), arrays.join(", ")), narrowed)
    }

    /// `rows` is a select that gives the rows under their columns' names. `narrowed` is added to the search for them.
    fn sql(&self, rows: &str, narrowed: &str, on_postgres: bool) -> String {
        let table = self.table;
        let list = |is_key: Option<bool>, separator: &str, write: &dyn Fn(&str) -> String| {
            let columns = self.columns.iter().filter(|column| is_key.is_none_or(|is_key| column.is_key == is_key));
            columns.map(|column| write(column.name)).collect::<Vec<_>>().join(separator)
        };
        let (all, keys) = (list(None, ", ", &str::to_owned), list(Some(true), ", ", &str::to_owned));
        let matching = list(Some(true), " AND ", &|name| format!("{table}.{name} = given.{name}")) + narrowed;
        let sums = |added: &str| list(Some(false), ", ", &|name| format!("{name} = {table}.{name} + {added}.{name}"));
        match self.verb {
            Verb::Insert => format!("INSERT INTO {table} ({all}) {rows}"),
            Verb::Update => {
                let changes = list(Some(false), ", ", &|name| format!("{name} = given.{name}"));
                format!("UPDATE {table} SET {changes} FROM ({rows}) AS given WHERE {matching}")
            }
            Verb::Increase => format!("UPDATE {table} SET {} FROM ({rows}) AS given WHERE {matching}", sums("given")),
            // Without a WHERE, SQLite takes the ON for a join's.
            Verb::InsertOrIncrease => format!(
                "INSERT INTO {table} ({all}) SELECT * FROM ({rows}) AS given WHERE true \
                 ON CONFLICT ({keys}) DO UPDATE SET {}",
                sums("excluded")
            ),
            Verb::Delete if on_postgres => format!("DELETE FROM {table} USING ({rows}) AS given WHERE {matching}"),
            Verb::Delete => format!("DELETE FROM {table} WHERE ({keys}) IN ({rows})"),
        }
    }
}
