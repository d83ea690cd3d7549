//! What is set once for the whole platform, as JSON documents.

use db::sql;
use domain::discovery::check_in::CheckInRewards;
use sea_orm::sea_query::OnConflict;
use sea_orm::{EntityTrait, IntoActiveModel};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::tables::setting::{Column, Entity, Model};
use crate::{Database, Reader, Result, Txn, locks};

const REWARDS: &str = "check_in_rewards";
const SIGN_IN_SECRET: &str = "sign_in_secret";
const IS_SAMPLE: &str = "is_sample";

pub async fn rewards(sql: &impl Reader) -> Result<CheckInRewards> {
    Ok(read(sql, REWARDS).await?.unwrap_or_default())
}

/// For a transaction that will set them.
pub async fn lock_rewards(txn: &Txn) -> Result<CheckInRewards> {
    sql::lock(txn, locks::CHECK_IN_REWARDS, &[]).await?;
    rewards(txn).await
}

pub async fn set_rewards(txn: &Txn, rewards: &CheckInRewards) -> Result<()> {
    replace(txn, REWARDS, rewards).await
}

/// The secret that is stored, which is `new` if there was none.
pub async fn sign_in_secret(db: &Database, new: &str) -> Result<String> {
    let read_or_store = |txn: Txn| async move {
        if let Some(secret) = read(&txn, SIGN_IN_SECRET).await? {
            return Ok(secret);
        }
        // A process that loses the race for the key tries again, and finds the winner's.
        sql::insert(&txn, [row(SIGN_IN_SECRET, &new)?]).await?;
        Ok(new.to_owned())
    };
    db.write(read_or_store).await
}

/// Whether `serve --demo` filled this database.
pub async fn is_sample(sql: &impl Reader) -> Result<bool> {
    Ok(read(sql, IS_SAMPLE).await?.unwrap_or(false))
}

pub async fn mark_as_sample(txn: &Txn) -> Result<()> {
    replace(txn, IS_SAMPLE, &true).await
}

async fn read<T: DeserializeOwned>(sql: &impl Reader, name: &str) -> Result<Option<T>> {
    Ok(Entity::find_by_id(name).one(sql).await?.map(|row| serde_json::from_str(&row.document)).transpose()?)
}

async fn replace(txn: &Txn, name: &str, value: &impl Serialize) -> Result<()> {
    let overwrite = OnConflict::column(Column::Name).update_column(Column::Document).to_owned();
    Entity::insert(row(name, value)?.into_active_model()).on_conflict(overwrite).exec_without_returning(txn).await?;
    Ok(())
}

fn row(name: &str, value: &impl Serialize) -> Result<Model> {
    Ok(Model { name: name.to_owned(), document: serde_json::to_string(value)? })
}
