//! The settings of the discovery service.

use std::net::SocketAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;

use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use super::{List, shown};

/// The port that the docs and the deployment files give it.
pub const DISCOVERY_PORT: u16 = 8083;
const USUAL_ENGINE_PORT: u16 = 8080;

/// What the names below begin with. A shop's backend may well have a `COUPONRY_DISCOVERY_URL`, which is none of them.
pub(super) const FIRST_WORDS: [&str; 10] =
    ["PUBLIC", "ENGINE", "NAME", "LOGO", "COLOUR", "CENTRE", "SIGN", "COUNTRIES", "TEXTS", "TWILIO"];

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DiscoverySettings {
    /// The service is off without it.
    pub listen: Option<SocketAddr>,
    /// Where callers reach it, for the API reference.
    pub public_url: Option<String>,
    #[serde(serialize_with = "shown::url")]
    pub engine_url: Option<SecretString>,
    pub name: String,
    pub logo_file: Option<PathBuf>,
    pub colour: String,
    pub centre: Option<String>,
    /// All of it is hidden, since gateways often have a token in the path.
    #[serde(serialize_with = "shown::secret")]
    pub sign_in_webhook: Option<SecretString>,
    #[serde(serialize_with = "shown::secret")]
    pub sign_in_secret: Option<SecretString>,
    pub twilio_account_sid: Option<String>,
    /// With it, `twilio_secret` is that key's secret, and otherwise the account's auth token.
    pub twilio_key_sid: Option<String>,
    #[serde(serialize_with = "shown::secret")]
    pub twilio_secret: Option<SecretString>,
    pub twilio_from: Option<String>,
    pub twilio_url: String,
    pub sign_in_text: String,
    #[serde(default)]
    pub countries: List,
    pub texts_per_number_per_hour: NonZeroU32,
    pub texts_per_address_per_hour: NonZeroU32,
    pub texts_per_hour: NonZeroU32,
}

/// An engine on another port may be one of several on its machine, and they cannot all have the usual one for discovery.
pub(super) fn address_beside(engine: SocketAddr) -> SocketAddr {
    SocketAddr::new(engine.ip(), if engine.port() == USUAL_ENGINE_PORT { DISCOVERY_PORT } else { 0 })
}
