//! Console sessions, each under the hash of its token.

use chrono::{DateTime, Utc};
use db::sql;
use domain::id::{KeyId, PersonId};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::identity::tables::{console_session as of_key, person_session as of_person};
use crate::{Reader, Result, Txn};

#[derive(Clone, Copy)]
pub enum Holder {
    Key(KeyId),
    Person(PersonId),
}

pub struct SessionRecord {
    pub holder: Holder,
    pub time_zone: String,
    pub expires_at: DateTime<Utc>,
}

pub async fn insert(txn: &Txn, token_hash: [u8; 32], session: SessionRecord) -> Result<()> {
    let (token_hash, SessionRecord { holder, time_zone, expires_at }) = (token_hash.to_vec(), session);
    Ok(match holder {
        Holder::Key(id) => sql::insert(txn, [of_key::Model { token_hash, key_id: id.0, time_zone, expires_at }]).await,
        Holder::Person(id) => {
            sql::insert(txn, [of_person::Model { token_hash, person_id: id.0, time_zone, expires_at }]).await
        }
    }?)
}

pub async fn find_unexpired(sql: &impl Reader, token_hash: [u8; 32]) -> Result<Option<SessionRecord>> {
    let record = |holder, time_zone, expires_at| SessionRecord { holder, time_zone, expires_at };
    let found = match of_key::Entity::find_by_id(token_hash.to_vec()).one(sql).await? {
        Some(row) => Some(record(Holder::Key(row.key_id.into()), row.time_zone, row.expires_at)),
        None => {
            let row = of_person::Entity::find_by_id(token_hash.to_vec()).one(sql).await?;
            row.map(|row| record(Holder::Person(row.person_id.into()), row.time_zone, row.expires_at))
        }
    };
    Ok(found.filter(|session| session.expires_at > sql.now()))
}

pub async fn delete(txn: &Txn, token_hash: [u8; 32]) -> Result<()> {
    of_key::Entity::delete_by_id(token_hash.to_vec()).exec(txn).await?;
    of_person::Entity::delete_by_id(token_hash.to_vec()).exec(txn).await?;
    Ok(())
}

/// Ends all of a person's sessions, but for the one whose token has the hash `kept`.
pub async fn delete_of_person(txn: &Txn, id: PersonId, kept: Option<[u8; 32]>) -> Result<()> {
    let theirs = of_person::Entity::delete_many().filter(of_person::Column::PersonId.eq(id.0));
    theirs.filter(of_person::Column::TokenHash.ne(kept.map(Vec::from).unwrap_or_default())).exec(txn).await?;
    Ok(())
}

pub async fn delete_expired(txn: &Txn) -> Result<()> {
    of_key::Entity::delete_many().filter(of_key::Column::ExpiresAt.lte(txn.now())).exec(txn).await?;
    of_person::Entity::delete_many().filter(of_person::Column::ExpiresAt.lte(txn.now())).exec(txn).await?;
    Ok(())
}
