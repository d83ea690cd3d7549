//! Settings: an optional TOML file, then the environment. `docs/reference/configuration.md` describes each one.

mod discovery;
mod shown;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::{NonZeroU16, NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use config::{Config, ConfigError, Environment, File, FileFormat};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use store::Clock;

pub use self::discovery::{DISCOVERY_PORT, DiscoverySettings};

#[derive(Debug, clap::Args)]
pub struct SettingsFile {
    /// A TOML file of settings; COUPONRY_… variables override it
    #[arg(long, global = true, env = "COUPONRY_CONFIG", value_name = "FILE")]
    config: Option<OsString>,
    /// Turns discovery on even if no setting says where it listens.
    #[arg(skip)]
    pub with_discovery: bool,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    pub data_dir: PathBuf,
    #[serde(serialize_with = "shown::secret")]
    pub operator_key: Option<SecretString>,
    pub database: DatabaseSettings,
    pub redis: RedisSettings,
    pub cache: CacheSettings,
    pub kafka: KafkaSettings,
    pub events: Retention,
    pub holds: Retention,
    pub webhooks: WebhookSettings,
    #[serde(default)]
    pub mail: MailSettings,
    pub http: HttpSettings,
    pub admin: AdminSettings,
    pub engine: EngineSettings,
    pub discovery: DiscoverySettings,
    pub ops: ListenSettings,
    pub log: LogSettings,
    pub tracing: TracingSettings,
    #[serde(skip)]
    pub clock: Clock,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DatabaseSettings {
    #[serde(serialize_with = "shown::url")]
    pub url: Option<SecretString>,
    pub max_connections: NonZeroU32,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RedisSettings {
    #[serde(serialize_with = "shown::url")]
    pub url: Option<SecretString>,
    pub prefix: String,
    pub topology: RedisTopology,
    pub sentinel_master: Option<String>,
    pub sentinel_username: Option<String>,
    #[serde(serialize_with = "shown::secret")]
    pub sentinel_password: Option<SecretString>,
    pub tls_ca_file: Option<PathBuf>,
    pub timeout_ms: NonZeroU32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RedisTopology {
    Standalone,
    Sentinel,
    Cluster,
    Proxy,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CacheSettings {
    pub memory_mib: NonZeroU32,
    pub filter_keys: NonZeroU64,
    pub filter_false_positive_rate: f64,
    pub fresh_seconds: NonZeroU32,
    pub stale_seconds: u32,
    pub waiting: CacheWaiting,
    pub wait_ms: NonZeroU32,
    pub leases: NonZeroU32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CacheWaiting {
    Deadline,
    FailFast,
    Stale,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KafkaSettings {
    pub brokers: Option<String>,
    pub prefix: String,
    pub partitions: NonZeroU32,
    pub replication_factor: Option<NonZeroU16>,
    /// Passed to librdkafka, with underscores in names read as dots.
    #[serde(default, serialize_with = "shown::secrets")]
    pub properties: Properties,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Retention {
    pub retention_days: NonZeroU16,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WebhookSettings {
    #[serde(default)]
    pub allowed_networks: List,
    pub retry_seconds: NonZeroU32,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MailSettings {
    /// No mail is sent without it.
    #[serde(serialize_with = "shown::url")]
    pub url: Option<SecretString>,
    pub from: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AdminSettings {
    pub listen: SocketAddr,
    pub public_url: Option<String>,
}

impl AdminSettings {
    /// Where people reach the console, for the links that they are sent.
    pub fn public_url(&self) -> Option<&str> {
        self.public_url.as_deref().map(|url| url.trim_end_matches('/'))
    }
}

pub type Properties = BTreeMap<String, SecretString>;

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpSettings {
    /// Should be longer than a load balancer keeps an idle connection, commonly 60 seconds, so that it closes first.
    pub keep_alive_seconds: NonZeroU16,
    pub unread_reply_seconds: NonZeroU16,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListenSettings {
    pub listen: SocketAddr,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EngineSettings {
    pub listen: SocketAddr,
    /// Where callers reach the engine, for the API reference.
    pub public_url: Option<String>,
    pub workers: Option<NonZeroUsize>,
    pub claim_group_size: NonZeroUsize,
    pub claim_queue_size: NonZeroUsize,
    pub order_queue_size: NonZeroUsize,
    pub customer_requests_per_second: Option<NonZeroU32>,
    pub anonymous_requests_per_second: Option<NonZeroU32>,
    #[serde(default)]
    pub trusted_proxies: List,
    #[serde(default)]
    pub cors_origins: List,
}

/// Items separated by commas, so that a file and a variable spell them alike.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct List(String);

impl List {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split(',').map(str::trim).filter(|item| !item.is_empty())
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogSettings {
    pub level: String,
    pub format: LogFormat,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TracingSettings {
    #[serde(serialize_with = "shown::url")]
    pub otlp_endpoint: Option<SecretString>,
    pub sample_ratio: f64,
}

/// A group's keys are bound in one statement, and SQLite takes 32,766 values.
const MAX_CLAIM_GROUP_SIZE: usize = 4096;

impl SettingsFile {
    /// Parses the command line of a program that has no other argument.
    pub fn from_arguments(name: &'static str, about: &'static str) -> Self {
        use clap::{Args, FromArgMatches};
        let command = Self::augment_args(clap::Command::new(name).version(env!("CARGO_PKG_VERSION"))).about(about);
        Self::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
    }

    pub fn load(&self) -> anyhow::Result<Settings> {
        let mut sources = Config::builder().add_source(File::from_str(include_str!("defaults.toml"), FileFormat::Toml));
        if let Some(path) = self.config.as_ref().filter(|path| !path.is_empty()) {
            sources = sources.add_source(File::from(PathBuf::from(path)).format(FileFormat::Toml));
        }
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .filter(|(name, value)| is_meant_as_setting(name) && !value.is_empty());
        let environment = Environment::with_prefix("COUPONRY")
            .prefix_separator("_")
            .separator("__")
            .source(Some(variables.collect()));
        let mut settings: Settings = sources
            .add_source(environment)
            .build()
            .and_then(Config::try_deserialize)
            .map_err(without_values)
            .context("a setting is wrong (in a variable's name, two underscores follow the section)")?;
        settings.check()?;
        if let Some(file) = std::env::var_os("COUPONRY_TEST_CLOCK_FILE") {
            settings.clock = Clock::moved_by(file.as_ref());
        }
        if self.with_discovery {
            settings.discovery.listen.get_or_insert(discovery::address_beside(settings.engine.listen));
        }
        Ok(settings)
    }
}

/// Kubernetes and people's shells define `COUPONRY_…` variables of their own, which must not stop the start.
/// `COUPONRY_DATABASE_URL` must: ignoring it would quietly put a shop's coupons in SQLite.
fn is_meant_as_setting(name: &str) -> bool {
    const SECTIONS: [&str; 11] =
        ["DATA", "OPERATOR", "EVENTS", "HOLDS", "WEBHOOKS", "DATABASE", "REDIS", "KAFKA", "CACHE", "LOG", "TRACING"];
    /// Not the whole section, since a shop's backend may well have a `COUPONRY_ENGINE_URL`.
    const OF_THE_ENGINE: [&str; 8] =
        ["PUBLIC", "WORKERS", "CLAIM", "ORDER", "CUSTOMER", "ANONYMOUS", "TRUSTED", "CORS"];
    let Some(name) = name.strip_prefix("COUPONRY_") else { return false };
    let from_kubernetes = name.contains("_SERVICE_") || name.contains("_PORT");
    let in_a_section = match name.split('_').collect::<Vec<_>>()[..] {
        ["ENGINE", word, ..] => OF_THE_ENGINE.contains(&word),
        ["DISCOVERY", word, ..] => discovery::FIRST_WORDS.contains(&word),
        ["HTTP", word, ..] => ["KEEP", "UNREAD"].contains(&word),
        ["ADMIN", "PUBLIC", ..] | ["MAIL", "URL" | "FROM"] => true,
        [word, ..] => SECTIONS.contains(&word),
        [] => false,
    };
    name.contains("__") || name.ends_with("_LISTEN") || (in_a_section && !from_kubernetes)
}

/// The parser quotes the line or the value at fault, and either may hold a password.
fn without_values(error: ConfigError) -> anyhow::Error {
    let message = error.to_string();
    anyhow::Error::msg(match (error, message.split_once('"'), message.rsplit_once('"')) {
        (ConfigError::FileParse { uri, .. }, ..) => {
            format!("{}: {}", uri.unwrap_or_default(), message.lines().next().unwrap_or_default())
        }
        (ConfigError::Foreign(_), ..) => message.clone(),
        (_, Some((before, _)), Some((_, after))) => format!("{before}\"…\"{after}"),
        _ => message.clone(),
    })
}

impl Settings {
    fn check(&self) -> anyhow::Result<()> {
        ensure!((0.0..=1.0).contains(&self.tracing.sample_ratio), "tracing.sample_ratio must be from 0 to 1");
        ensure!(
            self.engine.claim_group_size.get() <= MAX_CLAIM_GROUP_SIZE,
            "engine.claim_group_size must be at most {MAX_CLAIM_GROUP_SIZE}"
        );
        let is_web_url = |url: &str| url.starts_with("https://") || url.starts_with("http://");
        ensure!(self.admin.public_url().is_none_or(is_web_url), "admin.public_url must begin http:// or https://");
        // A link is never built from a request's `Host` header, which whoever asks for the mail could forge.
        let can_send = self.mail.from.is_some() && self.admin.public_url.is_some();
        ensure!(self.mail.url.is_none() || can_send, "mail.url needs mail.from and admin.public_url");
        for (name, prefix) in [("kafka.prefix", &self.kafka.prefix), ("redis.prefix", &self.redis.prefix)] {
            let plain = prefix.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
            ensure!(plain && (1..=100).contains(&prefix.len()), "{name} must be 1 to 100 letters, digits, or . _ -");
        }
        Ok(())
    }
}

/// The URL at which this machine reaches a listener.
pub fn local_url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
