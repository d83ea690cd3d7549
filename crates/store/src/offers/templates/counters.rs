//! Moving the counters of templates that are locked.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use db::sql::Writes;
use domain::id::TemplateId;
use domain::offers::template::Template;
use domain::reporting::results::Slot;
use sea_orm::ActiveValue::{Set, Unchanged};

use crate::offers::tables::{template, template_slot};
use crate::platform::cache_marks;
use crate::platform::cache_marks::MarkKind;
use crate::{Error, Result, Txn};

/// What a series of moves comes to, since one statement can change a row only once.
#[derive(Default)]
pub(crate) struct Moves {
    counters: BTreeMap<TemplateId, Counters>,
    issued_by_slot: BTreeMap<(TemplateId, Slot), i64>,
}

#[derive(Default, PartialEq)]
struct Counters {
    issued: i64,
    budget_used: i64,
}

impl Moves {
    /// `time` is that at which the coupons were issued, also when they are taken back.
    pub fn issue(&mut self, id: TemplateId, time: DateTime<Utc>, coupons: i64) {
        self.counters.entry(id).or_default().issued += coupons;
        *self.issued_by_slot.entry((id, Slot::containing(time))).or_default() += coupons;
    }

    pub fn spend(&mut self, id: TemplateId, amount: i64) {
        self.counters.entry(id).or_default().budget_used += amount;
    }

    /// `moved` gives a template as it is afterwards. The result has each limit that was reached, by the name of its event.
    pub fn write<'t>(
        self,
        writes: &mut Writes,
        txn: &Txn,
        moved: impl Fn(TemplateId) -> Option<&'t Template>,
    ) -> Result<Vec<(&'static str, &'t Template)>> {
        let (mut rows, mut marks, mut reached) = (Vec::new(), Vec::new(), Vec::new());
        // Each with the template whose move it follows.
        let mut all = BTreeMap::<TemplateId, (Counters, &Template)>::new();
        for (id, by) in self.counters.into_iter().filter(|(_, by)| *by != Counters::default()) {
            let template = moved(id).ok_or(Error::NotFound("template"))?;
            for id in template.stock_sharers().chain([id]).filter(|_| by.issued != 0) {
                all.entry(id).or_insert((Counters::default(), template)).0.issued += by.issued;
            }
            for id in template.budget_sharers().chain([id]).filter(|_| by.budget_used != 0) {
                all.entry(id).or_insert((Counters::default(), template)).0.budget_used += by.budget_used;
            }
        }
        for (id, (by, mover)) in all {
            let (issued, budget_used) = (Set(by.issued), Set(by.budget_used));
            rows.push(template::ActiveModel { id: Unchanged(id.0), issued, budget_used, ..Default::default() });
            let template = moved(id).unwrap_or(mover);
            // A version that is not at hand may be the live one, and in a book.
            let kind = match by.mark_of(template) {
                MarkKind::Counted if template.id != id => MarkKind::CountedInBook,
                kind => kind,
            };
            marks.push(cache_marks::prepare(txn, id, template.terms.shop_id.clone(), kind));
            let limits = template.limits_just_reached(by.issued, by.budget_used).filter(|_| template.id == id);
            reached.extend(limits.map(|name| (name, template)));
        }
        writes.increase(rows);
        writes.insert(marks);
        let slot_row = |((id, slot), issued): ((TemplateId, Slot), i64)| template_slot::ActiveModel {
            template_id: Unchanged(id.0),
            slot: Unchanged(slot.0),
            issued: Set(issued),
        };
        writes.insert_or_increase(self.issued_by_slot.into_iter().filter(|(_, by)| *by != 0).map(slot_row).collect());
        Ok(reached)
    }
}

impl Counters {
    /// Claims are refused from the cache once it says sold out, and quotes go by the cached budget while it is ample. So neither
    /// running out, nor a move that is more than what is left before it or after, can wait for the sweeper.
    fn mark_of(&self, moved: &Template) -> MarkKind {
        let used_before = moved.budget_used - self.budget_used;
        let is_large =
            moved.budget.is_some_and(|budget| budget - moved.budget_used.max(used_before) < self.budget_used.abs());
        let crosses_stock = moved.remaining().is_some_and(|left| (left == 0) != (left + self.issued == 0));
        if is_large || crosses_stock || moved.budget_is_exhausted() != moved.budget_is_exhausted_at(used_before) {
            MarkKind::Changed
        } else if moved.terms.automatic && (moved.stock.is_some() || moved.budget.is_some()) {
            MarkKind::CountedInBook
        } else {
            MarkKind::Counted
        }
    }
}
