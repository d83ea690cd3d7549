//! Looks, as often as it can, at whether one transaction is waiting for another.

use std::fmt;

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};

#[derive(Default)]
pub struct Looks {
    total: usize,
    pub with_waits: usize,
}

pub async fn during<T>(
    sql: &DatabaseConnection,
    work: impl Future<Output = anyhow::Result<T>>,
) -> anyhow::Result<Looks> {
    let mut looks = Looks::default();
    tokio::select! {
        done = work => drop(done?),
        failed = keep_looking(sql, &mut looks) => failed?,
    }
    Ok(looks)
}

async fn keep_looking(sql: &DatabaseConnection, looks: &mut Looks) -> anyhow::Result<()> {
    loop {
        let waiter =
            sql.query_one_raw(Statement::from_string(DbBackend::Postgres, include_str!("lock_waits.sql"))).await?;
        looks.total += 1;
        looks.with_waits += usize::from(waiter.is_some());
    }
}

impl fmt::Display for Looks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in {} of {} looks", self.with_waits, self.total)
    }
}
