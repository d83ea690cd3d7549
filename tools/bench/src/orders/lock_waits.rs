//! Samples, as often as it can, whether one transaction is waiting for another.

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};

use super::CONNECTIONS;
use super::batch::{Batch, Kind};
use crate::installation::Installation;
use crate::report::Report;

const ORDERS: usize = 600;

#[derive(Default)]
struct Samples {
    total: usize,
    with_waits: usize,
}

/// In a round of its own, since sampling takes processor time.
pub async fn measure(installation: &Installation, kind: Kind, report: &mut Report) -> anyhow::Result<()> {
    let Samples { total, with_waits } = sample(installation, kind).await?;
    let (what, measured) = (format!("{kind}, samples with a wait for a lock"), format!("{with_waits} of {total}"));
    match kind {
        Kind::Coupons => report.target(&what, measured, "none", with_waits == 0),
        Kind::Code | Kind::Budget | Kind::Automatic => report.figure(&what, measured),
    }
    Ok(())
}

async fn sample(installation: &Installation, kind: Kind) -> anyhow::Result<Samples> {
    let (batch, mut samples) = (Batch::prepare(installation, kind, ORDERS).await?, Samples::default());
    tokio::select! {
        done = batch.buy_all(CONNECTIONS) => done.map(|_| ())?,
        failed = keep_sampling(&installation.sql, &mut samples) => failed?,
    }
    installation.wait_until_idle().await;
    Ok(samples)
}

async fn keep_sampling(sql: &DatabaseConnection, samples: &mut Samples) -> anyhow::Result<()> {
    loop {
        let waiter =
            sql.query_one_raw(Statement::from_string(DbBackend::Postgres, include_str!("lock_waits.sql"))).await?;
        samples.total += 1;
        samples.with_waits += usize::from(waiter.is_some());
    }
}
