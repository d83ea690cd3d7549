use std::fmt;
use std::time::Duration;

/// How the Redis servers behind the URLs are arranged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Topology {
    /// One primary. Given several URLs, the first that is a primary is used.
    #[default]
    Standalone,
    /// The URLs name sentinels; their scheme, credentials and database apply to the primary.
    Sentinel {
        /// The name under which the sentinels monitor the primary.
        master_name: String,
    },
    /// The URLs name some nodes of a Redis Cluster.
    Cluster,
    /// The URLs name proxies that shard by the hash tag `{}` and carry no pub/sub, such as Twemproxy.
    Proxy,
}

/// Where Redis is and how to reach it. Its `Debug` shows no URL, since a URL may hold a password.
#[derive(Clone)]
#[must_use]
pub struct RedisConfig {
    pub(super) urls: String,
    pub(super) topology: Topology,
    pub(super) timeout: Duration,
    pub(super) connect_timeout: Duration,
    pub(super) tls_ca_pem: Option<Vec<u8>>,
    pub(super) sentinel_credentials: Option<(Option<String>, String)>,
}

impl RedisConfig {
    /// Takes one or more comma-separated URLs of the form `redis://user:password@host:port/database`, with `rediss://`
    /// for TLS. A comma in a password is written `%2C`.
    pub fn new(urls: &str) -> Self {
        Self {
            urls: urls.to_owned(),
            topology: Topology::default(),
            timeout: Duration::from_millis(500),
            connect_timeout: Duration::from_secs(2),
            tls_ca_pem: None,
            sentinel_credentials: None,
        }
    }

    /// Default: [`Topology::Standalone`].
    pub fn topology(self, topology: Topology) -> Self {
        Self { topology, ..self }
    }

    /// The deadline of each call. Default: 500 ms.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// The deadline for opening a connection, and the longest that a call waits for the very first. Default: 2 seconds.
    pub fn connect_timeout(self, connect_timeout: Duration) -> Self {
        Self { connect_timeout, ..self }
    }

    /// Trusts the certificate authorities in this PEM text instead of the system's.
    pub fn tls_ca_pem(self, pem: impl Into<Vec<u8>>) -> Self {
        Self { tls_ca_pem: Some(pem.into()), ..self }
    }

    /// Credentials for the sentinels themselves. By default the URL's are tried, and then none.
    pub fn sentinel_credentials(self, username: Option<&str>, password: &str) -> Self {
        Self { sentinel_credentials: Some((username.map(str::to_owned), password.to_owned())), ..self }
    }
}

impl fmt::Debug for RedisConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RedisConfig")
            .field("topology", &self.topology)
            .field("timeout", &self.timeout)
            .field("connect_timeout", &self.connect_timeout)
            .finish_non_exhaustive()
    }
}
