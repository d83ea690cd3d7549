//! Generates single-use codes, a short transaction at a time, so that a crash only repeats the last one.

use domain::code::generated_code;
use sea_orm::sea_query::{Expr, LockBehavior, LockType};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select, Value};
use service_kit::host::Backlog;
use store::tables::code_batch::{Column, Entity};
use store::{Database, Txn, sql};
use uuid::Uuid;

const CODES_PER_TRANSACTION: i64 = 5000;

/// The batch that has got least far comes first, so that a small one never waits for a large one.
fn unfinished() -> Select<Entity> {
    Entity::find().filter(Expr::cust("generated < requested")).order_by_asc(Column::Generated)
}

pub async fn generate(db: Database) -> store::Result<Backlog> {
    if unfinished().one(&db).await?.is_none() {
        return Ok(Backlog::Cleared);
    }
    db.write(generate_some).await
}

async fn generate_some(txn: Txn) -> store::Result<Backlog> {
    let free = unfinished().lock_with_behavior(LockType::NoKeyUpdate, LockBehavior::SkipLocked);
    let Some(batch) = free.one(&txn).await? else { return Ok(Backlog::Cleared) };
    let count = CODES_PER_TRANSACTION.min(batch.requested - batch.generated);
    // `rand::random` is a cryptographic generator, seeded by the operating system.
    let mut codes: Vec<String> = (0..count).map(|_| generated_code(rand::random())).collect();
    // In order, they reach each page of the index once.
    codes.sort_unstable();
    let ids: Vec<Uuid> = codes.iter().map(|_| Uuid::now_v7()).collect();

    let mut values: Vec<Value> = vec![batch.template_id.into(), batch.id.into(), store::now().into()];
    let text = if sql::is_postgres(&txn) {
        values.extend([ids.into(), codes.into()]);
        include_str!("insert.postgres.sql")
    } else {
        values.push(serde_json::to_string(&ids.iter().zip(&codes).collect::<Vec<_>>())?.into());
        include_str!("insert.sqlite.sql")
    };
    // A code that exists already breaks the unique index, and the transaction runs again with new ones.
    txn.execute_raw(sql::statement(&txn, text, values)).await?;
    let progress = Entity::update_many().col_expr(Column::Generated, Expr::val(batch.generated + count));
    progress.filter(Column::Id.eq(batch.id)).exec(&txn).await?;
    Ok(Backlog::Remains)
}
