//! The ids that customers had as guests. Each means the account that it was merged into.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use db::sql;
use db::sql::Reads;
use sea_orm::sea_query::{Expr, OnConflict};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, Select};

use crate::identity::tables::merged_customer::{Column, Entity, Model};
use crate::platform::idempotency::{Idempotency, Records};
use crate::{Reader, Result, Txn};

/// The accounts of those of some ids that are former ones.
#[derive(Default)]
pub struct Accounts(HashMap<String, String>);

impl Accounts {
    pub async fn read<'i>(sql: &impl Reader, ids: impl IntoIterator<Item = &'i str>) -> Result<Self> {
        let Some(select) = Self::select(sql, ids) else { return Ok(Self::default()) };
        Ok(Self::of(sql::by_key(sql, select).await?))
    }

    /// In one round trip with the records of some requests.
    pub async fn read_with_records(
        sql: &impl Reader,
        ids: Vec<&str>,
        requests: Vec<Idempotency>,
    ) -> Result<(Self, Records)> {
        let mut reads = Reads::default();
        let (accounts, records) = (reads.add(Self::select(sql, ids)), reads.add(Records::select(sql, requests)));
        let results = reads.run(sql).await?;
        Ok((Self::of(results.rows(accounts)?), Records::of(results.rows(records)?)))
    }

    /// Also gives the other former ids of those of the ids that are accounts.
    pub async fn read_both_ways(sql: &impl Reader, ids: &[&str]) -> Result<Self> {
        let among = |column| sql::any_of(sql, column, Vec::from_iter(ids.iter().map(|id| (*id).to_owned())));
        Ok(Self::of(remembered().filter(among(Column::CustomerId).or(among(Column::MergedInto))).all(sql).await?))
    }

    pub(crate) fn select<'i>(sql: &impl Reader, ids: impl IntoIterator<Item = &'i str>) -> Option<Select<Entity>> {
        let ids = sql::nonempty(ids.into_iter().map(String::from))?;
        Some(remembered().filter(sql::any_of(sql, Column::CustomerId, ids)))
    }

    pub(crate) fn of(rows: Vec<Model>) -> Self {
        Self(rows.into_iter().map(|row| (row.customer_id, row.merged_into)).collect())
    }

    pub fn get(&self, id: &str) -> Option<&str> {
        self.0.get(id).map(String::as_str)
    }

    /// Whom the id means.
    pub fn resolve<'a>(&'a self, id: &'a str) -> &'a str {
        self.get(id).unwrap_or(id)
    }

    pub fn former_ids(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Each as often as it has former ids here.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(String::as_str)
    }
}

fn remembered() -> Select<Entity> {
    Entity::find().filter(Expr::cust("means_account"))
}

/// Whom the id means.
pub async fn account_of(sql: &impl Reader, id: &str) -> Result<String> {
    Ok(Accounts::read(sql, [id]).await?.resolve(id).to_owned())
}

pub(crate) async fn of_account(sql: &impl Reader, account: &str) -> Result<Vec<String>> {
    let own = remembered().filter(Column::MergedInto.eq(account)).order_by_asc(Column::CustomerId);
    Ok(own.select_only().column(Column::CustomerId).into_tuple().all(sql).await?)
}

/// The guest may have been the account of earlier merges, whose guests follow it.
pub(crate) async fn record(txn: &Txn, guest: &str, account: &str, settle_at: Option<DateTime<Utc>>) -> Result<()> {
    let mut rows = Entity::find().filter(Column::MergedInto.eq(guest)).all(txn).await?;
    Entity::delete_many().filter(Column::MergedInto.eq(guest)).exec(txn).await?;
    rows.retain(|row| row.customer_id != guest);
    rows.push(Model { customer_id: guest.to_owned(), merged_into: String::new(), means_account: true, settle_at });
    let rows = rows.into_iter().map(|row| Model { merged_into: account.to_owned(), ..row }.into_active_model());
    let mut anew = OnConflict::columns([Column::CustomerId, Column::MergedInto]);
    anew.update_columns([Column::MeansAccount, Column::SettleAt]);
    Entity::insert_many(rows).on_conflict(anew).exec_without_returning(txn).await?;
    Ok(())
}

/// The guest and the account that are next to be merged once more, and when.
pub(crate) async fn next_to_settle(sql: &impl Reader) -> Result<Option<(String, String, DateTime<Utc>)>> {
    let waiting = Entity::find().filter(Column::SettleAt.is_not_null()).order_by_asc(Column::SettleAt).select_only();
    Ok(waiting.columns([Column::CustomerId, Column::MergedInto, Column::SettleAt]).into_tuple().one(sql).await?)
}

pub(crate) async fn mark_settled(txn: &Txn, guest: &str) -> Result<()> {
    let settled = Entity::update_many().col_expr(Column::SettleAt, Expr::val(None::<DateTime<Utc>>));
    settled.filter(Column::CustomerId.eq(guest)).exec(txn).await?;
    Ok(())
}

pub(crate) async fn forget(txn: &Txn, customer_id: &str) -> Result<()> {
    let naming = Column::CustomerId.eq(customer_id).or(Column::MergedInto.eq(customer_id));
    Entity::delete_many().filter(naming).exec(txn).await?;
    Ok(())
}

/// Everybody who has taken over coupons of these customers, also in a merge that is not remembered.
pub(crate) async fn heirs_of(sql: &impl Reader, customers: &[&str]) -> Result<Vec<String>> {
    let guests = sql::any_of(sql, Column::CustomerId, customers.iter().map(|id| (*id).to_owned()).collect::<Vec<_>>());
    Ok(Entity::find().filter(guests).all(sql).await?.into_iter().map(|row| row.merged_into).collect())
}

/// All the ids that mean the account.
pub(crate) async fn with_own(sql: &impl Reader, account: &str) -> Result<Vec<String>> {
    Ok(of_account(sql, account).await?.into_iter().chain([account.to_owned()]).collect())
}
