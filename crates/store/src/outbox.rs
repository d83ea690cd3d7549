//! Messages that commit with the change they tell of. The relay sends them on.

use domain::event::{Announcement, DistributionStep};
use sea_orm::ActiveValue::{NotSet, Set};
use serde::Serialize;
use service_kit::telemetry::current_trace_parent;
use tokio::sync::futures::Notified;
use uuid::Uuid;

use crate::tables::{coupon, outbox};
use crate::{Database, Result, Txn, coupons, sql};

/// Lanes are relayed apart, so that a backlog of events does not hold up work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
pub enum Lane {
    Events,
    Distributions,
}

/// Announces `couponry.<name>` about one resource. `data` is the resource as the API shows it.
pub async fn announce(txn: &Txn, name: &str, subject: Uuid, data: &impl Serialize) -> Result<()> {
    let data = serde_json::value::to_raw_value(data)?;
    let event = Announcement::Event { id: Uuid::now_v7(), name: name.to_owned(), subject, time: crate::now(), data };
    write(txn, Lane::Events, &event, current_trace_parent()).await
}

/// Announces `couponry.coupon.<verb>` for each coupon, in one row.
pub async fn announce_coupons(txn: &Txn, verb: &str, rows: Vec<coupon::Model>) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let time = crate::now();
    let coupons =
        rows.into_iter().map(|row| Ok((Uuid::now_v7(), coupons::from_row(row, time)?))).collect::<Result<_>>()?;
    write(
        txn,
        Lane::Events,
        &Announcement::CouponsChanged { verb: verb.to_owned(), time, coupons },
        current_trace_parent(),
    )
    .await
}

pub async fn queue_step(txn: &Txn, step: DistributionStep, trace_parent: Option<String>) -> Result<()> {
    write(txn, Lane::Distributions, &step, trace_parent).await
}

pub(crate) async fn write(txn: &Txn, lane: Lane, payload: &impl Serialize, trace_parent: Option<String>) -> Result<()> {
    let row = outbox::ActiveModel {
        id: NotSet,
        lane: Set(lane.as_ref().to_owned()),
        payload: Set(serde_json::to_string(payload)?),
        trace_parent: Set(trace_parent),
        // Not the time: the relay's clock may be behind this one.
        available_at: Set(chrono::DateTime::UNIX_EPOCH),
        created_at: Set(crate::now()),
    };
    sql::insert(txn, [row]).await?;
    txn.after_commit(|after| after.outbox_written = true);
    Ok(())
}

impl Database {
    /// Completes when this process next commits to the outbox. Other processes' rows are found by polling.
    pub fn outbox_written(&self) -> Notified<'_> {
        self.0.outbox_written.notified()
    }
}
