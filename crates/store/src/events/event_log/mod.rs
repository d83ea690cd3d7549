//! The retained log of events. Kafka, each webhook and each caller of the API read it from a position of their own.

pub mod kafka;
pub(crate) mod marks;
mod payload;
mod read;
mod shop_view;

use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use db::sql::Writes;
use domain::events::event::Announcement;
pub use read::{Audience, Events, read, read_places, waiting_since};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use self::marks::Mark;
use crate::events::tables::event_log::{Column, Entity, Model};
use crate::events::tables::event_log_shop;
use crate::platform::jobs::status::Waiting;
use crate::platform::outbox;
use crate::platform::outbox::relay;
use crate::platform::outbox::relay::MessageId;
use crate::{Database, Reader, Result, Txn, packing};

/// An outbox row that cannot be read holds up no other, and is tried again after this long.
const UNREADABLE_LEFT_FOR: TimeDelta = TimeDelta::seconds(30);
const ENTRIES_CLEARED_AT_ONCE: i64 = 500;

/// The position of the last entry.
pub async fn end(sql: &impl Reader) -> Result<i64> {
    Mark::End.read(sql).await
}

/// The position of the last entry that has been deleted for its age.
pub async fn cleared(sql: &impl Reader) -> Result<i64> {
    Mark::Cleared.read(sql).await
}

/// The position of the last entry that was logged before this time.
pub async fn last_before(sql: &impl Reader, time: DateTime<Utc>) -> Result<i64> {
    let earlier = Entity::find()
        .filter(Column::LoggedAt.lt(time))
        .order_by_desc(Column::LoggedAt)
        .order_by_desc(Column::Position);
    match earlier.select_only().column(Column::Position).into_tuple().one(sql).await? {
        Some(position) => Ok(position),
        None => cleared(sql).await,
    }
}

/// How many events of a name have been logged since a time that is only a moment ago.
pub(crate) async fn count_since(sql: &impl Reader, name: &str, time: DateTime<Utc>) -> Result<i64> {
    let lately =
        Entity::find().filter(Column::Position.gt(last_before(sql, time).await?)).filter(Column::Name.eq(name));
    Ok(lately.select_only().column(Column::EventCount).into_tuple::<i64>().all(sql).await?.into_iter().sum())
}

#[derive(Default)]
pub struct Appended {
    /// The names of the events, each once.
    pub names: Vec<String>,
    /// The shops that may see any of them.
    pub shop_ids: Vec<String>,
    pub unreadable: Vec<MessageId>,
}

/// [`end`], which stays the end until this transaction has ended.
pub(crate) async fn lock_end(txn: &Txn) -> Result<i64> {
    Mark::End.lock(txn).await
}

/// What waits in the outbox, and in the log for Kafka.
pub async fn waiting(db: &Database) -> Result<Waiting> {
    Ok(outbox::waiting(db).await?.and(kafka::waiting(db).await?))
}

/// Moves rows of the outbox to the end of the log. With no Kafka, they count as sent to it.
pub async fn append(txn: &Txn, ids: &[MessageId], has_kafka: bool) -> Result<Appended> {
    let (mut position, logged_at) = (Mark::End.lock(txn).await?, txn.now());
    let (mut entries, mut shops, mut moved, mut unreadable) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for relay::Message { id, payload, trace_parent } in relay::lock(txn, ids).await? {
        let Ok(announcement) = serde_json::from_str::<Announcement>(&payload) else {
            unreadable.push(id);
            continue;
        };
        position += 1;
        shops.extend(
            announcement.shop_ids().into_iter().map(|id| event_log_shop::Model { shop_id: id.to_owned(), position }),
        );
        let (name, event_count) = (announcement.name().to_owned(), announcement.event_count() as i64);
        entries.push(Model {
            position,
            name,
            event_count,
            payload: String::new(),
            packed_payload: Some(packing::pack(&payload)?),
            payload_bytes: Some(payload.len() as i64),
            trace_parent,
            logged_at,
        });
        moved.push(id);
    }
    let names = sql::distinct(entries.iter().map(|entry| entry.name.clone()));
    let shop_ids = sql::distinct(shops.iter().map(|shop| shop.shop_id.clone()));
    let mut writes = Writes::default();
    writes.insert(entries);
    writes.insert(shops);
    writes.run(txn).await?;
    relay::delete(txn, &moved).await?;
    if !unreadable.is_empty() {
        relay::set_aside(txn, &unreadable, UNREADABLE_LEFT_FOR).await?;
    }
    for mark in [Mark::End].into_iter().chain((!has_kafka).then_some(Mark::Kafka)) {
        mark.advance(txn, position).await?;
    }
    Ok(Appended { names, shop_ids, unreadable })
}

/// Deletes some of the entries that were logged before this time, and says whether more may remain. What Kafka or the
/// automations have yet to get is kept.
pub async fn clear_before(db: &Database, time: DateTime<Utc>) -> Result<bool> {
    let followed = Mark::Kafka.read(db).await?.min(Mark::Automations.read(db).await?);
    let (cleared, wanted) = (cleared(db).await?, last_before(db, time).await?.min(followed));
    let last = wanted.min(cleared + ENTRIES_CLEARED_AT_ONCE);
    if last > cleared {
        let clear = |txn: Txn| async move {
            Mark::Cleared.advance(&txn, last).await?;
            event_log_shop::Entity::delete_many()
                .filter(event_log_shop::Column::Position.between(cleared, last))
                .exec(&txn)
                .await?;
            Ok(Entity::delete_many().filter(Column::Position.between(cleared, last)).exec(&txn).await?)
        };
        db.write(clear).await?;
    }
    Ok(last < wanted)
}
