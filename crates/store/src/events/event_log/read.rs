//! Reading events from the log.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use db::sql;
use domain::events::event::{Announcement, CloudEvent};
use domain::events::event_log::{EventCursor, EventPattern};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};

use super::{payload, shop_view};
use crate::events::tables::event_log::{Column, Entity};
use crate::events::tables::event_log_shop as shop;
use crate::{Reader, Result, ShopScope};

/// One read looks through this many entries, however few of them have the types that are wanted.
const ENTRIES_SEARCHED: u64 = 20_000;
/// It stops after the entry that takes it past this.
const MAX_BYTES: i64 = 4 << 20;

/// Who is reading, and which types they want.
#[derive(Clone, Copy)]
pub struct Audience<'a> {
    pub scope: ShopScope<'a>,
    pub types: Option<&'a [EventPattern]>,
}

pub struct Events {
    pub events: Vec<(EventCursor, CloudEvent)>,
    pub next: EventCursor,
    pub has_more: bool,
}

impl Audience<'_> {
    /// Its entries among the next that are searched, in order, and the last position that the search covers.
    async fn entries(self, sql: &impl Reader, first: i64, end: i64) -> Result<(Select<Entity>, i64)> {
        let (entries, last) = match self.scope.shop_id() {
            None => {
                let last = end.min(first + ENTRIES_SEARCHED as i64 - 1);
                (Entity::find().filter(Column::Position.between(first, last)), last)
            }
            Some(shop_id) => {
                let own = |last| {
                    shop::Entity::find()
                        .filter(shop::Column::ShopId.eq(shop_id))
                        .filter(shop::Column::Position.between(first, last))
                };
                let last = own(end)
                    .order_by_asc(shop::Column::Position)
                    .offset(ENTRIES_SEARCHED - 1)
                    .one(sql)
                    .await?
                    .map_or(end, |it| it.position);
                let positions = own(last).select_only().column(shop::Column::Position).into_query();
                (Entity::find().filter(sql::any_selected(sql, Column::Position, positions)), last)
            }
        };
        let names = self.types.map(|types| sql::distinct(types.iter().flat_map(EventPattern::names).map(String::from)));
        Ok((
            entries
                .apply_if(names, |entries, names| entries.filter(sql::any_of(sql, Column::Name, names)))
                .order_by_asc(Column::Position),
            last,
        ))
    }
}

/// Up to `limit` events from a cursor on. Entries that have been deleted are passed over.
pub async fn read(sql: &impl Reader, audience: Audience<'_>, from: EventCursor, limit: usize) -> Result<Events> {
    // The end is read first, so that every entry up to it is there to be seen.
    let end = super::end(sql).await?;
    let from = from.max(EventCursor::after_entry(super::cleared(sql).await?));
    let (entries, mut last) = audience.entries(sql, from.entry, end).await?;
    let sizes = entries.select_only().columns([Column::Position, Column::EventCount]).expr(payload::size_in_sql());
    let (mut positions, mut count, mut bytes) = (Vec::new(), 0, 0);
    for (position, events, size) in sizes.limit(limit as u64 + 1).into_tuple::<(i64, i64, i64)>().all(sql).await? {
        positions.push(position);
        (count, bytes) =
            (count + if position == from.entry { (events - from.index).max(0) } else { events }, bytes + size);
        if count >= limit as i64 || bytes >= MAX_BYTES {
            last = position;
            break;
        }
    }

    let (mut events, mut next) = (Vec::new(), from.max(EventCursor::after_entry(last)));
    for (entry, announcement) in announcements(sql, positions).await? {
        let first = if entry == from.entry { from.index as usize } else { 0 };
        let found = announcement.cloud_events(first, limit - events.len(), audience.scope.shop_id())?;
        events.extend(found.into_iter().map(|(index, event)| (EventCursor { entry, index: index as i64 }, event)));
        if let Some((place, _)) = events.get(limit - 1) {
            next = if place.next().index < announcement.event_count() as i64 {
                place.next()
            } else {
                EventCursor::after_entry(entry)
            };
            break;
        }
    }
    shop_view::narrow(sql, audience.scope, &mut events).await?;
    Ok(Events { events, next, has_more: next.entry <= end })
}

/// The events at these places, without those that have been deleted.
pub async fn read_places(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    places: &[EventCursor],
) -> Result<Vec<(EventCursor, CloudEvent)>> {
    let (entries, mut events) =
        (announcements(sql, sql::distinct(places.iter().map(|place| place.entry))).await?, Vec::new());
    for (place, announcement) in places.iter().filter_map(|place| Some((*place, entries.get(&place.entry)?))) {
        events.extend(
            announcement.cloud_events(place.index as usize, 1, scope.shop_id())?.pop().map(|(_, event)| (place, event)),
        );
    }
    shop_view::narrow(sql, scope, &mut events).await?;
    Ok(events)
}

/// When the audience's first entry from a cursor on was logged.
pub async fn waiting_since(
    sql: &impl Reader,
    audience: Audience<'_>,
    from: EventCursor,
) -> Result<Option<DateTime<Utc>>> {
    let (entries, _) =
        audience.entries(sql, from.entry.max(super::cleared(sql).await? + 1), super::end(sql).await?).await?;
    Ok(entries.select_only().column(Column::LoggedAt).into_tuple().one(sql).await?)
}

async fn announcements(sql: &impl Reader, positions: Vec<i64>) -> Result<BTreeMap<i64, Announcement>> {
    let Some(positions) = sql::nonempty(positions) else { return Ok(BTreeMap::new()) };
    let entries = Entity::find().filter(sql::any_of(sql, Column::Position, positions)).all(sql).await?;
    entries.into_iter().map(|entry| Ok((entry.position, serde_json::from_str(&payload::of(&entry)?)?))).collect()
}
