//! Console sessions. A browser trades a key for a token, so that the key itself is never kept in a cookie.

use std::sync::Arc;
use std::time::Duration;

use actix_web::{HttpMessage, HttpRequest};
use chrono::TimeDelta;
use service_kit::Problem;
use store::sessions::{self, SessionRecord};
use store::{Database, keys};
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
        let token_hash = hash_secret(token.as_bytes());
        let session = &SessionRecord {
            key_id: caller.key_id,
            time_zone: time_zone.to_owned(),
            expires_at: store::now() + LIFETIME,
        };
        let start = |txn| async move {
            sessions::delete_expired(&txn).await?;
            sessions::insert(&txn, token_hash, session).await
        };
        self.db.write(start).await.map(|()| token)
    }

    /// Never cached, so that signing out, or revoking the key, ends a session at once.
    pub async fn find(&self, token: &str) -> Result<Option<Session>, Problem> {
        let _permit = tokio::time::timeout(READ_WAIT, self.reads.acquire()).await.map_err(|_| Problem::overloaded())?;
        Ok(self.read(token).await?)
    }

    async fn read(&self, token: &str) -> store::Result<Option<Session>> {
        let token_hash = hash_secret(token.as_bytes());
        let Some(session) = sessions::find_unexpired(&self.db, token_hash).await? else { return Ok(None) };
        let Some(key) = keys::find_live(&self.db, session.key_id).await? else { return Ok(None) };
        let form_token = hex::encode(hash_secret(format!("form {token}").as_bytes()));
        Ok(Some(Session { caller: Arc::new(key.into()), time_zone: session.time_zone, form_token, token_hash }))
    }

    pub async fn end(&self, session: &Session) -> store::Result<()> {
        self.db.write(|txn| async move { sessions::delete(&txn, session.token_hash).await }).await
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
