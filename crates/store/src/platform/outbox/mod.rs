//! Messages that commit with the change they tell of. The relay sends them on.

pub mod relay;

use chrono::DateTime;
use db::{Topic, sql};
use domain::events::event::{Announcement, Event};
use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::{EntityTrait, PaginatorTrait, QueryOrder, QuerySelect};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::platform::jobs::status::Waiting;
use crate::platform::tables::outbox;
use crate::{Database, Result, Txn};

pub const WRITTEN: Topic = Topic("outbox");

/// Announces `couponry.<name>` about one resource, to the operator and to its shop. `data` is the resource as the API shows it.
pub async fn announce(
    txn: &Txn,
    name: &str,
    subject: impl ToString,
    data: &impl Serialize,
    shop_id: Option<&str>,
) -> Result<()> {
    announce_all(txn, name, vec![Event::new(subject, data, shop_id, txn.new_id())?]).await
}

/// For what may be found out more than once. Each is an identity, a subject and data; one identity is one event id.
pub async fn announce_each_once(
    txn: &Txn,
    name: &str,
    shop_id: Option<&str>,
    events: Vec<(String, String, impl Serialize)>,
) -> Result<()> {
    let id = |identity: String| {
        let hash: [u8; 32] = Sha256::digest(identity).into();
        uuid::Builder::from_custom_bytes(std::array::from_fn(|index| hash[index])).into_uuid()
    };
    let events = events.into_iter().map(|(identity, subject, data)| Event::new(subject, &data, shop_id, id(identity)));
    announce_all(txn, name, events.collect::<Result<_, _>>()?).await
}

pub(crate) async fn announce_all(txn: &Txn, name: &str, events: Vec<Event>) -> Result<()> {
    if events.is_empty() {
        return Ok(());
    }
    write(txn, &Announcement::Events { name: name.to_owned(), time: txn.now(), events }, txn.trace_parent()).await
}

pub(crate) async fn write(txn: &Txn, payload: &impl Serialize, trace_parent: Option<String>) -> Result<()> {
    Ok(sql::insert(txn, [row(txn, payload, trace_parent)?]).await?)
}

pub(crate) fn row(txn: &Txn, payload: &impl Serialize, trace_parent: Option<String>) -> Result<outbox::ActiveModel> {
    txn.wake(WRITTEN);
    Ok(outbox::ActiveModel {
        id: NotSet,
        payload: Set(serde_json::to_string(payload)?),
        trace_parent: Set(trace_parent),
        // Not the time: the relay's clock may be behind this one.
        available_at: Set(DateTime::UNIX_EPOCH),
        created_at: Set(txn.now()),
    })
}

/// What has yet to be moved to the log.
pub(crate) async fn waiting(db: &Database) -> Result<Waiting> {
    let oldest =
        outbox::Entity::find().order_by_asc(outbox::Column::Id).select_only().column(outbox::Column::CreatedAt);
    let Some(since) = oldest.into_tuple().one(db).await? else { return Ok(Waiting::default()) };
    Ok(Waiting { count: outbox::Entity::find().count(db).await?, since: Some(since) })
}
