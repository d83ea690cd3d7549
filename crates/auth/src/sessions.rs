//! Console sessions. A browser trades a key for a token, so that the key itself is never kept in a cookie.

use std::sync::Arc;
use std::time::Duration;

use actix_web::{HttpMessage, HttpRequest};
use chrono::TimeDelta;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use service_kit::Problem;
use store::tables::api_key;
use store::tables::console_session::{Column, Entity, Model};
use store::{Database, sql};
use tokio::sync::Semaphore;

use crate::Caller;
use crate::authenticator::{Identified, Identity};
use crate::keys::hash_secret;

pub const LIFETIME: TimeDelta = TimeDelta::hours(12);
/// Made-up tokens each cost a read, and must not be able to take every connection.
const MAX_READS: usize = 2;
const READ_WAIT: Duration = Duration::from_secs(5);

pub struct Sessions {
    db: Database,
    reads: Semaphore,
}

#[derive(Clone)]
pub struct Session {
    pub caller: Arc<Caller>,
    pub time_zone: String,
    /// What a form must send back. Another site cannot work it out, since it cannot read the cookie.
    pub form_token: String,
    token_hash: [u8; 32],
}

impl Sessions {
    pub(crate) fn new(db: Database) -> Self {
        Self { db, reads: Semaphore::new(MAX_READS) }
    }

    /// Returns the token.
    pub async fn start(&self, caller: &Caller, time_zone: &str) -> store::Result<String> {
        let token = hex::encode(rand::random::<[u8; 32]>());
        let row = &Model {
            token_hash: hash_secret(token.as_bytes()).to_vec(),
            key_id: caller.key_id,
            time_zone: time_zone.to_owned(),
            expires_at: store::now() + LIFETIME,
        };
        let start = |txn| async move {
            Entity::delete_many().filter(Column::ExpiresAt.lte(store::now())).exec(&txn).await?;
            Ok(sql::insert(&txn, [row.clone()]).await?)
        };
        self.db.write(start).await.map(|()| token)
    }

    /// Never cached, so that signing out, or revoking the key, ends a session at once.
    pub async fn find(&self, token: &str) -> Result<Option<Session>, Problem> {
        let _turn = tokio::time::timeout(READ_WAIT, self.reads.acquire()).await.map_err(|_| Problem::overloaded())?;
        Ok(self.read(token).await?)
    }

    async fn read(&self, token: &str) -> store::Result<Option<Session>> {
        let token_hash = hash_secret(token.as_bytes());
        let live = Entity::find_by_id(token_hash.to_vec()).filter(Column::ExpiresAt.gt(store::now()));
        let Some(row) = live.one(&self.db).await? else { return Ok(None) };
        let key = api_key::Entity::find_by_id(row.key_id).filter(api_key::Column::RevokedAt.is_null());
        let form_token = hex::encode(hash_secret(format!("form {token}").as_bytes()));
        let caller = key.one(&self.db).await?.and_then(Caller::holding);
        Ok(caller.map(|caller| Session { caller, time_zone: row.time_zone, form_token, token_hash }))
    }

    pub async fn end(&self, session: &Session) -> store::Result<()> {
        let end = |txn| async move { Ok(Entity::delete_by_id(session.token_hash.to_vec()).exec(&txn).await?) };
        self.db.write(end).await.map(drop)
    }
}

impl Session {
    /// Lets the request through the access types as if it carried the session's key.
    pub fn attach_to(self, request: &HttpRequest) {
        let mut extensions = request.extensions_mut();
        extensions.insert(Identified(Ok(Identity::Key(self.caller.clone()))));
        extensions.insert(self);
    }

    pub fn of(request: &HttpRequest) -> Option<Self> {
        request.extensions().get().cloned()
    }

    /// Hashes are compared, so the time that it takes says nothing about the token.
    pub fn accepts_form_token(&self, given: &[u8]) -> bool {
        hash_secret(given) == hash_secret(self.form_token.as_bytes())
    }
}
