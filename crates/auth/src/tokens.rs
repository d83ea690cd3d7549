//! Customer tokens: JWTs signed with HS256 and nothing else. The secrets are in SQL, so every process has the same.

use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use domain::id::TokenSecretId;
use domain::input::ExternalId;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use store::identity::token_secrets;
use store::identity::token_secrets::TokenSecret;
use store::{Database, Txn};
use tokio::sync::Mutex;

pub const MAX_LIFETIME: TimeDelta = TimeDelta::days(1);
const SIGNS_FOR: TimeDelta = TimeDelta::days(1);
/// Long enough for the last token that a secret signed to expire, with an hour for clocks that differ.
const KEPT_FOR: TimeDelta = TimeDelta::hours(49);
/// As with keys, a revoked secret works for this long at most.
const TRUSTED_FOR: Duration = Duration::from_secs(1);
const READ_WAIT: Duration = Duration::from_secs(10);
const ALGORITHM: Algorithm = Algorithm::HS256;

#[derive(Serialize, Deserialize)]
struct Claims {
    sub: ExternalId,
    exp: i64,
}

/// The secrets as they stood at or after `read_at`.
struct Secrets {
    newest_first: Vec<TokenSecret>,
    read_at: Instant,
}

impl Secrets {
    fn get(&self, id: TokenSecretId) -> Option<&TokenSecret> {
        self.newest_first.iter().find(|secret| secret.id == id)
    }
}

pub struct Tokens {
    db: Database,
    known: RwLock<Option<Arc<Secrets>>>,
    /// One read runs at a time, however many tokens name a secret that does not exist.
    reading: Mutex<()>,
    validation: Validation,
}

/// Whether a credential has the form of a JWT.
pub(crate) fn is_token(credential: &[u8]) -> bool {
    credential.starts_with(b"eyJ") && credential.contains(&b'.')
}

impl Tokens {
    pub(crate) fn new(db: Database) -> Self {
        crate::hs256::install();
        let mut validation = Validation::new(ALGORITHM);
        // The library would read the system's clock.
        validation.validate_exp = false;
        Self { db, known: RwLock::default(), reading: Mutex::default(), validation }
    }

    /// A token, and its expiry.
    pub async fn issue(
        &self,
        customer_id: ExternalId,
        lifetime: TimeDelta,
    ) -> Result<(String, DateTime<Utc>), Problem> {
        let now = self.db.now();
        // Always read anew: a token signed with a secret that was revoked a moment ago would be dead on arrival.
        let secret = match self.secrets(|_| false).await?.newest_first.first() {
            Some(newest) if now - newest.created_at < SIGNS_FOR => newest.clone(),
            _ => self.db.write(rotate_if_due).await?,
        };
        let expires_at = (now + lifetime).round_subsecs(0);
        let mut header = Header::new(ALGORITHM);
        header.kid = Some(secret.id.to_string());
        let claims = Claims { sub: customer_id, exp: expires_at.timestamp() };
        let token =
            EncodingKey::from_secret(&secret.bytes).and_then(|key| jsonwebtoken::encode(&header, &claims, &key));
        Ok((token.map_err(Problem::internal)?, expires_at))
    }

    /// The token's customer, if it is ours and has not expired.
    pub(crate) async fn verify(&self, token: &[u8]) -> Result<Option<ExternalId>, Problem> {
        let named = jsonwebtoken::decode_header(token).ok().and_then(|header| header.kid?.parse().ok());
        let Some(id) = named else { return Ok(None) };
        // A secret that is not known may have been made a moment ago, by another process.
        let secrets = self.secrets(|known| known.get(id).is_some()).await?;
        let key = secrets.get(id).and_then(|secret| DecodingKey::from_secret(&secret.bytes).ok());
        Ok(key
            .and_then(|key| jsonwebtoken::decode::<Claims>(token, &key, &self.validation).ok())
            .filter(|token| self.db.now().timestamp() < token.claims.exp)
            .map(|token| token.claims.sub))
    }

    /// The known secrets if they are recent and `suffice`; otherwise those of a read begun after this call.
    async fn secrets(&self, suffice: impl Fn(&Secrets) -> bool) -> Result<Arc<Secrets>, Problem> {
        let asked_at = Instant::now();
        let is_usable = |known: &Arc<Secrets>| {
            known.read_at >= asked_at || (known.read_at.elapsed() < TRUSTED_FOR && suffice(known))
        };
        let known = || self.known.read().clone().filter(is_usable);
        if let Some(known) = known() {
            return Ok(known);
        }
        let _guard = tokio::time::timeout(READ_WAIT, self.reading.lock()).await.map_err(|_| Problem::overloaded())?;
        if let Some(known) = known() {
            return Ok(known);
        }
        let read_at = Instant::now();
        let newest_first = token_secrets::all(&self.db).await?;
        Ok(self.known.write().insert(Arc::new(Secrets { newest_first, read_at })).clone())
    }
}

async fn rotate_if_due(txn: Txn) -> store::Result<TokenSecret> {
    token_secrets::lock(&txn).await?;
    if let Some(made_meanwhile) = token_secrets::newest_made_after(&txn, txn.now() - SIGNS_FOR).await? {
        return Ok(made_meanwhile);
    }
    token_secrets::delete_made_before(&txn, txn.now() - KEPT_FOR).await?;
    token_secrets::insert(&txn, rand::random::<[u8; 32]>().to_vec()).await
}

/// Makes every token so far void, and signs every customer out. The next token to be issued gets a new secret.
pub async fn revoke_all(db: &Database) -> store::Result<()> {
    let revoke = |txn| async move {
        token_secrets::delete_all(&txn).await?;
        store::identity::customer_sessions::delete_all(&txn).await
    };
    db.write(revoke).await
}
