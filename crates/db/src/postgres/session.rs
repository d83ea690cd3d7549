//! The settings that Couponry's queries run under, and what one connection shows of its server.

use std::io;
use std::time::Duration;

use sea_orm::sqlx::postgres::{PgConnectOptions, PgSslMode};
use sea_orm::sqlx::{self, ConnectOptions, Connection, PgConnection, Row};
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbErr};

use crate::failure::is_unreadable_certificate;
use crate::timeouts::CONNECTION_WAIT;

const SETTINGS: [(&str, &str); 9] = [
    // The first two make sure that one frozen process cannot stop a sale for long.
    ("lock_timeout", "8s"),
    ("idle_in_transaction_session_timeout", "5s"),
    ("statement_timeout", "15s"),
    // Success means committed, whatever the server's default is.
    ("synchronous_commit", "on"),
    // Every query here has an index. A plan cached while a table was small would go on scanning it all through a sale.
    ("enable_seqscan", "off"),
    ("jit", "off"),
    // Combined reads get bytes as text, inside JSON.
    ("bytea_output", "hex"),
    // A server without Citus keeps these two and ignores them. One connection to each worker gives a transaction one view there.
    ("citus.max_adaptive_executor_pool_size", "1"),
    // Citus would let only one statement at a time change several shards. Rows are locked in order, and a deadlock is retried.
    ("citus.enable_deadlock_prevention", "off"),
];
/// The driver cannot ask for keepalives, so the server sends them. They keep a firewall from forgetting an idle connection, and
/// free the place of one whose machine has gone.
const KEEPALIVES: [(&str, &str); 3] =
    [("tcp_keepalives_idle", "60"), ("tcp_keepalives_interval", "10"), ("tcp_keepalives_count", "3")];
/// A statement that follows a wait for a lock must see what the lock's holder committed.
const ISOLATION: &str = "read committed";
/// A worker is idle while its coordinator waits for a lock, and the coordinator's own limit ends both sessions.
const NOT_FOR_WORKERS: [&str; 2] = ["idle_in_transaction_session_timeout", "citus."];

const TAKES_WRITES: &str = "SELECT current_setting('transaction_read_only') = 'off'";
const GOT_OPTIONS: &str = "SELECT source = 'client' FROM pg_settings WHERE name = 'lock_timeout'";
const PROTOCOL_VIOLATION: &str = "08P01";

/// [`SETTINGS`], and the one that names the schema's version.
#[derive(Clone)]
pub(crate) struct Settings {
    all: Vec<(&'static str, String)>,
    for_a_transaction: String,
    for_workers: String,
}

impl Settings {
    pub fn new((name, version): (&'static str, usize)) -> Self {
        let fixed = SETTINGS.iter().map(|(name, value)| (*name, (*value).to_owned()));
        let all: Vec<_> = fixed.chain([(name, version.to_string())]).collect();
        let set = |(name, value): &(&str, String)| format!("; SET LOCAL {name} = '{value}'");
        let for_workers = all.iter().filter(|(name, _)| !NOT_FOR_WORKERS.iter().any(|start| name.starts_with(start)));
        Self {
            for_a_transaction: format!(
                "SET TRANSACTION ISOLATION LEVEL {ISOLATION}{}",
                String::from_iter(all.iter().map(set))
            ),
            for_workers: format!(
                "SET LOCAL citus.propagate_set_commands = 'local'{}",
                String::from_iter(for_workers.map(set))
            ),
            all,
        }
    }

    /// Citus gives its workers no setting of a session, but only those that a transaction makes from here on.
    pub async fn pass_to_workers(&self, txn: &DatabaseTransaction) -> Result<(), DbErr> {
        txn.execute_unprepared(&self.for_workers).await.map(drop)
    }

    /// For a transaction behind a pooler. It must be the first thing that the transaction runs.
    pub async fn apply_to(&self, txn: &DatabaseTransaction) -> Result<(), DbErr> {
        txn.execute_unprepared(&self.for_a_transaction).await.map(drop)
    }
}

pub(super) struct Session {
    /// What `database.url` asks for.
    pub host: PgConnectOptions,
    /// What it was opened with.
    pub options: PgConnectOptions,
    pub takes_writes: bool,
    /// The start-up options did not reach the server, so each transaction may run in another of its sessions.
    pub is_behind_pooler: bool,
    connection: PgConnection,
}

impl Session {
    pub async fn open(host: &PgConnectOptions, settings: &Settings) -> sqlx::Result<Self> {
        let open = async {
            let (options, mut connection) = match connect(host, settings).await {
                // Citus makes such a certificate by itself, and `prefer` promises no TLS.
                Err(error) if is_unreadable_certificate(&error) && matches!(host.get_ssl_mode(), PgSslMode::Prefer) => {
                    tracing::warn!(cause = explain(&error), "TLS to the database has failed; connecting without it");
                    connect(&host.clone().ssl_mode(PgSslMode::Disable), settings).await?
                }
                connected => connected?,
            };
            let is_behind_pooler = !ask(&mut connection, GOT_OPTIONS).await?;
            let takes_writes = takes_writes(&mut connection).await?;
            Ok(Self { host: host.clone(), options, takes_writes, is_behind_pooler, connection })
        };
        within(CONNECTION_WAIT, open).await
    }

    pub fn may_use_tls(&self) -> bool {
        !matches!(self.options.get_ssl_mode(), PgSslMode::Disable)
    }

    pub async fn close(self) -> sqlx::Result<()> {
        self.connection.close().await
    }

    pub async fn run_within(&mut self, limit: Duration, statement: &'static str) -> sqlx::Result<()> {
        within(limit, sqlx::Executor::execute(&mut self.connection, sqlx::raw_sql(statement))).await.map(drop)
    }
}

/// Also gives the options that worked.
async fn connect(host: &PgConnectOptions, settings: &Settings) -> sqlx::Result<(PgConnectOptions, PgConnection)> {
    let options = host
        .clone()
        .options(settings.all.iter().cloned())
        .options([("default_transaction_isolation", ISOLATION)])
        .options(KEEPALIVES);
    match options.connect().await {
        // This is how PgBouncer refuses start-up options, unless it is told to drop them.
        Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(PROTOCOL_VIOLATION) => {
            Ok((host.clone(), host.connect().await?))
        }
        connection => Ok((options, connection?)),
    }
}

/// Why a connection could not be opened.
pub(super) fn explain(error: &sqlx::Error) -> String {
    if is_unreadable_certificate(error) {
        "its certificate is of X.509 version 1, like the one that Citus makes; give it one of version 3".to_owned()
    } else {
        error.to_string()
    }
}

pub(super) async fn takes_writes(connection: &mut PgConnection) -> sqlx::Result<bool> {
    ask(connection, TAKES_WRITES).await
}

pub(super) async fn refuse_standby(connection: &mut PgConnection) -> sqlx::Result<()> {
    match ask(connection, "SELECT pg_is_in_recovery()").await? {
        true => Err(io::Error::other("a new connection has landed on a standby").into()),
        false => Ok(()),
    }
}

/// Whether the same attempt to connect may succeed in a moment.
pub(super) fn may_pass(error: &sqlx::Error) -> bool {
    match error {
        sqlx::Error::Database(error) => error.is_transient_in_connect_phase(),
        sqlx::Error::Io(error) => error.kind() == io::ErrorKind::ConnectionRefused,
        _ => false,
    }
}

pub(super) async fn within<T>(limit: Duration, call: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let silent = |_| io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {limit:?}"));
    tokio::time::timeout(limit, call).await.map_err(silent)?
}

/// It prepares nothing, so that it works behind any pooler.
async fn ask(connection: &mut PgConnection, query: &'static str) -> sqlx::Result<bool> {
    let rows = sqlx::Executor::fetch_all(connection, sqlx::raw_sql(query)).await?;
    rows.first().ok_or(sqlx::Error::RowNotFound)?.try_get(0)
}
