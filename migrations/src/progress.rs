//! How far a database has come, and so what is left to do. `seaql_migrations` has the name of each step that is done, and
//! every version refuses a database in which it has a name that the version does not know.

use sea_orm::{ConnectionTrait, DbBackend, DbErr, Statement};

use crate::{Error, Step};

const CREATE_TABLE: &str = r#"CREATE TABLE IF NOT EXISTS "seaql_migrations" ( "version" varchar NOT NULL PRIMARY KEY, "applied_at" {seconds} NOT NULL )"#;
/// What version 0.2.0 recorded in place of its steps.
const FINISHED_0_2_0: &str = "upgrade_to_0.2.0";

pub struct Progress {
    /// No version has ever migrated it.
    pub is_empty: bool,
    pub left: Vec<Step>,
}

impl Progress {
    pub async fn read(sql: &impl ConnectionTrait, steps: &[Step]) -> Result<Self, Error> {
        if !has_table(sql, "seaql_migrations").await? {
            return Ok(Self { is_empty: true, left: steps.to_vec() });
        }
        let done = known_names(sql, steps).await?;
        let left = steps.iter().filter(|step| !done.iter().any(|name| name == step.name));
        Ok(Self { is_empty: done.is_empty(), left: left.copied().collect() })
    }
}

/// For a database that has been migrated. It costs one statement.
pub async fn refuse_later_version(sql: &impl ConnectionTrait, steps: &[Step]) -> Result<(), Error> {
    known_names(sql, steps).await.map(drop)
}

async fn known_names(sql: &impl ConnectionTrait, steps: &[Step]) -> Result<Vec<String>, Error> {
    let select = Statement::from_string(sql.get_database_backend(), "SELECT version FROM seaql_migrations");
    let rows = sql.query_all_raw(select).await?;
    let names = rows.iter().map(|row| row.try_get_by_index(0)).collect::<Result<Vec<String>, _>>()?;
    match names.iter().find(|name| *name != FINISHED_0_2_0 && !steps.iter().any(|step| step.name == *name)) {
        Some(unknown) => Err(Error::LaterVersion(unknown.clone())),
        None => Ok(names),
    }
}

/// Selecting from a table that does not exist would end the transaction.
async fn has_table(sql: &impl ConnectionTrait, table: &str) -> Result<bool, DbErr> {
    let find = match sql.get_database_backend() {
        // Unlike `to_regclass`, this sees a table that was made while this transaction waited for its turn.
        DbBackend::Postgres => {
            "SELECT 1 FROM pg_tables WHERE tablename = $1 AND schemaname = ANY (current_schemas(false))"
        }
        _ => "SELECT 1 FROM sqlite_schema WHERE name = $1",
    };
    let find = Statement::from_sql_and_values(sql.get_database_backend(), find, [table.into()]);
    Ok(sql.query_one_raw(find).await?.is_some())
}

/// Makes the table, and brings into it the steps that version 0.2.0 recorded in another.
pub(crate) async fn prepare_table(txn: &impl ConnectionTrait) -> Result<(), DbErr> {
    txn.execute_unprepared(&crate::step::with_types(CREATE_TABLE, txn.get_database_backend())).await?;
    if has_table(txn, "upgrade_steps").await? {
        txn.execute_unprepared(include_str!("gather_steps.sql")).await?;
    }
    Ok(())
}

pub(crate) async fn record(txn: &impl ConnectionTrait, step: Step, unix_seconds: i64) -> Result<(), DbErr> {
    let insert = "INSERT INTO seaql_migrations (version, applied_at) VALUES ($1, $2)";
    let values = [step.name.into(), unix_seconds.into()];
    txn.execute_raw(Statement::from_sql_and_values(txn.get_database_backend(), insert, values)).await.map(drop)
}
