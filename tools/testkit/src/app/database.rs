//! A database of its own for each test, on the stack's PostgreSQL.

use std::process::{Command, Stdio};

use sea_orm::{ConnectOptions, ConnectionTrait, Database, DatabaseConnection};
use uuid::Uuid;

pub struct Postgres {
    server_url: String,
    name: String,
    url: String,
}

impl Postgres {
    pub(super) async fn create() -> Self {
        let server_url = super::stack_setting("COUPONRY_DATABASE__URL");
        let name = format!("test_{}", Uuid::new_v4().simple());
        let server = connect(&server_url).await;
        server.execute_unprepared(&format!("CREATE DATABASE {name}")).await.expect("a new database");
        server.close().await.expect("the connection closes");
        let mut url = reqwest::Url::parse(&server_url).expect("a URL");
        url.set_path(&name);
        Self { server_url, name, url: url.into() }
    }

    pub fn url(&self) -> &str {
        &self.url
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let drop_database = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        // A database that stays behind only takes up room.
        let _ = Command::new("psql").args([&self.server_url, "-qc", &drop_database]).stderr(Stdio::null()).status();
    }
}

pub async fn connect(url: &str) -> DatabaseConnection {
    let mut options = ConnectOptions::new(url);
    // `couponry migrate --finish` takes a connection with no name for one of version 0.1.0.
    options.sqlx_logging(false).max_connections(4).set_application_name("testkit");
    Database::connect(options).await.expect("the database answers")
}
