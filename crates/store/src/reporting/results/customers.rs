//! When each customer last ordered with each template, which is what tells a new customer from one who has come back.

use std::collections::{BTreeMap, HashMap, HashSet};

use db::sql;
use db::sql::Writes;
use domain::id::TemplateId;
use domain::reporting::results::{Part, Slot};
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::sea_query::LockType;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};
use uuid::Uuid;

use super::movements::Movement;
use super::series::columns_of;
use super::tables::customer::{ActiveModel, Column, Entity};
use super::tables::progress;
use crate::{Result, Txn};

const CUSTOMERS_PER_READ: usize = 2000;

type Key = (String, Uuid);

/// Those of one batch.
#[derive(Default)]
pub(super) struct LatestSlots {
    slots: HashMap<Key, BTreeMap<String, i64>>,
    stored: HashSet<Key>,
    changed: HashSet<Key>,
}

impl LatestSlots {
    pub async fn load(txn: &Txn, movements: &[Movement]) -> Result<Self> {
        let mut loaded = Self::default();
        for movements in movements.chunks(CUSTOMERS_PER_READ) {
            let customer_ids = sql::distinct(movements.iter().map(|movement| movement.customer_id.clone()));
            let series = movements.iter().flat_map(|movement| &movement.shares);
            let template_ids: HashSet<TemplateId> = series.filter_map(|(series, _)| series.template_id).collect();
            // With the templates in the query too, the index would be searched for every pair of the two lists.
            let rows = Entity::find().filter(sql::any_of(txn, Column::CustomerId, customer_ids)).all(txn).await?;
            for row in rows.into_iter().filter(|row| template_ids.contains(&row.template_id.into())) {
                loaded.stored.insert((row.customer_id.clone(), row.template_id));
                loaded.slots.insert((row.customer_id, row.template_id), serde_json::from_str(&row.latest_slots)?);
            }
        }
        Ok(loaded)
    }

    /// Notes an order, and gives the slot of the one before.
    pub fn replace(&mut self, customer_id: &str, template_id: TemplateId, part: &Part, slot: Slot) -> Option<Slot> {
        let (key, (kind, name)) = ((customer_id.to_owned(), template_id.0), columns_of(part));
        let before = self.slots.entry(key.clone()).or_default().insert(format!("{kind} {name}"), slot.0).map(Slot);
        if before != Some(slot) {
            self.changed.insert(key);
        }
        before
    }

    pub fn save(self, writes: &mut Writes) -> Result<()> {
        let (mut new, mut changed) = (Vec::new(), Vec::new());
        for (key, slots) in self.slots.into_iter().filter(|(key, _)| self.changed.contains(key)) {
            let rows = if self.stored.contains(&key) { &mut changed } else { &mut new };
            let latest_slots = Set(serde_json::to_string(&slots)?);
            rows.push(ActiveModel { customer_id: Unchanged(key.0), template_id: Unchanged(key.1), latest_slots });
        }
        writes.insert::<ActiveModel>(new);
        writes.update(changed);
        Ok(())
    }
}

/// Where both ids have used a template, they stay the two customers that they were counted as.
pub(crate) async fn rename_customer(txn: &Txn, from: &str, to: &str) -> Result<()> {
    // Otherwise a batch that has read the old id could store it after it has been erased.
    progress::Entity::find().lock(LockType::Share).all(txn).await?;
    let shared = Entity::find().filter(Column::CustomerId.eq(to)).select_only().column(Column::TemplateId).into_query();
    let own = || Column::CustomerId.eq(from);
    Entity::delete_many().filter(own()).filter(Column::TemplateId.in_subquery(shared)).exec(txn).await?;
    Ok(sql::set_placing_column::<Entity>(txn, own(), "customer_id", to).await?)
}
