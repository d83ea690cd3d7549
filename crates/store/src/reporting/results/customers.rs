//! When each customer last ordered with each template, which is what tells a new customer from one who has come back.
//!
//! A customer has one row for all the templates that were created in the same twelve days. An order's offers then share a few
//! rows, and no row grows with the years for which the customer has been buying.

use std::collections::{BTreeMap, HashMap, HashSet};

use db::sql;
use db::sql::Writes;
use domain::id::TemplateId;
use domain::reporting::results::{Part, Slot};
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::sea_query::LockType;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};
use uuid::Uuid;

use super::movements::Movement;
use super::series::columns_of;
use super::tables::customer::{ActiveModel, Column, Entity, Model};
use super::tables::progress;
use crate::{Result, Txn, packing};

const CUSTOMERS_PER_READ: usize = 2000;
/// An id begins with 48 bits of milliseconds, so those that share this many bits are at most 2^30 ms apart.
const BITS_OF_A_RANGE: u32 = 18;

/// A customer, and the start of a range of template ids.
type Key = (String, Uuid);
/// For each template, the slot of the latest order in each of its series.
type Slots = BTreeMap<Uuid, BTreeMap<String, i64>>;

fn range_of(template_id: Uuid) -> Uuid {
    Uuid::from_u128(template_id.as_u128() & !(u128::MAX >> BITS_OF_A_RANGE))
}

/// Those of one batch.
#[derive(Default)]
pub(super) struct LatestSlots {
    slots: HashMap<Key, Slots>,
    stored: HashSet<Key>,
    changed: HashSet<Key>,
}

impl LatestSlots {
    pub async fn load(txn: &Txn, movements: &[Movement]) -> Result<Self> {
        let mut loaded = Self::default();
        for movements in movements.chunks(CUSTOMERS_PER_READ) {
            let customer_ids = sql::distinct(movements.iter().map(|movement| movement.customer_id.clone()));
            let series = movements.iter().flat_map(|movement| &movement.shares);
            let ranges: HashSet<Uuid> = series.filter_map(|(it, _)| Some(range_of(it.template_id?.0))).collect();
            // With the ranges in the query too, the index would be searched for every pair of the two lists.
            let rows = Entity::find().filter(sql::any_of(txn, Column::CustomerId, customer_ids)).all(txn).await?;
            for row in rows.into_iter().filter(|row| ranges.contains(&range_of(row.template_id))) {
                loaded.add(row)?;
            }
        }
        Ok(loaded)
    }

    /// A packed row is newer than any that 0.2.0 stored for one of its templates.
    fn add(&mut self, Model { customer_id, template_id, latest_slots, packed_slots }: Model) -> Result<()> {
        let key = (customer_id, range_of(template_id));
        let slots = self.slots.entry(key.clone()).or_default();
        match packed_slots {
            Some(packed) => {
                slots.extend(serde_json::from_str::<Slots>(&packing::unpack(&packed)?)?);
                self.stored.insert(key);
            }
            None => _ = slots.entry(template_id).or_insert(serde_json::from_str(&latest_slots)?),
        }
        Ok(())
    }

    /// Notes an order, and gives the slot of the one before.
    pub fn replace(&mut self, customer_id: &str, template_id: TemplateId, part: &Part, slot: Slot) -> Option<Slot> {
        let (key, (kind, name)) = ((customer_id.to_owned(), range_of(template_id.0)), columns_of(part));
        let of_template = self.slots.entry(key.clone()).or_default().entry(template_id.0).or_default();
        let before = of_template.insert(format!("{kind} {name}"), slot.0).map(Slot);
        if before != Some(slot) {
            self.changed.insert(key);
        }
        before
    }

    pub fn save(self, writes: &mut Writes) -> Result<()> {
        let (mut new, mut changed) = (Vec::new(), Vec::new());
        for (key, slots) in self.slots.into_iter().filter(|(key, _)| self.changed.contains(key)) {
            let rows = if self.stored.contains(&key) { &mut changed } else { &mut new };
            rows.push(ActiveModel {
                customer_id: Unchanged(key.0),
                template_id: Unchanged(key.1),
                latest_slots: Set(String::new()),
                packed_slots: Set(Some(packing::pack(&serde_json::to_string(&slots)?)?)),
            });
        }
        writes.insert::<ActiveModel>(new);
        writes.update(changed);
        Ok(())
    }

    async fn of_customer(txn: &Txn, customer_id: &str) -> Result<Self> {
        let mut loaded = Self::default();
        for row in Entity::find().filter(Column::CustomerId.eq(customer_id)).all(txn).await? {
            loaded.add(row)?;
        }
        Ok(loaded)
    }
}

/// Where both ids have used a template, they stay the two customers that they were counted as. The caller has the locks of both.
pub(crate) async fn rename_customer(txn: &Txn, from: &str, to: &str) -> Result<()> {
    // Otherwise a batch that has read the old id could store it after it has been erased.
    progress::Entity::find().lock(LockType::Share).all(txn).await?;
    let (moved, mut kept) = (LatestSlots::of_customer(txn, from).await?, LatestSlots::of_customer(txn, to).await?);
    for ((_, range), mut slots) in moved.slots {
        let key = (to.to_owned(), range);
        slots.extend(kept.slots.remove(&key).unwrap_or_default());
        kept.slots.insert(key.clone(), slots);
        kept.changed.insert(key);
    }
    Entity::delete_many().filter(Column::CustomerId.eq(from)).exec(txn).await?;
    let mut writes = Writes::default();
    kept.save(&mut writes)?;
    Ok(writes.run(txn).await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_of_one_template_counts_until_a_packed_row_has_that_template() {
        let [first, second] = [1, 2].map(|number| Uuid::from_u128(0x01a2 << 112 | 0x7 << 76 | number));
        let row = |template_id, latest_slots: &str, packed_slots| Model {
            customer_id: "ann".to_owned(),
            template_id,
            latest_slots: latest_slots.to_owned(),
            packed_slots,
        };
        let packed = packing::pack(&format!(r#"{{"{first}":{{"whole ":9}}}}"#)).unwrap();
        let mut rows = [
            row(first, r#"{"whole ":5}"#, None),
            row(second, r#"{"whole ":6}"#, None),
            row(range_of(first), "", Some(packed)),
        ];

        for _ in 0..2 {
            let mut latest = LatestSlots::default();
            rows.iter().for_each(|row| latest.add(row.clone()).unwrap());
            let before = [first, second].map(|id| latest.replace("ann", id.into(), &Part::Whole, Slot(10)));
            assert_eq!(before, [Some(Slot(9)), Some(Slot(6))]);
            rows.reverse();
        }
    }
}
