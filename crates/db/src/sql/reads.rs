//! Several selects that cost one round trip. PostgreSQL runs them as one statement, and so on one snapshot. SQLite has
//! no round trips to save, and Citus would take them apart, so those run them in turn. Each is read as [`super::by_key`] does.

use std::marker::PhantomData;

use sea_orm::sea_query::{Expr, Query, SelectStatement};
use sea_orm::{DbErr, FromQueryResult, QueryResult, QueryTrait};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};

use super::statements::is_postgres;
use crate::reader::Reader;
use crate::shards::locking::RowLock;
use crate::shards::waiting;

#[derive(Default)]
pub struct Reads(Vec<(SelectStatement, Option<RowLock>)>);

/// Stands for the rows of one select until they are read.
pub struct Pending<Row>(Option<usize>, PhantomData<Row>);

pub enum Results {
    /// One row, with a JSON array for each select.
    Together(QueryResult),
    Apart(Vec<Vec<QueryResult>>),
}

impl Reads {
    /// `None` gives no rows, and costs nothing.
    pub fn add<Row>(&mut self, select: Option<impl QueryTrait<QueryStatement = SelectStatement>>) -> Pending<Row> {
        self.add_locking(select, None)
    }

    pub fn add_locking<Row>(
        &mut self,
        select: Option<impl QueryTrait<QueryStatement = SelectStatement>>,
        lock: Option<RowLock>,
    ) -> Pending<Row> {
        let index = select.is_some().then_some(self.0.len());
        self.0.extend(select.map(|select| (select.into_query(), lock)));
        Pending(index, PhantomData)
    }

    pub async fn run(self, sql: &impl Reader) -> Result<Results, DbErr> {
        if !is_postgres(sql) || sql.is_sharded() || self.0.is_empty() {
            let mut results = Vec::with_capacity(self.0.len());
            for (select, lock) in self.0 {
                results.push(match lock {
                    Some(lock) => lock.take(sql, select).await?,
                    None => sql.query_all_raw(waiting::on_own_shards(sql, &select).await?).await?,
                });
            }
            return Ok(Results::Apart(results));
        }
        let mut all = Query::select();
        for (mut select, lock) in self.0 {
            if let Some(lock) = lock {
                lock.add_to(&mut select);
            }
            let as_json = Expr::cust("CAST(coalesce(json_agg(selected), '[]') AS text)");
            all.expr(Query::select().expr(as_json).from_subquery(select, "selected").take());
        }
        let row = sql.query_one(&all).await?;
        Ok(Results::Together(row.ok_or(DbErr::RecordNotFound("the row of a combined read".to_owned()))?))
    }
}

impl Results {
    pub fn rows<Row: FromQueryResult + DeserializeOwned>(&self, pending: Pending<Row>) -> Result<Vec<Row>, DbErr> {
        let Some(index) = pending.0 else { return Ok(Vec::new()) };
        match self {
            Self::Together(row) => serde_json::from_str(&row.try_get_by_index::<String>(index)?)
                .map_err(|error| DbErr::Json(error.to_string())),
            Self::Apart(results) => results[index].iter().map(|row| Row::from_query_result(row, "")).collect(),
        }
    }
}

/// Reads a `bytea` as PostgreSQL writes it in JSON: `\x` and hexadecimal digits.
pub fn bytes_from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    hex::decode(String::deserialize(deserializer)?.trim_start_matches("\\x")).map_err(D::Error::custom)
}

/// [`bytes_from_json`] for a column that may be null.
pub fn optional_bytes_from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<u8>>, D::Error> {
    #[derive(Deserialize)]
    struct Bytes(#[serde(deserialize_with = "bytes_from_json")] Vec<u8>);
    Ok(Option::<Bytes>::deserialize(deserializer)?.map(|bytes| bytes.0))
}
