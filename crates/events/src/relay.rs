//! Takes rows from the outbox, delivers them, and only then deletes them.

use std::sync::Arc;
use std::time::Duration;

use chrono::TimeDelta;
use domain::event::{Announcement, DistributionStep};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use service_kit::Host;
use service_kit::host::Backlog;
use service_kit::telemetry::TRACE_PARENT;
use store::outbox::Lane;
use store::tables::outbox::{Column, Entity, Model};
use store::{Database, sql};

use crate::kafka::{DELIVERY_TIMEOUT, Kafka, Outgoing, Topic};
use crate::{Failure, Handler, dead_letters, serve_step};

/// How soon a row from another process is noticed.
const POLL_PAUSE: Duration = Duration::from_millis(100);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// How long rows are left to the relay that took them.
const LEASE: TimeDelta = TimeDelta::seconds(DELIVERY_TIMEOUT.as_secs() as i64 + 2);
const MAX_ROWS: u64 = 500;
/// One row may stand for thousands of coupons, so a batch is bounded by its size too.
const MAX_BATCH_BYTES: i64 = 1 << 20;

#[derive(Clone)]
pub(crate) enum Destination {
    Kafka(Kafka),
    Handler(Arc<dyn Handler>),
}

#[derive(Clone)]
struct Relay {
    db: Database,
    lane: Lane,
    destination: Destination,
}

pub(crate) fn start(host: &mut Host, db: &Database, destination: Destination) {
    for (name, lane) in [("relay_distributions", Lane::Distributions), ("relay_events", Lane::Events)] {
        let relay = Relay { db: db.clone(), lane, destination: destination.clone() };
        host.repeat(name, PAUSE_AFTER_FAILURE, relay, Relay::pass);
    }
}

impl Relay {
    async fn pass(self) -> anyhow::Result<Backlog> {
        let written = self.db.outbox_written();
        let (ids, batch_is_full) = self.next_batch().await?;
        if !ids.is_empty() {
            self.deliver(ids).await?;
        }
        match self.lane {
            _ if batch_is_full => {}
            Lane::Distributions => drop(tokio::time::timeout(POLL_PAUSE, written).await),
            // Letting events gather keeps the relay from adding two commits to every one of the writers'.
            Lane::Events => tokio::time::sleep(POLL_PAUSE).await,
        }
        Ok(Backlog::Remains)
    }

    /// The oldest rows that no relay is working on, and whether more are waiting.
    async fn next_batch(&self) -> anyhow::Result<(Vec<i64>, bool)> {
        let waiting = Entity::find()
            .select_only()
            .column(Column::Id)
            .expr(Expr::cust("CAST(octet_length(payload) AS bigint)"))
            .filter(Column::Lane.eq(self.lane.as_ref()))
            .filter(Column::AvailableAt.lte(store::now()))
            .order_by_asc(Column::Id)
            .limit(MAX_ROWS);
        let (mut ids, mut bytes) = (Vec::new(), 0);
        for (id, size) in waiting.into_tuple::<(i64, i64)>().all(&self.db).await? {
            ids.push(id);
            bytes += size;
            if bytes >= MAX_BATCH_BYTES || ids.len() as u64 == MAX_ROWS {
                return Ok((ids, true));
            }
        }
        Ok((ids, false))
    }

    async fn deliver(&self, ids: Vec<i64>) -> anyhow::Result<()> {
        let delivered = match (&self.destination, self.lane) {
            (Destination::Kafka(kafka), lane) => {
                anyhow::ensure!(kafka.is_reachable(), "Kafka is not reachable");
                let topic = if lane == Lane::Events { Topic::Events } else { Topic::Distribution };
                publish(kafka, topic, self.lease(&ids).await?).await?
            }
            (Destination::Handler(handler), Lane::Distributions) => {
                // No lease is needed: a step that another process has served is void.
                let rows =
                    Entity::find().filter(sql::any_of(&self.db, Column::Id, ids.clone())).order_by_asc(Column::Id);
                for row in rows.all(&self.db).await? {
                    serve_directly(handler.as_ref(), &row).await;
                }
                ids
            }
            // Events are for other systems, and without Kafka there are none.
            (Destination::Handler(_), Lane::Events) => ids,
        };
        // By exact id: a row with a lower id may have committed since the read.
        let delivered = &delivered;
        let delete = |txn| async move {
            Ok(Entity::delete_many().filter(sql::any_of(&txn, Column::Id, delivered.clone())).exec(&txn).await?)
        };
        self.db.write(delete).await?;
        Ok(())
    }

    /// Takes those of the rows that no other relay has taken meanwhile.
    async fn lease(&self, ids: &[i64]) -> store::Result<Vec<Model>> {
        let lease = |txn| async move {
            let now = store::now();
            let free = Entity::find()
                .select_only()
                .column(Column::Id)
                .filter(sql::any_of(&txn, Column::Id, ids.to_vec()))
                .filter(Column::AvailableAt.lte(now));
            let update = Entity::update_many()
                .col_expr(Column::AvailableAt, Expr::val(now + LEASE))
                .filter(Column::Id.in_subquery(sql::for_writing(free).into_query()));
            Ok(update.exec_with_returning(&txn).await?)
        };
        let mut rows = self.db.write(lease).await?;
        rows.sort_by_key(|row| row.id);
        Ok(rows)
    }
}

/// A step that fails is dropped: the sweeper queues it again, and meanwhile other distributions go on.
async fn serve_directly(handler: &dyn Handler, row: &Model) {
    if let Err(Failure::Passing(reason) | Failure::Permanent(reason)) =
        serve_step(handler, row.payload.as_bytes(), row.trace_parent.as_deref()).await
    {
        tracing::warn!(reason, "a step of a distribution failed");
    }
}

/// Gives the ids of the rows that Kafka now has.
async fn publish(kafka: &Kafka, topic: Topic, rows: Vec<Model>) -> anyhow::Result<Vec<i64>> {
    let (mut ids, mut outgoing) = (Vec::new(), Vec::new());
    for row in rows {
        match messages(topic, &row) {
            Ok(messages) => {
                ids.push(row.id);
                outgoing.extend(messages);
            }
            // A later version may have written it, so it is left for that version's relay.
            Err(error) => tracing::error!(%error, row = row.id, "an outbox row cannot be read"),
        }
    }
    let (oversized, name) = (kafka.publish(topic, outgoing).await?, kafka.topic_name(topic));
    dead_letters::send(
        kafka,
        oversized.into_iter().map(|message| dead_letters::of_oversized(message, &name)).collect(),
    )
    .await?;
    Ok(ids)
}

fn messages(topic: Topic, row: &Model) -> serde_json::Result<Vec<Outgoing>> {
    let keyed = if topic == Topic::Events {
        serde_json::from_str::<Announcement>(&row.payload)?.cloud_events()?
    } else {
        let step: DistributionStep = serde_json::from_str(&row.payload)?;
        vec![(step.distribution_id.to_string(), row.payload.clone().into_bytes())]
    };
    let mut headers = vec![("content-type", topic.content_type().to_owned())];
    headers.extend(row.trace_parent.clone().map(|parent| (TRACE_PARENT, parent)));
    let outgoing = |(key, payload): (String, _)| Outgoing { key: key.into(), payload, headers: headers.clone() };
    Ok(keyed.into_iter().map(outgoing).collect())
}
