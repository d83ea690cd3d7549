//! Finds repeated ids exactly, without holding them all in memory.
//!
//! Ids that are equal, or differ only by case, hash to the same partition, so one partition at a time is enough to compare. What is kept of the
//! comparison is two bits for each row.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::ops::ControlFlow;

use fixedbitset::FixedBitSet;
use xxhash_rust::xxh3::xxh3_64;

use crate::reading::Tally;
use crate::shape::{Shape, Shapes};
use crate::spool::Spool;
use crate::{Companion, Error, Fault, MAX_ROWS, Row, Subject};

/// More would take less memory, but each is an open file.
const PARTITIONS: usize = 64;

/// A file's rows, kept until all have been seen.
pub(crate) struct Rows {
    in_order: Spool,
    /// The good ids, each numbered by its index in `in_order`.
    partitions: Vec<Spool>,
    /// Likewise the customers that codes are bound to, once there is one.
    bound_customers: Vec<Spool>,
    /// Keyed at random, so that no file can be made to fill one partition.
    hasher: RandomState,
    count: u32,
    subject: Subject,
    has_capitals: bool,
    pub shapes: Shapes,
}

impl Rows {
    pub(crate) fn new(subject: Subject) -> Self {
        let partitions = (0..PARTITIONS).map(|_| Spool::new()).collect();
        Self {
            in_order: Spool::new(),
            partitions,
            bound_customers: Vec::new(),
            hasher: RandomState::new(),
            count: 0,
            subject,
            has_capitals: false,
            shapes: Shapes::default(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(crate) fn push(
        &mut self,
        number: u32,
        id: &str,
        fault: Option<Fault>,
        companions: &[Companion],
    ) -> Result<(), Error> {
        if self.count == MAX_ROWS {
            return Err(Error::TooLarge(format!("the file has more than {MAX_ROWS} rows; split it")));
        }
        self.in_order.push(number, id, fault, companions)?;
        if fault.is_none() {
            let key = match self.subject {
                Subject::Customers => {
                    self.shapes.add(number, id);
                    Cow::from(id)
                }
                Subject::Codes { key } => key(id).into(),
            };
            let partition = self.partition_of(&key);
            self.partitions[partition].push(self.count, &key, None, &[])?;
            if let Some(Companion::Value(customer_id)) = companions.first() {
                let partition = self.partition_of(customer_id);
                self.bound_customers.resize_with(PARTITIONS, Spool::new);
                self.bound_customers[partition].push(self.count, customer_id, None, &[])?;
            }
        }
        self.count += 1;
        Ok(())
    }

    fn partition_of(&mut self, id: &str) -> usize {
        let small = in_small_letters(id);
        self.has_capitals |= small != id;
        self.hasher.hash_one(small) as usize % PARTITIONS
    }

    /// Gives the rows in order, with every occurrence of an id but the first marked as a duplicate, and notes as invalid.
    /// Returns the ids that differ from an earlier one only by case.
    pub(crate) fn replay(self, mut each: impl FnMut(Row) -> ControlFlow<()>) -> io::Result<Tally> {
        let compares_case = self.has_capitals && matches!(self.subject, Subject::Customers);
        let (repeats, differing) = find_repeats(self.partitions, self.count, compares_case)?;
        let (bound_before, mut bound_differing) = find_repeats(self.bound_customers, self.count, self.has_capitals)?;
        bound_differing.difference_with(&bound_before);
        let mut differing_by_case = Tally::default();
        let phrases_are_notes = self.shapes.phrases_are_notes();
        for (index, row) in self.in_order.into_rows()?.enumerate() {
            let mut row = row?;
            if phrases_are_notes && row.fault.is_none() && Shape::of(&row.id) == Shape::Phrase {
                row.fault = Some(Fault::InvalidId);
            } else if repeats.contains(index) {
                row.fault = Some(Fault::DuplicateRow);
            } else if differing.contains(index) {
                differing_by_case.add(row.number, &row.id);
            } else if let (true, Some(Companion::Value(id))) = (bound_differing.contains(index), row.companions.first())
            {
                differing_by_case.add(row.number, id);
            }
            if each(row).is_break() {
                break;
            }
        }
        Ok(differing_by_case)
    }
}

fn in_small_letters(text: &str) -> Cow<'_, str> {
    if text.chars().any(char::is_uppercase) { text.to_lowercase().into() } else { text.into() }
}

/// The rows that repeat an earlier id, and the others that do but for their case.
fn find_repeats(partitions: Vec<Spool>, count: u32, compares_case: bool) -> io::Result<(FixedBitSet, FixedBitSet)> {
    let (mut repeats, mut differing) =
        (FixedBitSet::with_capacity(count as usize), FixedBitSet::with_capacity(count as usize));
    // A warning can bear the rare error of comparing hashes.
    let (mut seen, mut seen_in_small_letters) = (HashSet::new(), HashSet::new());
    for partition in partitions {
        seen.clear();
        seen_in_small_letters.clear();
        for row in partition.into_rows()? {
            let Row { number: index, id, .. } = row?;
            differing.set(
                index as usize,
                compares_case && !seen_in_small_letters.insert(xxh3_64(in_small_letters(&id).as_bytes())),
            );
            repeats.set(index as usize, !seen.insert(id.into_boxed_str()));
        }
    }
    Ok((repeats, differing))
}
