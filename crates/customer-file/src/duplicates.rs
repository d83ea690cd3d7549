//! Finds repeated ids exactly, without holding them all in memory.
//!
//! Equal ids hash to the same partition, so one partition at a time is enough to compare. What is kept of the
//! comparison is one bit for each row.

use std::{
    collections::HashSet,
    hash::{BuildHasher, RandomState},
    io,
    ops::ControlFlow,
};

use crate::{
    Error, Fault, MAX_ROWS, Row,
    shape::{Shape, Shapes},
    spool::Spool,
};

/// More would take less memory, but each is an open file.
const PARTITIONS: usize = 64;

/// A file's rows, kept until all have been seen.
pub(crate) struct Rows {
    in_order: Spool,
    /// The good ids, each numbered by its index in `in_order`.
    partitions: Vec<Spool>,
    /// Keyed at random, so that no file can be made to fill one partition.
    hasher: RandomState,
    count: u32,
    pub shapes: Shapes,
}

impl Rows {
    pub(crate) fn new() -> Self {
        let partitions = (0..PARTITIONS).map(|_| Spool::new()).collect();
        Self { in_order: Spool::new(), partitions, hasher: RandomState::new(), count: 0, shapes: Shapes::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(crate) fn push(&mut self, number: u32, id: &str, fault: Option<Fault>) -> Result<(), Error> {
        if self.count == MAX_ROWS {
            return Err(Error::TooLarge(format!("the file has more than {MAX_ROWS} rows; split it")));
        }
        self.in_order.push(number, id, fault)?;
        if fault.is_none() {
            self.shapes.add(number, id);
            self.partitions[self.hasher.hash_one(id) as usize % PARTITIONS].push(self.count, id, None)?;
        }
        self.count += 1;
        Ok(())
    }

    /// Gives the rows in order, with every occurrence of an id but the first marked as a duplicate, and notes as invalid.
    pub(crate) fn replay(self, mut each: impl FnMut(Row) -> ControlFlow<()>) -> io::Result<()> {
        let repeats = find_repeats(self.partitions, self.count)?;
        let phrases_are_notes = self.shapes.phrases_are_notes();
        for (index, row) in self.in_order.into_rows()?.enumerate() {
            let mut row = row?;
            if phrases_are_notes && row.fault.is_none() && Shape::of(&row.id) == Shape::Phrase {
                row.fault = Some(Fault::InvalidId);
            } else if repeats[index / 8] & (1 << (index % 8)) != 0 {
                row.fault = Some(Fault::DuplicateRow);
            }
            if each(row).is_break() {
                break;
            }
        }
        Ok(())
    }
}

fn find_repeats(partitions: Vec<Spool>, count: u32) -> io::Result<Vec<u8>> {
    let mut repeats = vec![0; count.div_ceil(8) as usize];
    let mut seen = HashSet::new();
    for partition in partitions {
        seen.clear();
        for row in partition.into_rows()? {
            let Row { number: index, id, .. } = row?;
            if !seen.insert(id.into_boxed_str()) {
                repeats[index as usize / 8] |= 1 << (index % 8);
            }
        }
    }
    Ok(repeats)
}
