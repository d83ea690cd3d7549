//! Redis on any topology, behind deadlines and a breaker. It knows nothing of caching.

mod breaker;
mod config;
mod connection;
mod connector;
mod script;
mod sentinel;
mod session;
mod transport;

use std::fmt;
use std::sync::Arc;

use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use self::breaker::Breaker;
pub use self::config::{RedisConfig, Topology};
use self::connection::Connection;
use self::connector::Connector;
pub(crate) use self::script::{Call, Script, script};
pub(crate) use self::session::Session;
use crate::Error;

/// A handle on Redis that any number of caches and locks can share. Cloning it is cheap.
#[derive(Clone)]
pub struct Redis {
    connector: Arc<Connector>,
    breaker: watch::Receiver<Breaker>,
    runtime: Handle,
    _supervisor: Arc<AbortOnDropHandle<()>>,
}

impl Redis {
    /// Checks the configuration and starts connecting in the background, so it succeeds while Redis is down.
    ///
    /// The connection lives on the Tokio runtime that this is called in; outside one, it fails.
    pub fn new(config: RedisConfig) -> Result<Self, Error> {
        let connector = Arc::new(Connector::new(config)?);
        let runtime = Handle::try_current().map_err(|_| Error::config("Redis::new needs a Tokio runtime"))?;
        let (sender, breaker) = watch::channel(Breaker::Starting);
        let supervisor = AbortOnDropHandle::new(runtime.spawn(breaker::supervise(connector.clone(), sender)));
        Ok(Self { connector, breaker, runtime, _supervisor: Arc::new(supervisor) })
    }

    /// Whether Redis answered its last probe. It is probed four times a second.
    pub fn is_healthy(&self) -> bool {
        matches!(*self.breaker.borrow(), Breaker::Closed(_))
    }

    pub(crate) fn topology(&self) -> &Topology {
        &self.connector.config.topology
    }

    pub(crate) fn runtime(&self) -> &Handle {
        &self.runtime
    }

    /// The connection that all small calls share.
    pub(crate) async fn session(&self) -> Result<Session, Error> {
        Ok(Session::shared(self.connection().await?, &self.connector))
    }

    /// A connection for large or many calls. It may open a socket, which then lives on the caller's runtime.
    pub(crate) async fn bulk_session(&self) -> Result<Session, Error> {
        Session::bulk(self.connection().await?, &self.connector).await
    }

    pub(crate) async fn run<T: redis::FromRedisValue>(&self, call: Call) -> Result<T, Error> {
        self.session().await?.run(call).await
    }

    async fn connection(&self) -> Result<Arc<Connection>, Error> {
        if matches!(*self.breaker.borrow(), Breaker::Starting) {
            // Without this wait, the first readers of every new process would go to the source with no lease.
            let mut breaker = self.breaker.clone();
            let started = async { breaker.wait_for(|state| !matches!(state, Breaker::Starting)).await.is_ok() };
            let _ = tokio::time::timeout(self.connector.config.connect_timeout, started).await;
        }
        match &*self.breaker.borrow() {
            Breaker::Closed(connection) => Ok(connection.clone()),
            Breaker::Open(fault) => Err(fault.clone()),
            Breaker::Starting => Err(Error::redis("still connecting")),
        }
    }
}

impl fmt::Debug for Redis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redis").field("config", &self.connector.config).field("healthy", &self.is_healthy()).finish()
    }
}
