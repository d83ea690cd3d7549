//! The pool of connections to PostgreSQL's primary, and its replacement when the primary changes.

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

use super::session::{self, Session, Settings, within};
use super::url;
use super::watcher::{CHECK_PAUSE, Watcher};
use crate::pools::{Pools, Purpose};
use crate::timeouts::{ANSWER_TIMEOUT, CONNECTION_WAIT, PING_AFTER_IDLE};
use crate::wakeups::Wakeups;

/// How many checks of the primary are only pings, which run no statement.
const PINGS_BETWEEN_QUESTIONS: u32 = 9;
const START_PAUSE: Duration = Duration::from_millis(200);
/// Shorter than the wait for a connection, so that there is time left to open another.
const PING_TIMEOUT: Duration = Duration::from_secs(2);
/// Or `couponry shard` would take its own second connection for a running service.
const NAME_AS_WATCH: &str = "SET application_name = 'couponry, watching a command'";

/// The servers that `database.url` names.
pub(crate) struct Servers {
    hosts: Vec<PgConnectOptions>,
    pool_size: u32,
    settings: Settings,
    signals: Arc<Signals>,
}

/// What the queries tell the task that watches the primary.
#[derive(Default)]
pub(crate) struct Signals {
    /// The pool does not say whether it was busy or was refused.
    pub got_no_connection: AtomicBool,
    pub found_read_only: AtomicBool,
    pub wakeups: Wakeups,
}

impl Servers {
    pub fn new(url: &str, pool_size: u32, settings: Settings, signals: Arc<Signals>) -> anyhow::Result<Self> {
        Ok(Self { hosts: url::hosts(url).context("database.url")?, pool_size, settings, signals })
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
                    Purpose::Command | Purpose::Alone => note_silence(session, &sender).await,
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
            self.hosts.iter().map(async |host| (host, Session::open(host, &self.settings).await)).collect();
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

    async fn await_loss(&self, session: Session) -> anyhow::Error {
        let (host, may_use_tls) = (session.host.clone(), session.may_use_tls());
        let watch = async {
            let mut watcher = Watcher::replace(session).await?;
            // Whatever was sent while nothing listened is lost.
            self.signals.wakeups.wake_here(|_| true);
            for pings_left in (0..=PINGS_BETWEEN_QUESTIONS).rev().cycle() {
                watcher.pass_wakeups_on(&self.signals.wakeups).await?;
                if pings_left > 0 && !self.signals.found_read_only.swap(false, Ordering::Relaxed) {
                    watcher.ping().await?;
                } else if !watcher.takes_writes().await? {
                    break;
                }
                if self.signals.got_no_connection.swap(false, Ordering::Relaxed) {
                    match Session::open(&host, &self.settings).await {
                        Ok(new) if new.may_use_tls() != may_use_tls => return Ok("its TLS has changed"),
                        Ok(_) => {}
                        Err(error) => {
                            tracing::warn!(cause = session::explain(&error), "the database refuses new connections")
                        }
                    }
                }
            }
            Ok::<_, sqlx::Error>("it has become read-only")
        };
        watch.await.map_or_else(Into::into, |cause| anyhow!(cause))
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
