//! The sessions of customers who have signed in by text message. A session's token does all that a customer token does.
//!
//! Nothing is cached, so signing out takes effect at once in every process. Requests share their reads instead.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use chrono::{DateTime, TimeDelta, Utc};
use domain::input::ExternalId;
use service_kit::Problem;
use service_kit::groups::{Bounds, GroupWork, Groups, Queued};
use service_kit::http::query;
use store::Database;
use store::identity::customer_sessions;
use store::identity::customer_sessions::CustomerSession;

use crate::access::{Access, forbidden};
use crate::authenticator::{bearer, unauthenticated};
use crate::keys::hash_secret;

const PREFIX: &str = "cpn_session_";
/// Counted from the last use.
const LIFETIME: TimeDelta = TimeDelta::days(30);
/// So that most uses write nothing.
const EXTENDED_EVERY: TimeDelta = TimeDelta::hours(1);
const BOUNDS: Bounds = Bounds { group_size: 1024, queue_size: 16_384, groups_at_once: 1 };

/// A session that is yet to be stored, and its token.
pub fn new_session(customer_id: String, now: DateTime<Utc>) -> (CustomerSession, String) {
    let token = format!("{PREFIX}{}", hex::encode(rand::random::<[u8; 24]>()));
    let token_hash = hash_secret(token.as_bytes()).to_vec();
    (CustomerSession { token_hash, customer_id, expires_at: now + LIFETIME }, token)
}

/// Proves that the request carries a token of the kind that signing in gives. Its session may have ended.
pub struct SessionAccess {
    token_hash: [u8; 32],
}

impl SessionAccess {
    fn check(request: &HttpRequest) -> Result<Self, Problem> {
        let token =
            bearer(request).ok_or_else(|| unauthenticated("Send the session's token as `Authorization: Bearer …`."))?;
        query::refuse_unexpected(request)?;
        if !is_session_token(token) {
            return Err(forbidden("Only the token that signing in gave can be signed out.".to_owned()));
        }
        Ok(Self { token_hash: hash_secret(token) })
    }
}

impl Access for SessionAccess {
    fn callers() -> Vec<&'static str> {
        vec!["session"]
    }
}

impl FromRequest for SessionAccess {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Self::check(request))
    }
}

/// A session that has ended already is no error.
pub async fn sign_out(db: &Database, session: &SessionAccess) -> Result<(), Problem> {
    let hash = session.token_hash;
    // Read first, so that made-up tokens take no turn from SQLite's writers.
    if !customer_sessions::find_unexpired(db, vec![hash.to_vec()]).await?.is_empty() {
        db.write(|txn| async move { customer_sessions::delete(&txn, hash).await }).await?;
    }
    Ok(())
}

pub(crate) fn is_session_token(credential: &[u8]) -> bool {
    credential.starts_with(PREFIX.as_bytes())
}

pub(crate) struct CustomerSessions {
    reads: Groups<ReadSessions>,
    extensions: Groups<ExtendSessions>,
    clock: store::Clock,
}

impl CustomerSessions {
    pub(crate) fn new(db: &Database) -> Self {
        Self {
            clock: db.clock().clone(),
            reads: Groups::new(ReadSessions(db.clone()), BOUNDS),
            extensions: Groups::new(ExtendSessions(db.clone()), BOUNDS),
        }
    }

    /// `None` unless the session is live.
    pub(crate) async fn customer_of(&self, token: &[u8]) -> Result<Option<ExternalId>, Problem> {
        let Some(session) = self.reads.submit((), hash_secret(token).to_vec(), None).await?? else { return Ok(None) };
        if session.expires_at < self.clock.now() + LIFETIME - EXTENDED_EVERY {
            // If this fails, the request is no less the customer's, and the next one tries again.
            let _ = self.extensions.submit((), session.token_hash, None).await;
        }
        Ok(session.customer_id.try_into().ok())
    }
}

struct ReadSessions(Database);

impl GroupWork for ReadSessions {
    type Key = ();
    type Request = Vec<u8>;
    type Outcome = store::Result<Option<CustomerSession>>;

    async fn serve(&self, (): &(), group: &[Queued<Vec<u8>>]) -> Vec<Option<Self::Outcome>> {
        let found = customer_sessions::find_unexpired(&self.0, hashes(group)).await;
        let outcome = |hash: &Vec<u8>| found.as_ref().map(|found| found.get(hash).cloned()).map_err(Clone::clone);
        group.iter().map(|hash| Some(outcome(hash))).collect()
    }
}

struct ExtendSessions(Database);

impl GroupWork for ExtendSessions {
    type Key = ();
    type Request = Vec<u8>;
    type Outcome = store::Result<()>;

    async fn serve(&self, (): &(), group: &[Queued<Vec<u8>>]) -> Vec<Option<Self::Outcome>> {
        let extend = |txn| async move { customer_sessions::extend(&txn, hashes(group), txn.now() + LIFETIME).await };
        vec![Some(self.0.write(extend).await); group.len()]
    }
}

fn hashes(group: &[Queued<Vec<u8>>]) -> Vec<Vec<u8>> {
    group.iter().map(|hash| hash.to_vec()).collect()
}
