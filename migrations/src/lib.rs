//! The schema. Each migration is one SQL file that both databases run. A released one is never edited.

use sea_orm_migration::prelude::*;
use sea_orm_migration::sea_orm::{DatabaseTransaction, DbBackend, EntityTrait};
use sea_orm_migration::seaql_migrations;

/// Applies the migrations that are missing, and gives their names.
pub async fn apply(txn: &DatabaseTransaction) -> Result<Vec<String>, DbErr> {
    Migrator::install(txn).await?;
    let missing = missing(applied(txn).await?)?;
    Migrator::up(txn, None).await.map(|()| missing)
}

/// Fails on a database that has never been migrated.
pub async fn applied(db: &impl ConnectionTrait) -> Result<Vec<String>, DbErr> {
    Ok(seaql_migrations::Entity::find().all(db).await?.into_iter().map(|row| row.version).collect())
}

/// Fails if one of those applied is unknown to this version.
pub fn missing(applied: Vec<String>) -> Result<Vec<String>, DbErr> {
    let mut missing: Vec<String> = Migrator::migrations().iter().map(|file| file.name().to_owned()).collect();
    for applied in applied {
        let newer = || DbErr::Migration(format!("a later version has applied {applied}; run that version"));
        missing.remove(missing.iter().position(|name| *name == applied).ok_or_else(newer)?);
    }
    Ok(missing)
}

struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        macro_rules! files {
            ($($name:literal),* $(,)?) => {
                vec![$(Box::new(SqlFile { name: $name, sql: include_str!(concat!("../sql/", $name, ".sql")) })),*]
            };
        }
        files![
            "0001_templates_and_coupons",
            "0002_distributions",
            "0003_checkout",
            "0004_token_secrets",
            "0005_console_sessions"
        ]
    }
}

struct SqlFile {
    name: &'static str,
    sql: &'static str,
}

/// The only types that the two databases spell differently: the placeholder, PostgreSQL's, SQLite's.
const TYPES: [(&str, &str, &str); 2] = [
    ("{serial_key}", "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY", "integer PRIMARY KEY AUTOINCREMENT"),
    // Callers' ids are compared byte by byte, which is quick and cannot change with the system's locale data.
    ("{exact_text}", r#"text COLLATE "C""#, "text"),
];

impl MigrationName for SqlFile {
    fn name(&self) -> &str {
        self.name
    }
}

#[async_trait::async_trait]
impl MigrationTrait for SqlFile {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let on_postgres = manager.get_database_backend() == DbBackend::Postgres;
        let sql = TYPES.iter().fold(self.sql.to_owned(), |sql, (placeholder, postgres, sqlite)| {
            sql.replace(placeholder, if on_postgres { postgres } else { sqlite })
        });
        manager.get_connection().execute_unprepared(&sql).await.map(drop)
    }
}
