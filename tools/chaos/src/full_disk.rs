//! Has PostgreSQL refuse writes with the error of a full disk. Filling a real one would need a mount of its own for each
//! primary, and PostgreSQL does not start as the root of a user namespace.

use sea_orm::{ConnectionTrait, DatabaseConnection, DbErr, Statement};

pub async fn install(sql: &DatabaseConnection) -> Result<(), DbErr> {
    sql.execute_unprepared(include_str!("full_disk.sql")).await?;
    // A table that Citus has spread can have no trigger but its own. Every change writes to one of the others too.
    let tables = "SELECT quote_ident(tablename) AS name FROM pg_tables WHERE schemaname = 'public' AND NOT EXISTS \
                  (SELECT FROM pg_trigger WHERE tgrelid = quote_ident(tablename)::regclass AND tgname LIKE 'truncate_trigger%')";
    // One at a time, since holding one table's lock while waiting for the next could deadlock with the services.
    for table in sql.query_all_raw(Statement::from_string(sql.get_database_backend(), tables)).await? {
        let name: String = table.try_get("", "name")?;
        let trigger =
            format!("CREATE TRIGGER disk BEFORE INSERT OR UPDATE ON {name} EXECUTE FUNCTION faults.refuse_if_full()");
        sql.execute_unprepared(&trigger).await?;
    }
    Ok(())
}

pub async fn set(sql: &DatabaseConnection, is_full: bool) -> Result<(), DbErr> {
    sql.execute_unprepared(&format!("UPDATE faults.disk SET is_full = {is_full}")).await.map(drop)
}
