//! The templates that the benchmarks work on.

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};
use serde_json::{Value, json};
use testkit::app::Client;
use uuid::Uuid;

/// Creates a template with an ordinary length of text and ample stock, with `changes` laid over it.
pub async fn create(admin: &Client, changes: Value) -> anyhow::Result<Uuid> {
    let mut body = json!({
        "name": "Spring sale", "description": "15% off everything in the spring range.", "stock": 1_000_000_000,
        "discount": {"type": "percent_off", "basis_points": 1500, "max_amount": 2000},
    });
    for (name, value) in changes.as_object().into_iter().flatten() {
        body[name] = value.clone();
    }
    Ok(admin.template(body).await.parse()?)
}

/// Copies a template under new ids. They are dated in the past, so the filter must be rebuilt before they are found.
pub async fn copy(sql: &DatabaseConnection, model: Uuid, copies: usize) -> anyhow::Result<Vec<Uuid>> {
    let values = [model.into(), i64::try_from(copies)?.into()];
    let insert = Statement::from_sql_and_values(DbBackend::Postgres, include_str!("copy.sql"), values);
    Ok(sql.query_all_raw(insert).await?.iter().map(|row| row.try_get_by_index(0)).collect::<Result<_, _>>()?)
}
