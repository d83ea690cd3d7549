//! What in a schema the placement does not account for. It reads PostgreSQL's own catalogue, and so needs no Citus.

use db::sql;
use sea_orm::{DbErr, FromQueryResult};

use crate::Database;
use crate::placement::{ON_THE_COORDINATOR, SHARDING};

#[derive(FromQueryResult)]
struct Key {
    name: String,
    table: String,
    columns: Vec<String>,
    /// `None` for a unique key.
    target: Option<String>,
    target_columns: Vec<String>,
}

pub(super) async fn unknown_tables(db: &Database) -> Result<Vec<String>, DbErr> {
    let all = "SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1";
    let mut tables: Vec<String> = sql::rows(db, all, []).await?;
    let stays = |table: &str| ON_THE_COORDINATOR.iter().any(|(_, tables)| tables.contains(&table));
    tables.retain(|table| SHARDING.of(table).is_none() && !stays(table));
    Ok(tables)
}

/// A sentence for each key that Citus would refuse.
pub(super) async fn unplaceable_keys(db: &Database) -> Result<Vec<String>, DbErr> {
    let keys = Key::find_by_statement(sql::statement(db, include_str!("keys.sql"), [])).all(db).await?;
    Ok(keys.iter().filter_map(Key::obstacle).collect())
}

impl Key {
    fn obstacle(&self) -> Option<String> {
        let Self { name, table, columns, target, target_columns } = self;
        let Some(target) = target else {
            let placed = SHARDING.of(table)?;
            let is_widened = placed.widened_keys.iter().any(|key| key.name == name);
            let is_placeable = is_widened || columns.iter().any(|column| column == placed.column);
            return (!is_placeable).then(|| format!("the unique key {name} of {table} lacks {}", placed.column));
        };
        let is_placeable = match (SHARDING.of(table), SHARDING.of(target)) {
            (None, None) => true,
            (Some(own), _) if own.dropped_keys.contains(&name.as_str()) => true,
            (Some(own), Some(other)) => {
                columns.iter().zip(target_columns).any(|(from, to)| from == own.column && to == other.column)
            }
            _ => false,
        };
        (!is_placeable).then(|| format!("the foreign key {name} from {table} to {target} would cross servers"))
    }
}
