//! One step of a distribution: serve its next chunk, and queue the next step, in one transaction.

use domain::coupon::CouponSource;
use domain::distribution::{DistributionStatus, Row, RowReason};
use domain::event::DistributionStep;
use domain::template::TemplateStatus;
use events::Failure;
use sea_orm::EntityTrait;
use store::issuing::Issuer;
use store::tables::{distribution, distribution_chunk, distribution_report};
use store::{Error, Txn, distributions, outbox, sql};

use crate::Worker;

impl Worker {
    pub(crate) async fn advance(&self, step: DistributionStep) -> Result<(), Failure> {
        let row = distribution::Entity::find_by_id(step.distribution_id).one(&self.db).await;
        let row =
            row.map_err(Error::from).and_then(|row| row.ok_or(Error::NotFound("distribution"))).map_err(failure)?;
        if row.version != step.version {
            return Ok(());
        }
        // A paused template makes the distribution wait, without a lock, until the sweeper asks again.
        let template =
            self.catalog.find(row.template_id).await.map_err(|problem| Failure::Passing(problem.to_string()))?;
        if template.is_some_and(|template| template.value.status_at(store::now()) == TemplateStatus::Paused) {
            return Ok(());
        }
        match self.db.write(|txn| take_step(txn, step)).await {
            // The cache had not heard of the pause yet.
            Err(Error::Refused(_)) => Ok(()),
            outcome => outcome.map_err(failure),
        }
    }
}

fn failure(error: Error) -> Failure {
    if error.is_outage() { Failure::Passing(error.to_string()) } else { Failure::Permanent(error.to_string()) }
}

async fn take_step(txn: Txn, step: DistributionStep) -> store::Result<()> {
    let mut row = distributions::lock(&txn, step.distribution_id).await?;
    if row.version != step.version || distributions::from_row(&row)?.status != DistributionStatus::Running {
        return Ok(());
    }
    if let Some(chunk) = distribution_chunk::Entity::find_by_id((row.id, row.next_chunk)).one(&txn).await? {
        let mut rows: Vec<Row> = serde_json::from_str(&chunk.content)?;
        grant(&txn, &row, &mut rows).await?;
        account_for(&txn, &mut row, rows).await?;
    }
    if row.granted + row.skipped + row.rejected < row.row_count {
        return distributions::save_and_continue(&txn, &mut row).await;
    }
    row.status = Some(DistributionStatus::Completed.as_ref().to_owned());
    (row.due_at, row.finished_at) = (None, Some(store::now()));
    distributions::save(&txn, &mut row).await?;
    outbox::announce(&txn, "distribution.completed", row.id, &distributions::from_row(&row)?).await
}

/// Issues a coupon for each row that has no reason against it, and notes the reason on those that are refused.
async fn grant(txn: &Txn, distribution: &distribution::Model, rows: &mut [Row]) -> store::Result<()> {
    let customers: Vec<&str> = rows.iter().filter(|row| row.reason.is_none()).map(|row| &*row.customer_id).collect();
    let mut issuer = Issuer::lock(txn, distribution.template_id).await?;
    let outcomes = issuer.issue(CouponSource::Distribution, Some(distribution.id), &customers).await?;
    for (row, outcome) in rows.iter_mut().filter(|row| row.reason.is_none()).zip(outcomes) {
        if let Err(refusal) = outcome {
            row.reason = Some(RowReason::from_refusal(refusal).ok_or(refusal)?);
        }
    }
    Ok(())
}

/// Counts a served chunk's rows, and replaces the chunk with its part of the report.
async fn account_for(txn: &Txn, distribution: &mut distribution::Model, mut rows: Vec<Row>) -> store::Result<()> {
    for row in &rows {
        match row.reason {
            None => distribution.granted += 1,
            Some(reason) if reason.is_skip() => distribution.skipped += 1,
            Some(_) => distribution.rejected += 1,
        }
    }
    let (distribution_id, number) = (distribution.id, distribution.next_chunk);
    rows.retain(|row| row.reason.is_some());
    if !rows.is_empty() {
        let content = serde_json::to_string(&rows)?;
        sql::insert(txn, [distribution_report::Model { distribution_id, number, content }]).await?;
    }
    distribution_chunk::Entity::delete_by_id((distribution_id, number)).exec(txn).await?;
    distribution.next_chunk += 1;
    Ok(())
}
