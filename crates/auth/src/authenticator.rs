//! Turns the `Authorization` header into a caller.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::{StatusCode, header};
use actix_web::middleware::Next;
use actix_web::web::Data;
use actix_web::{HttpMessage, HttpRequest};
use domain::identity::key::Key;
use domain::input::ExternalId;
use quick_cache::sync::Cache;
use service_kit::groups::{Bounds, GroupWork, Groups, Queued};
use service_kit::{Host, Problem};
use store::Database;
use store::identity::keys;

use crate::Caller;
use crate::accounts::AccountReads;
use crate::customer_sessions::{CustomerSessions, is_session_token};
use crate::key_uses::KeyUses;
use crate::keys::hash_secret;
use crate::sessions::Sessions;
use crate::tokens::{Tokens, is_token};

/// Counted from before the read, so a revoked or expired key works for this long at most, even if the database is slow or down.
const KEY_TRUSTED_FOR: Duration = Duration::from_secs(1);
const MAX_CACHED_KEYS: usize = 100_000;
const READS: Bounds = Bounds { group_size: 1024, queue_size: 16_384, groups_at_once: 2 };

#[derive(Clone)]
struct CheckedKey {
    caller: Arc<Caller>,
    read_at: Instant,
}

pub struct Authenticator {
    db: Database,
    /// Only those that work, so that made-up ones push none out.
    keys: Cache<[u8; 32], CheckedKey>,
    reads: Groups<ReadKeys>,
    uses: KeyUses,
    tokens: Tokens,
    sessions: Sessions,
    customer_sessions: CustomerSessions,
    pub(crate) accounts: AccountReads,
}

#[derive(Clone)]
pub(crate) enum Identity {
    Caller(Arc<Caller>),
    Customer(ExternalId),
}

impl Authenticator {
    pub fn start(host: &mut Host, db: &Database) -> Self {
        let (db, uses) = (db.clone(), KeyUses::start(host, db));
        Self {
            tokens: Tokens::new(db.clone()),
            sessions: Sessions::new(db.for_the_public(), uses.clone()),
            customer_sessions: CustomerSessions::new(&db),
            accounts: AccountReads::new(&db),
            reads: Groups::new(ReadKeys(db.clone()), READS),
            db,
            keys: Cache::new(MAX_CACHED_KEYS),
            uses,
        }
    }

    pub fn tokens(&self) -> &Tokens {
        &self.tokens
    }

    pub fn sessions(&self) -> &Sessions {
        &self.sessions
    }

    async fn identify(&self, credential: &[u8]) -> Result<Identity, Problem> {
        let customer_id = if is_session_token(credential) {
            Box::pin(self.customer_sessions.customer_of(credential)).await?
        } else if is_token(credential) {
            Box::pin(self.tokens.verify(credential)).await?
        } else {
            return self.check_key(credential).await.map(Identity::Caller);
        };
        customer_id.map(Identity::Customer).ok_or_else(|| unauthenticated("The token is invalid or has expired."))
    }

    pub async fn check_key(&self, secret: &[u8]) -> Result<Arc<Caller>, Problem> {
        let hash = hash_secret(secret);
        match self.keys.get(&hash) {
            Some(key) if key.read_at.elapsed() < KEY_TRUSTED_FOR => Ok(key.caller),
            known => Box::pin(self.read(hash, known.is_some())).await,
        }
    }

    async fn read(&self, hash: [u8; 32], has_worked: bool) -> Result<Arc<Caller>, Problem> {
        let read_at = Instant::now();
        let Some(key) = self.reads.submit(has_worked, hash, None).await?? else {
            self.keys.remove(&hash);
            return Err(unauthenticated("The key is unknown or revoked, or has expired."));
        };
        self.uses.note(&key, self.db.now());
        let caller = Arc::new(Caller::from(key));
        self.keys.insert(hash, CheckedKey { caller: caller.clone(), read_at });
        Ok(caller)
    }
}

/// Concurrent requests share their reads, so a flood of made-up keys takes one connection.
struct ReadKeys(Database);

impl GroupWork for ReadKeys {
    /// Whether they have worked before.
    type Key = bool;
    type Request = [u8; 32];
    type Outcome = store::Result<Option<Key>>;

    async fn serve(&self, _: &bool, group: &[Queued<[u8; 32]>]) -> Vec<Option<Self::Outcome>> {
        let hashes = BTreeSet::from_iter(group.iter().map(|hash| hash.to_vec())).into_iter().collect();
        let found = keys::find_live_by_secrets(&self.0, hashes).await;
        let outcome = |hash: &[u8]| found.as_ref().map(|found| found.get(hash).cloned()).map_err(Clone::clone);
        group.iter().map(|hash| Some(outcome(hash.as_slice()))).collect()
    }
}

pub(crate) struct Identified(pub Result<Identity, Problem>);

/// Middleware that identifies the caller before any extractor runs, so that a stranger hears 401 and nothing about
/// what else is wrong with the request. The access types do the refusing.
pub async fn authenticate(
    authenticator: Data<Authenticator>,
    request: ServiceRequest,
    next: Next<impl MessageBody>,
) -> actix_web::Result<ServiceResponse<impl MessageBody>> {
    if let Some(secret) = bearer(request.request()) {
        let identified = Identified(authenticator.identify(secret).await);
        request.extensions_mut().insert(identified);
    }
    next.call(request).await
}

/// For a public route, which [`authenticate`] does not wrap.
pub(crate) async fn carries_live_key(request: &HttpRequest) -> bool {
    match request.app_data::<Data<Authenticator>>().zip(bearer(request)) {
        Some((authenticator, secret)) if !is_token(secret) && !is_session_token(secret) => {
            authenticator.check_key(secret).await.is_ok()
        }
        _ => false,
    }
}

pub(crate) fn bearer(request: &HttpRequest) -> Option<&[u8]> {
    let (scheme, secret) =
        request.headers().get(header::AUTHORIZATION)?.as_bytes().split_at_checked("bearer ".len())?;
    scheme.eq_ignore_ascii_case(b"bearer ").then(|| secret.trim_ascii())
}

pub(crate) fn identity_of(request: &HttpRequest) -> Result<Identity, Problem> {
    match request.extensions().get::<Identified>() {
        Some(Identified(identity)) => identity.clone(),
        None => Err(unauthenticated("Send a key in the header `Authorization: Bearer …`.")),
    }
}

pub(crate) fn unauthenticated(detail: &'static str) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, "unauthenticated", detail)
}
