//! Counts different customers exactly, for any period, with no list of who they are.
//!
//! The customers of a period are those whose latest order, as the period ends, is not before its start. So it is enough
//! to know, at each moment, how many customers last ordered in each slot.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Slot;

/// The longest day of any zone has 26 hours.
const SLOTS_KEPT_APART: i64 = 26 * 4;

/// How many customers had their latest order in each slot. Older slots are joined into UTC days, to keep it small.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LatestOrders {
    /// Before this slot, each count stands for a UTC day, under the number of its first slot.
    joined_before: i64,
    counts: BTreeMap<i64, i64>,
}

impl LatestOrders {
    /// `before` is the slot of the customer's order before this one.
    pub fn record(&mut self, slot: Slot, before: Option<Slot>) {
        self.join_before(Slot(slot.0 - SLOTS_KEPT_APART).first_of_utc_day());
        if let Some(before) = before {
            self.add(if before.0 < self.joined_before { before.first_of_utc_day() } else { before }, -1);
        }
        self.add(slot, 1);
    }

    pub fn total(&self) -> i64 {
        self.counts.values().sum()
    }

    /// The customers whose latest order is at `start` or later. If that cuts a joined day, the rest of the day is not
    /// counted, and is given for the caller to look up.
    pub fn since(&self, start: Slot) -> (i64, Option<Range<Slot>>) {
        let day = start.first_of_utc_day();
        let cuts_a_day = start.0 < self.joined_before && day != start && self.counts.contains_key(&day.0);
        let counted = self.counts.range(start.0..).map(|(_, count)| count).sum();
        (counted, cuts_a_day.then(|| start..start.last_of_utc_day().next()))
    }

    fn join_before(&mut self, end: Slot) {
        if end.0 > self.joined_before {
            let older: Vec<_> = self.counts.extract_if(self.joined_before..end.0, |_, _| true).collect();
            older.into_iter().for_each(|(slot, count)| self.add(Slot(slot).first_of_utc_day(), count));
            self.joined_before = end.0;
        }
    }

    fn add(&mut self, slot: Slot, customers: i64) {
        let count = self.counts.entry(slot.0).or_default();
        *count += customers;
        if *count == 0 {
            self.counts.remove(&slot.0);
        }
    }
}
