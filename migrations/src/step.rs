//! What a schema is made of.

use sea_orm::DbBackend;

#[derive(Clone, Copy)]
pub struct Schema<'s> {
    /// The tables of version 0.1.0.
    pub first: &'s [Step],
    /// Oldest first. A version that does not change the schema has none.
    pub upgrades: &'s [Upgrade<'s>],
}

/// What one version changes.
#[derive(Clone, Copy)]
pub struct Upgrade<'s> {
    pub version: &'static str,
    /// These run when the version starts. The version before must work on, unaware of them, and this one must work
    /// with nothing more.
    pub adding: &'s [Step],
    /// These run once the version before has gone, while this one serves.
    pub finishing: &'s [Step],
}

/// One change, which is recorded under its name. A database for which it has no SQL has nothing to do.
#[derive(Clone, Copy)]
pub struct Step {
    pub name: &'static str,
    pub kind: Kind,
    pub postgres: Option<&'static str>,
    pub sqlite: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// Statements that commit together. They must not read or rewrite a large table under a lock that stops traffic.
    Statements,
    /// One query, which changes a few rows whose ids are above the UUID `$1`, and gives the last id that it looked at.
    /// It is repeated, each time in a transaction of its own, until it gives no row.
    Batches,
    /// One `CREATE INDEX {concurrently}` of the index with this name, which runs outside any transaction.
    Index(&'static str),
}

/// The only types that the two databases spell differently: the placeholder, PostgreSQL's, SQLite's.
const TYPES: [(&str, &str, &str); 3] = [
    ("{serial_key}", "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "integer PRIMARY KEY AUTOINCREMENT"),
    // Callers' ids are compared byte by byte, which is quick and cannot change with the system's locale data.
    ("{exact_text}", r#"text COLLATE "C""#, "text"),
    ("{seconds}", "bigint", "integer"),
];

pub(crate) fn with_types(sql: &str, backend: DbBackend) -> String {
    TYPES.iter().fold(sql.to_owned(), |sql, (placeholder, postgres, sqlite)| {
        sql.replace(placeholder, if backend == DbBackend::Postgres { postgres } else { sqlite })
    })
}

impl Step {
    pub(crate) fn sql(&self, backend: DbBackend) -> Option<String> {
        let sql = if backend == DbBackend::Postgres { self.postgres } else { self.sqlite };
        sql.map(|sql| with_types(sql, backend))
    }
}

impl Schema<'_> {
    /// The `application_name` of this version's connections, by which a later `--finish` knows that it still runs.
    pub fn connection_name(&self) -> String {
        self.upgrades.last().map(Upgrade::connection_name).unwrap_or_default()
    }

    /// The connection names of the versions before this one. Version 0.1.0 gives its connections no name.
    pub(crate) fn connection_names_before(&self, version: &str) -> Vec<String> {
        let earlier = self.upgrades.iter().take_while(|upgrade| upgrade.version != version);
        earlier.map(Upgrade::connection_name).chain([String::new()]).collect()
    }
}

impl Upgrade<'_> {
    fn connection_name(&self) -> String {
        format!("couponry {}", self.version)
    }
}
