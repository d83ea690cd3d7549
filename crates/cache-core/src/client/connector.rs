//! Turns a configuration into open sockets.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::io::tcp::TcpSettings;
use redis::{AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, TlsCertificates};

use super::transport::within;
use super::{RedisConfig, Topology};
use crate::Error;
use crate::policy::check_duration;

pub(super) struct Connector {
    pub config: RedisConfig,
    /// The servers that the URLs name; never empty.
    pub seeds: Vec<ConnectionInfo>,
}

impl Connector {
    pub fn new(config: RedisConfig) -> Result<Self, Error> {
        check_duration("the Redis timeout", config.timeout, Duration::from_millis(1))?;
        check_duration("the Redis connect timeout", config.connect_timeout, Duration::from_millis(1))?;
        if matches!(&config.topology, Topology::Sentinel { master_name } if master_name.is_empty()) {
            return Err(Error::config("Sentinel needs the name of the primary"));
        }
        let seeds = config.urls.split(',').zip(1..).map(|(url, position)| parse(url.trim(), position, &config));
        let connector = Self { seeds: seeds.collect::<Result<_, _>>()?, config };
        if connector.config.topology == Topology::Cluster {
            connector.cluster_client(connector.config.timeout).map_err(|error| Error::config(error.to_string()))?;
        }
        Ok(connector)
    }

    /// Deadlines are set on each call instead, where they also cover the wait for a place on the connection.
    pub fn node_settings(&self) -> AsyncConnectionConfig {
        AsyncConnectionConfig::new()
            .set_connection_timeout(Some(self.config.connect_timeout))
            .set_response_timeout(None)
    }

    pub async fn node(&self, server: &ConnectionInfo) -> Result<MultiplexedConnection, Error> {
        let client = Client::open(server.clone()).map_err(Error::redis)?;
        let settings = self.node_settings();
        within(self.config.connect_timeout, client.get_multiplexed_async_connection_with_config(&settings)).await
    }

    pub async fn cluster(&self, timeout: Duration) -> Result<ClusterConnection, Error> {
        let client = self.cluster_client(timeout).map_err(Error::redis)?;
        // A hung node costs one timeout as a seed, one when asked for the slots, and one as a member.
        within(self.config.connect_timeout * 4, client.get_async_connection()).await
    }

    fn cluster_client(&self, timeout: Duration) -> redis::RedisResult<ClusterClient> {
        // The default retry waits over a second, which is longer than any caller would.
        let mut builder = ClusterClient::builder(self.seeds.clone())
            .connection_timeout(self.config.connect_timeout)
            .response_timeout(timeout)
            .retries(3)
            .min_retry_wait(5)
            .max_retry_wait(50)
            .tcp_settings(tcp_settings());
        if let Some(certificates) = certificates(&self.config) {
            builder = builder.certs(certificates);
        }
        builder.build()
    }
}

fn parse(url: &str, position: usize, config: &RedisConfig) -> Result<ConnectionInfo, Error> {
    // The parser's own message is dropped: it may quote the URL.
    let server = url.into_connection_info().map_err(|_| {
        Error::config(format!("Redis URL {position} is not of the form redis://user:password@host:port/database"))
    })?;
    let mut settings = server.redis_settings().clone().set_protocol(redis::ProtocolVersion::RESP2);
    if config.topology == Topology::Proxy {
        // Twemproxy closes a connection that sends a command it does not know, such as CLIENT SETINFO.
        settings = settings.set_skip_set_lib_name();
    }
    let server = server.set_redis_settings(settings).set_tcp_settings(tcp_settings());

    if matches!(server.addr(), ConnectionAddr::TcpTls { .. }) {
        // rustls panics when a program links two providers and chooses none. An earlier choice stands.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange; a program can install another first")]
        let _ = rustls::crypto::ring::default_provider().install_default();
    }
    match certificates(config) {
        None => Ok(server),
        Some(_) if !config.tls_ca_pem.iter().any(|pem| holds_certificate(pem)) => {
            Err(Error::config("the Redis certificate authority holds no PEM certificate"))
        }
        Some(certificates) => {
            Client::build_with_tls(server, certificates).map(|client| client.get_connection_info().clone()).map_err(
                |error| Error::config(format!("Redis URL {position} cannot use the certificate authority: {error}")),
            )
        }
    }
}

fn holds_certificate(pem: &[u8]) -> bool {
    use rustls::pki_types::CertificateDer;
    use rustls::pki_types::pem::PemObject;
    CertificateDer::from_pem_slice(pem).is_ok()
}

fn certificates(config: &RedisConfig) -> Option<TlsCertificates> {
    config.tls_ca_pem.clone().map(|pem| TlsCertificates { client_tls: None, root_cert: Some(pem) })
}

fn tcp_settings() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}
