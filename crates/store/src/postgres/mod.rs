//! The pool of connections to PostgreSQL's primary, and its replacement when the primary changes.

mod session;
mod url;

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, anyhow};
use futures_util::StreamExt;
use futures_util::stream::FuturesOrdered;
use sea_orm::DatabaseConnection;
use sea_orm::sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sea_orm::sqlx::{self, Connection};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

pub(crate) use self::session::apply_settings;
use self::session::{Session, within};
use crate::pools::{CONNECTION_WAIT, PING_AFTER_IDLE, Pools, Purpose};
use crate::transaction::ANSWER_TIMEOUT;

const CHECK_PAUSE: Duration = Duration::from_secs(1);
const START_PAUSE: Duration = Duration::from_millis(200);
/// Shorter than the wait for a connection, so that there is time left to open another.
const PING_TIMEOUT: Duration = Duration::from_secs(2);
/// Or `couponry shard` would take its own second connection for a running service.
const NAME_AS_WATCH: &str = "SET application_name = 'couponry, watching a command'";

/// The servers that `database.url` names.
pub(crate) struct Servers {
    hosts: Vec<PgConnectOptions>,
    pool_size: u32,
    /// Set by a query that got no connection. The pool does not say whether it was busy or was refused.
    got_no_connection: Arc<AtomicBool>,
}

impl Servers {
    pub fn new(url: &str, pool_size: u32, got_no_connection: Arc<AtomicBool>) -> anyhow::Result<Self> {
        Ok(Self { hosts: url::hosts(url).context("database.url")?, pool_size, got_no_connection })
    }

    pub async fn connect(self, purpose: Purpose) -> anyhow::Result<watch::Receiver<Pools>> {
        let (takes_standby, deadline) = (purpose == Purpose::Command, Instant::now() + CONNECTION_WAIT);
        let session = loop {
            match self.find(takes_standby).await {
                Ok(session) => break session,
                // The server may be starting along with this process.
                Err(failure) if failure.may_pass && Instant::now() < deadline => sleep(START_PAUSE).await,
                Err(failure) => return Err(anyhow!("cannot connect to database.url: {}", failure.causes.join("; "))),
            }
        };
        let (sender, pools) = watch::channel(self.pools_for(&session));
        tokio::spawn(async move {
            let watch = async {
                match purpose {
                    Purpose::Serve => self.follow_primary(session, &sender).await,
                    Purpose::FinishUpgrade | Purpose::Command => note_silence(session, &sender).await,
                }
            };
            tokio::select! {
                () = sender.closed() => {}
                () = watch => {}
            }
        });
        Ok(pools)
    }

    /// The first server that takes writes. All are asked at once, so that silent ones cost one wait in all.
    async fn find(&self, takes_standby: bool) -> Result<Session, NoServer> {
        let mut opened: FuturesOrdered<_> =
            self.hosts.iter().map(async |host| (host, Session::open(host).await)).collect();
        let (mut standby, mut failure) = (None, NoServer::default());
        while let Some((host, outcome)) = opened.next().await {
            match outcome {
                Ok(session) if session.takes_writes => return Ok(session),
                Ok(session) if takes_standby => standby = standby.or(Some(session)),
                Ok(_) => failure.add(host, "it is a standby, or read-only", true),
                Err(error) => failure.add(host, session::explain(&error), session::may_pass(&error)),
            }
        }
        standby.ok_or(failure)
    }

    /// The driver waits for a silent server until the kernel gives up, which takes a quarter of an hour, and the
    /// connection keeps its place in the pool meanwhile. So a pool that may have such connections is left behind whole.
    async fn follow_primary(&self, mut session: Session, pools: &watch::Sender<Pools>) {
        loop {
            let cause = self.await_loss(session).await;
            tracing::warn!(%cause, "the database's primary is lost; looking for it");
            pools.send_modify(|pools| pools.has_primary = false);
            let mut reported = Vec::new();
            session = loop {
                match self.find(false).await {
                    Ok(session) => break session,
                    Err(NoServer { causes, .. }) if causes != reported => {
                        tracing::warn!(cause = causes.join("; "), "the database has no primary");
                        reported = causes;
                    }
                    Err(_) => {}
                }
                sleep(START_PAUSE).await;
            };
            tracing::info!(server = url::address(&session.options), "connected to the database's primary");
            pools.send_replace(self.pools_for(&session));
        }
    }

    async fn await_loss(&self, mut session: Session) -> anyhow::Error {
        loop {
            sleep(CHECK_PAUSE).await;
            match session.still_takes_writes().await {
                Ok(true) => {}
                Ok(false) => return anyhow!("it has become read-only"),
                Err(error) => return error.into(),
            }
            if self.got_no_connection.swap(false, Ordering::Relaxed) {
                match Session::open(&session.host).await {
                    Ok(new) if new.may_use_tls() != session.may_use_tls() => return anyhow!("its TLS has changed"),
                    Ok(_) => {}
                    Err(error) => {
                        tracing::warn!(cause = session::explain(&error), "the database refuses new connections")
                    }
                }
            }
        }
    }

    fn pools_for(&self, session: &Session) -> Pools {
        let mut options = PgPoolOptions::new()
            .max_connections(self.pool_size)
            .acquire_timeout(CONNECTION_WAIT)
            .test_before_acquire(false)
            .before_acquire(|connection, age| {
                Box::pin(async move {
                    if age.idle_for >= PING_AFTER_IDLE {
                        within(PING_TIMEOUT, connection.ping()).await?;
                    }
                    Ok(true)
                })
            })
            .after_release(|connection, _| {
                Box::pin(async move {
                    // This waits for the answer to a query that was given up on, and costs nothing otherwise.
                    within(CONNECTION_WAIT, connection.flush()).await?;
                    // Or each connection would keep room for the largest message that it has ever carried.
                    connection.shrink_buffers();
                    Ok(true)
                })
            });
        if session.takes_writes {
            // One name can lead to several servers.
            options = options.after_connect(|connection, _| Box::pin(session::refuse_standby(connection)));
        }
        let pool = DatabaseConnection::from(options.connect_lazy_with(session.options.clone()));
        Pools { readers: pool.clone(), writers: pool, is_behind_pooler: session.is_behind_pooler, has_primary: true }
    }
}

/// A command stays with its server. It may have worked for hours, so it is more patient than a service.
async fn note_silence(mut session: Session, pools: &watch::Sender<Pools>) {
    let mut answer = session.run_within(ANSWER_TIMEOUT, NAME_AS_WATCH).await;
    while answer.is_ok() {
        sleep(CHECK_PAUSE).await;
        answer = session.run_within(ANSWER_TIMEOUT, "SELECT").await;
    }
    // If the server has closed this connection, it would say so to the command's own too.
    if matches!(answer, Err(sqlx::Error::Io(error)) if error.kind() == ErrorKind::TimedOut) {
        pools.send_modify(|pools| pools.has_primary = false);
    }
}

#[derive(Default)]
struct NoServer {
    causes: Vec<String>,
    may_pass: bool,
}

impl NoServer {
    fn add(&mut self, host: &PgConnectOptions, cause: impl std::fmt::Display, may_pass: bool) {
        self.causes.push(format!("{}: {cause}", url::address(host)));
        self.may_pass |= may_pass;
    }
}
