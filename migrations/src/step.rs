//! What a schema is made of.

use sea_orm::prelude::Uuid;
use sea_orm::{ConnectionTrait, DbBackend, DbErr, Statement};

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
    Statements,
    /// One query, which changes a few rows whose ids are above the UUID `$1`, and gives the last id that it looked at.
    /// It is repeated until it gives no row.
    Batches,
    /// One `CREATE INDEX {concurrently}` of the index with this name. Version 0.2.0 may have left it half built.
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
    pub(crate) async fn run(self, txn: &impl ConnectionTrait) -> Result<(), DbErr> {
        let backend = txn.get_database_backend();
        let Some(sql) = (if backend == DbBackend::Postgres { self.postgres } else { self.sqlite }) else {
            return Ok(());
        };
        let sql = with_types(sql, backend);
        match self.kind {
            Kind::Statements => txn.execute_unprepared(&sql).await.map(drop),
            Kind::Index(name) => {
                // Apart, because Citus sends a statement's whole text to its workers, which take only one at a time.
                txn.execute_unprepared(&format!("DROP INDEX IF EXISTS {name}")).await?;
                txn.execute_unprepared(&sql.replace("{concurrently}", "")).await.map(drop)
            }
            Kind::Batches => {
                let batch = |after: Uuid| Statement::from_sql_and_values(backend, &sql, [after.into()]);
                let mut after = Uuid::nil();
                while let Some(last) = txn.query_one_raw(batch(after)).await? {
                    after = last.try_get_by_index(0)?;
                }
                Ok(())
            }
        }
    }
}
