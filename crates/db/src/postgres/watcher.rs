//! A serving process's one connection outside its pool, which checks the primary and carries wake-ups.

use std::io;
use std::time::Duration;

use sea_orm::sqlx::postgres::{PgListener, PgPoolOptions};
use sea_orm::sqlx::{self, Acquire, Connection};
use tokio::time::{Instant, sleep_until};
use uuid::Uuid;

use super::session::{self, Session, within};
use crate::timeouts::CONNECTION_WAIT;
use crate::wakeups::Wakeups;

pub(super) const CHECK_PAUSE: Duration = Duration::from_secs(1);
/// A payload is the names of topics, and its sender's name, with spaces between them.
const CHANNEL: &str = "couponry";
/// However many transactions commit, a process sends one notification in this time.
const SEND_PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Watcher {
    connection: PgListener,
    name: String,
    may_send_at: Instant,
}

impl Watcher {
    /// Only a pool can make a connection that listens.
    pub async fn replace(session: Session) -> sqlx::Result<Self> {
        let (options, is_behind_pooler) = (session.options.clone(), session.is_behind_pooler);
        let open = async {
            session.close().await?;
            let pool = PgPoolOptions::new().max_connections(1).max_lifetime(None).idle_timeout(None);
            let mut connection = PgListener::connect_with(&pool.connect_lazy_with(options)).await?;
            connection.eager_reconnect(false);
            if !is_behind_pooler {
                connection.listen(CHANNEL).await?;
            }
            Ok(Self { connection, name: Uuid::new_v4().to_string(), may_send_at: Instant::now() })
        };
        within(CONNECTION_WAIT, open).await
    }

    /// Sends this process's wake-ups, and takes the others', until the next check is due.
    pub async fn pass_wakeups_on(&mut self, wakeups: &Wakeups) -> sqlx::Result<()> {
        let end = Instant::now() + CHECK_PAUSE;
        loop {
            let may_send_at = self.may_send_at;
            let unsent = async {
                sleep_until(may_send_at).await;
                wakeups.take_unsent().await
            };
            tokio::select! {
                () = sleep_until(end) => return Ok(()),
                topics = unsent => self.send(&Vec::from_iter(topics).join(" ")).await?,
                received = self.connection.try_recv() => {
                    let received = received?.ok_or_else(|| io::Error::other("it has closed the connection"))?;
                    if !received.payload().ends_with(&self.name) {
                        wakeups.wake_here(|topic| received.payload().split(' ').any(|name| name == topic));
                    }
                }
            }
        }
    }

    async fn send(&mut self, topics: &str) -> sqlx::Result<()> {
        self.may_send_at = Instant::now() + SEND_PAUSE;
        let notify = sqlx::raw_sql(sqlx::AssertSqlSafe(format!("NOTIFY {CHANNEL}, '{topics} {}'", self.name)));
        match within(CONNECTION_WAIT, sqlx::Executor::execute(&mut self.connection, notify)).await {
            // A server that refuses a hint, as for a full queue, can still serve.
            Ok(_) | Err(sqlx::Error::Database(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub async fn ping(&mut self) -> sqlx::Result<()> {
        within(CONNECTION_WAIT, async { self.connection.acquire().await?.ping().await }).await
    }

    pub async fn takes_writes(&mut self) -> sqlx::Result<bool> {
        within(CONNECTION_WAIT, async { session::takes_writes(self.connection.acquire().await?).await }).await
    }
}
