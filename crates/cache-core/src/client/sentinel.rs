//! Asks the sentinels which server is the primary.

use std::time::Duration;

use redis::{ConnectionAddr, ConnectionInfo, RedisConnectionInfo};

use super::connector::Connector;
use super::transport::{Transport, within};
use crate::Error;

const ASK_EVERY: Duration = Duration::from_millis(250);

pub(super) struct Sentinels<'a> {
    connector: &'a Connector,
    master_name: &'a str,
    /// The sentinel that answered last, and the URL that led to it.
    current: Option<(Transport, &'a ConnectionInfo)>,
}

impl<'a> Sentinels<'a> {
    pub fn new(connector: &'a Connector, master_name: &'a str) -> Self {
        Self { connector, master_name, current: None }
    }

    pub async fn primary(&mut self) -> Result<ConnectionInfo, Error> {
        if let Some((transport, seed)) = self.current.take()
            && let Ok(primary) = self.ask(transport, seed).await
        {
            return Ok(primary);
        }
        let mut failure = Error::redis("no sentinel is configured");
        for seed in &self.connector.seeds {
            for login in self.logins(seed) {
                let answer = match self.connector.node(&seed.clone().set_redis_settings(login)).await {
                    Ok(sentinel) => self.ask(Transport::Node(sentinel), seed).await,
                    Err(error) => Err(error),
                };
                match answer {
                    Ok(primary) => return Ok(primary),
                    Err(error) => failure = error,
                }
            }
        }
        Err(failure)
    }

    /// Returns once the sentinels name another server. A replaced primary can go on answering for seconds, unaware.
    pub async fn replaced(&mut self, primary: &ConnectionInfo) {
        loop {
            tokio::time::sleep(ASK_EVERY).await;
            if self.primary().await.is_ok_and(|named| named.addr() != primary.addr()) {
                return;
            }
        }
    }

    async fn ask(&mut self, transport: Transport, seed: &'a ConnectionInfo) -> Result<ConnectionInfo, Error> {
        let mut command = redis::cmd("SENTINEL");
        command.arg("GET-MASTER-ADDR-BY-NAME").arg(self.master_name);
        let named: Option<(String, u16)> = within(self.connector.config.timeout, transport.query(&command)).await?;
        let (host, port) =
            named.ok_or_else(|| Error::Redis(format!("the sentinel knows no primary named {}", self.master_name)))?;
        self.current = Some((transport, seed));
        let address = match seed.addr().clone() {
            ConnectionAddr::TcpTls { insecure, tls_params, .. } => {
                ConnectionAddr::TcpTls { host, port, insecure, tls_params }
            }
            _ => ConnectionAddr::Tcp(host, port),
        };
        Ok(seed.clone().set_addr(address))
    }

    fn logins(&self, seed: &ConnectionInfo) -> Vec<RedisConnectionInfo> {
        let anonymous = RedisConnectionInfo::default();
        match &self.connector.config.sentinel_credentials {
            Some((Some(username), password)) => vec![anonymous.set_username(username).set_password(password)],
            Some((None, password)) => vec![anonymous.set_password(password)],
            None if seed.redis_settings().password().is_some() => {
                vec![seed.redis_settings().clone().set_db(0), anonymous]
            }
            None => vec![anonymous],
        }
    }
}
