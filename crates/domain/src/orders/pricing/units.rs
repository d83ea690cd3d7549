//! What each unit still costs. Units that have been treated alike are one *run*, because a quantity may be in the trillions.

use std::cmp::Ordering;
use std::num::NonZero;

use super::product_set::ProductSet;
use super::products::{Product, Products};

/// Each discount has a share of the line, so this bounds the size of a price.
pub(super) const MAX_DISCOUNTS_OF_A_UNIT: u8 = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Holder {
    Nobody,
    /// The offer, by its place in the group, that would take most off each of them. Another may still displace it.
    Best(u32),
    Taken,
}

#[derive(Clone, Copy)]
pub(super) struct Run {
    pub product: usize,
    /// A product's units are numbered from 0, through its lines in their order.
    pub first_unit: i64,
    pub units: i64,
    /// What they cost together. It need not divide evenly among them.
    pub cost: i64,
    pub discounts: u8,
    /// Only while a group is being decided.
    pub holder: Holder,
    next: Option<NonZero<usize>>,
}

/// Some units of a run, and what an offer takes off them.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub run: usize,
    pub units: i64,
    pub cost: i64,
    /// What the offer must leave of each unit's price.
    pub floor: i64,
    pub discount: i64,
}

impl Part {
    /// The most that the offer may take off it.
    pub fn room(&self) -> i64 {
        (self.cost - self.floor * self.units).max(0)
    }

    #[inline]
    pub fn some(&self, units: i64) -> Self {
        Self { units, cost: cost_of_some(self.cost, self.units, units), ..*self }
    }

    pub fn remove(&mut self, some: &Self) {
        (self.units, self.cost) = (self.units - some.units, self.cost - some.cost);
    }

    pub fn add(&mut self, more: &Self) {
        (self.units, self.cost, self.discount) =
            (self.units + more.units, self.cost + more.cost, self.discount + more.discount);
    }

    pub fn compare_unit_costs(&self, other: &Self) -> Ordering {
        (i128::from(self.cost) * i128::from(other.units)).cmp(&(i128::from(other.cost) * i128::from(self.units)))
    }
}

/// What `some` of the `units` cost, if all of them cost `cost`. It is rounded half up.
fn cost_of_some(cost: i64, units: i64, some: i64) -> i64 {
    if some == units {
        return cost;
    }
    match cost.checked_mul(some) {
        Some(product) => product / units + i64::from(2 * (product % units) >= units),
        None => ((2 * i128::from(cost) * i128::from(some) + i128::from(units)) / (2 * i128::from(units))) as i64,
    }
}

impl Run {
    /// Whether a discount could still take anything off it.
    pub fn is_open(&self) -> bool {
        self.cost > 0 && self.discounts < MAX_DISCOUNTS_OF_A_UNIT
    }

    pub fn narrowed_to(&self, part: &Part) -> Self {
        Self { units: part.units, cost: part.cost, ..*self }
    }

    pub fn whole(&self, run: usize, floor: i64) -> Part {
        Part { run, units: self.units, cost: self.cost, floor, discount: 0 }
    }
}

/// A product's first run has the product's own number.
pub(super) struct Units {
    runs: Vec<Run>,
    /// Each run as it was before a change.
    undo: Vec<(usize, Run)>,
}

impl Units {
    pub fn of(products: &Products) -> Self {
        let run = |(product, it): (usize, &Product)| Run {
            product,
            first_unit: 0,
            units: it.quantity,
            cost: it.line.unit_price.get() * it.quantity,
            discounts: 0,
            holder: Holder::Nobody,
            next: None,
        };
        let (mut runs, undo) = (Vec::with_capacity(2 * products.all.len()), Vec::with_capacity(4 * products.all.len()));
        runs.extend(products.all.iter().enumerate().map(run));
        Self { runs, undo }
    }

    pub fn get(&self, run: usize) -> &Run {
        &self.runs[run]
    }

    pub fn of_product(&self, product: usize) -> impl Iterator<Item = (usize, &Run)> {
        std::iter::successors(Some(product), |run| self.runs[*run].next.map(NonZero::get))
            .map(|run| (run, &self.runs[run]))
    }

    pub fn of_products<'u>(&'u self, products: &'u ProductSet) -> impl Iterator<Item = (usize, &'u Run)> {
        products.iter().flat_map(|product| self.of_product(product))
    }

    /// The runs into which one has been divided since it was as given.
    pub fn within(&self, earlier: &Run) -> impl Iterator<Item = (usize, &Run)> {
        let units = earlier.first_unit..earlier.first_unit + earlier.units;
        self.of_product(earlier.product).filter(move |(_, run)| units.contains(&run.first_unit))
    }

    /// Gives what `trial` does, and then undoes whatever it has changed.
    pub fn trying<T>(&mut self, trial: impl FnOnce(&mut Self) -> T) -> T {
        let (runs, changes) = (self.runs.len(), self.undo.len());
        let outcome = trial(self);
        for (run, before) in self.undo.drain(changes..).rev() {
            self.runs[run] = before;
        }
        self.runs.truncate(runs);
        outcome
    }

    pub fn change(&mut self, run: usize) -> &mut Run {
        self.undo.push((run, self.runs[run]));
        &mut self.runs[run]
    }

    pub fn discount(&mut self, run: usize, amount: i64) {
        let run = self.change(run);
        (run.cost, run.discounts) = (run.cost - amount, run.discounts + 1);
    }

    /// Makes the part a run of its own, and gives that.
    pub fn set_apart(&mut self, part: &Part) -> usize {
        let (whole, new) = (self.runs[part.run], self.runs.len());
        if part.units == whole.units {
            return part.run;
        }
        self.runs.push(whole.narrowed_to(part));
        let (first_unit, units, cost) =
            (whole.first_unit + part.units, whole.units - part.units, whole.cost - part.cost);
        *self.change(part.run) = Run { first_unit, units, cost, next: NonZero::new(new), ..whole };
        new
    }
}
