//! A database of its own for each test, on the stack's PostgreSQL or on the nodes of Citus.

use std::process::{Command, Stdio};

use sea_orm::{ConnectOptions, ConnectionTrait, Database, DatabaseConnection, Statement, TryGetableMany};
use uuid::Uuid;

use super::Backing;
use super::process::build_number;

pub struct Postgres {
    /// Each server that has a part of it, with the one that clients talk to first.
    server_urls: Vec<String>,
    name: String,
    url: String,
}

impl Postgres {
    /// An empty one on the stack's PostgreSQL.
    pub(super) async fn create() -> Self {
        Self::copy("template1", vec![super::stack_setting("COUPONRY_DATABASE__URL")]).await
    }

    /// One with this build's tables on the stack's PostgreSQL. Copying them is quicker than making them.
    pub(super) async fn create_migrated() -> Self {
        let (server_url, template) =
            (super::stack_setting("COUPONRY_DATABASE__URL"), format!("migrated_{}", build_number()));
        let exists = format!("SELECT FROM pg_database WHERE datname = '{template}'");
        if execute(&server_url, &exists).await == 0 {
            // It takes the name only when it is whole. Of tests that make it at once, the first to finish wins.
            let draft = Self::create().await;
            migrate(draft.url()).await;
            let rename = format!("ALTER DATABASE {} RENAME TO {template}", draft.name);
            let renamed = connect(&server_url).await.execute_unprepared(&rename).await;
            assert_eq!(execute(&server_url, &exists).await, 1, "{renamed:?}");
        }
        Self::copy(&template, vec![server_url]).await
    }

    pub(super) async fn copy(template: &str, server_urls: Vec<String>) -> Self {
        let name = format!("test_{}", Uuid::new_v4().simple());
        for server_url in &server_urls {
            execute(server_url, &format!("CREATE DATABASE {name} TEMPLATE {template}")).await;
        }
        Self { url: with_database(&server_urls[0], &name), server_urls, name }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn urls_of_workers(&self) -> Vec<String> {
        self.server_urls[1..].iter().map(|server_url| with_database(server_url, &self.name)).collect()
    }
}

/// It does not wait. `DROP DATABASE` waits for every connection that is signing in, and one of those may need this thread.
impl Drop for Postgres {
    fn drop(&mut self) {
        let drop_database = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        for server_url in &self.server_urls {
            let mut psql = Command::new("psql");
            psql.args([server_url, "-qc", &drop_database]).stdout(Stdio::null()).stderr(Stdio::null());
            // A database that stays behind only takes up room.
            if let Ok(mut running) = psql.spawn() {
                std::thread::spawn(move || running.wait());
            }
        }
    }
}

/// Makes the tables, and gives what runs further commands on them.
pub(super) async fn migrate(url: &str) -> Backing {
    let mut backing = Backing::on(None).await;
    backing.set("DATABASE__URL", url);
    backing.output(&["migrate"]).await;
    backing
}

pub(super) fn with_database(server_url: &str, name: &str) -> String {
    let mut url = reqwest::Url::parse(server_url).expect("a URL");
    url.set_path(name);
    url.into()
}

pub async fn connect(url: &str) -> DatabaseConnection {
    let mut options = ConnectOptions::new(url);
    options.sqlx_logging(false).max_connections(4);
    Database::connect(options).await.expect("the database answers")
}

/// Runs a statement on a connection of its own, and gives the number of its rows.
pub async fn execute(url: &str, statement: &str) -> u64 {
    let sql = connect(url).await;
    let rows = sql.execute_unprepared(statement).await.expect(statement).rows_affected();
    sql.close().await.expect("the connection closes");
    rows
}

/// Runs a query on a connection of its own.
pub async fn query<Row: TryGetableMany>(url: &str, query: &str) -> Vec<Row> {
    let sql = connect(url).await;
    let rows = sql.query_all_raw(Statement::from_string(sql.get_database_backend(), query)).await.expect(query);
    sql.close().await.expect("the connection closes");
    rows.iter().map(|row| row.try_get_many_by_index().expect(query)).collect()
}
