//! Turns identities into the keyed hashes that are all that is stored of them.

use domain::id::IdentityHash;
use domain::offers::limits::{Identities, Identity};
use hmac::{Hmac, KeyInit, Mac};
use service_kit::Problem;
use sha2::Sha256;
use store::identity::identity_secret;
use uuid::Uuid;

use crate::Checkout;

impl Checkout {
    /// In order, and each once.
    pub async fn hash_identities(&self, identities: &Option<Identities>) -> Result<Vec<IdentityHash>, Problem> {
        let Some(identities) = identities.as_ref().filter(|all| !all.is_empty()) else { return Ok(Vec::new()) };
        let read = async || identity_secret::read_or_store(&self.db, &rand::random::<[u8; 32]>()).await;
        let secret = Box::pin(self.identity_secret.get_or_try_init(read)).await?;
        let keyed = Hmac::<Sha256>::new_from_slice(secret).map_err(Problem::internal)?;
        let hash = |identity: &Identity| {
            let hash = keyed.clone().chain_update(identity.as_bytes()).finalize().into_bytes();
            IdentityHash(Uuid::from_bytes(std::array::from_fn(|index| hash[index])))
        };
        let mut hashes = Vec::from_iter(identities.iter().map(hash));
        hashes.sort_unstable();
        hashes.dedup();
        Ok(hashes)
    }
}
