//! Console sessions. A browser trades a key or a password for a token, so that neither is ever kept in a cookie.

use std::sync::Arc;
use std::time::Duration;

use actix_web::{HttpMessage, HttpRequest};
use chrono::TimeDelta;
use service_kit::Problem;
use store::identity::sessions::{Holder, SessionRecord};
use store::identity::{keys, people, sessions};
use store::{Database, Txn};
use tokio::sync::Semaphore;

use crate::Caller;
use crate::authenticator::{Identified, Identity};
use crate::key_uses::KeyUses;
use crate::keys::hash_secret;

pub const LIFETIME: TimeDelta = TimeDelta::hours(12);
/// Made-up tokens each cost a read, and must not be able to take every connection.
const MAX_READS: usize = 2;
const READ_WAIT: Duration = Duration::from_secs(5);

pub struct Sessions {
    db: Database,
    uses: KeyUses,
    reads: Semaphore,
}

#[derive(Clone)]
pub struct Session {
    pub caller: Arc<Caller>,
    pub time_zone: String,
    /// What a form must send back. Another site cannot work it out, since it cannot read the cookie.
    pub form_token: String,
    pub token_hash: [u8; 32],
}

/// Starts a session in the transaction that admits its holder. Returns the token.
pub async fn start_in(txn: &Txn, holder: Holder, time_zone: &str) -> store::Result<String> {
    let token = hex::encode(rand::random::<[u8; 32]>());
    let session = SessionRecord { holder, time_zone: time_zone.to_owned(), expires_at: txn.now() + LIFETIME };
    sessions::delete_expired(txn).await?;
    sessions::insert(txn, hash_secret(token.as_bytes()), session).await.map(|()| token)
}

impl Sessions {
    pub(crate) fn new(db: Database, uses: KeyUses) -> Self {
        Self { db, uses, reads: Semaphore::new(MAX_READS) }
    }

    /// For a caller with a key. Returns the token.
    pub async fn start(&self, caller: &Caller, time_zone: &str) -> store::Result<String> {
        self.db.write(|txn| async move { start_in(&txn, Holder::Key(caller.id().into()), time_zone).await }).await
    }

    /// Never cached, so that signing out, revoking the key, and removing the person or changing their role all act at once.
    pub async fn find(&self, token: &str) -> Result<Option<Session>, Problem> {
        let _permit = tokio::time::timeout(READ_WAIT, self.reads.acquire()).await.map_err(|_| Problem::overloaded())?;
        Ok(self.read(token).await?)
    }

    async fn read(&self, token: &str) -> store::Result<Option<Session>> {
        let token_hash = hash_secret(token.as_bytes());
        let Some(session) = sessions::find_unexpired(&self.db, token_hash).await? else { return Ok(None) };
        let caller = match session.holder {
            Holder::Key(id) => {
                keys::find_live(&self.db, id).await?.inspect(|key| self.uses.note(key, self.db.now())).map(Caller::from)
            }
            Holder::Person(id) => people::find(&self.db, id).await?.map(|account| account.person(self.db.now()).into()),
        };
        let Some(caller) = caller else { return Ok(None) };
        let form_token = hex::encode(hash_secret(format!("form {token}").as_bytes()));
        Ok(Some(Session { caller: Arc::new(caller), time_zone: session.time_zone, form_token, token_hash }))
    }

    pub async fn end(&self, session: &Session) -> store::Result<()> {
        self.db.write(|txn| async move { sessions::delete(&txn, session.token_hash).await }).await
    }
}

impl Session {
    /// Lets the request through the access types as the session's caller.
    pub fn attach_to(self, request: &HttpRequest) {
        let mut extensions = request.extensions_mut();
        extensions.insert(Identified(Ok(Identity::Caller(self.caller.clone()))));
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
