//! How a series is stored, and how its running totals are found.
//!
//! A series is one template's figures as a whole, for one shop or for one code. It has a row of running totals for each quarter
//! of an hour in which something happened. Every time zone's days start on one, so any period is the difference of two rows.

use db::sql;
use domain::id::TemplateId;
use domain::reporting::results::{CodeGroup, LatestOrders, Part, Series, Slot, Sums};
use sea_orm::{EntityTrait, Value};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::tables::{series, total};
use crate::{Reader, Result};

pub(super) const WHOLE: &str = "whole";
pub(super) const SHOP: &str = "shop";
pub(super) const CODE: &str = "code";

pub(super) fn owner_of(template_id: Option<TemplateId>) -> Uuid {
    template_id.map(Uuid::from).unwrap_or_default()
}

/// Its kind and its name. A shop's id is never empty, so the empty name can stand for the platform.
pub(super) fn columns_of(part: &Part) -> (&'static str, String) {
    match part {
        Part::Whole => (WHOLE, String::new()),
        Part::Shop(shop_id) => (SHOP, shop_id.clone().unwrap_or_default()),
        Part::Code(CodeGroup::NoCode) => (CODE, String::new()),
        Part::Code(CodeGroup::Personal) => (CODE, "personal".to_owned()),
        Part::Code(CodeGroup::Shared(id)) => (CODE, format!("shared {id}")),
        Part::Code(CodeGroup::Batch(id)) => (CODE, format!("batch {id}")),
    }
}

pub(super) fn part_of(row: &series::Model) -> Part {
    let id_after = |prefix| row.name.strip_prefix(prefix)?.parse::<Uuid>().ok();
    match row.kind.as_str() {
        SHOP => Part::Shop(Some(row.name.clone()).filter(|name| !name.is_empty())),
        CODE if row.name.is_empty() => Part::Code(CodeGroup::NoCode),
        CODE if let Some(id) = id_after("shared ") => Part::Code(CodeGroup::Shared(id.into())),
        CODE if let Some(id) = id_after("batch ") => Part::Code(CodeGroup::Batch(id.into())),
        CODE => Part::Code(CodeGroup::Personal),
        _ => Part::Whole,
    }
}

pub(super) fn row_of(series: &Series) -> series::Model {
    let (template_id, (kind, name)) = (owner_of(series.template_id), columns_of(&series.part));
    let hash = Sha256::digest(format!("{template_id} {} {kind} {name}", series.currency));
    let id = Uuid::from_u128(hash.iter().take(16).fold(0, |id, byte| id << 8 | u128::from(*byte)));
    series::Model { id, template_id, kind: kind.to_owned(), name, currency: series.currency.clone() }
}

impl total::Model {
    pub(super) fn sums(&self) -> Sums {
        let Self { orders, revenue, discount, discount_reversed, refunded, .. } = *self;
        Sums { orders, revenue, discount, discount_reversed, refunded }
    }

    pub(super) fn latest(&self) -> Result<LatestOrders> {
        Ok(serde_json::from_str(&self.latest_orders)?)
    }
}

/// For each pair, the series' last row before the slot, if it has one. They come in no order, and may repeat.
pub(super) async fn totals_before(
    sql: &impl Reader,
    wanted: impl IntoIterator<Item = (Uuid, Slot)>,
) -> Result<Vec<total::Model>> {
    let (ids, slots): (Vec<Uuid>, Vec<i64>) = wanted.into_iter().map(|(id, slot)| (id, slot.0)).unzip();
    let (text, values): (_, Vec<Value>) = if sql::is_postgres(sql) {
        (include_str!("totals_before.postgres.sql"), vec![ids.into(), slots.into()])
    } else {
        let pairs: Vec<_> = ids.iter().map(|id| id.simple().to_string()).zip(slots).collect();
        (include_str!("totals_before.sqlite.sql"), vec![serde_json::to_string(&pairs)?.into()])
    };
    Ok(total::Entity::find().from_raw_sql(sql::statement(sql, text, values)).all(sql).await?)
}
