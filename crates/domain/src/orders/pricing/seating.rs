//! Giving units places in the parts of bundles. A unit may fit several parts, and so may have to move for a later one.
//!
//! This is a maximum flow, among at most ten parts. A unit that has a place keeps one, so those that are offered first are used.

use crate::offers::sets::MAX_PARTS;

/// A bit for each part.
pub(super) type Fit = u16;

pub(super) struct Seating {
    /// For each part, its places that are still empty.
    pub vacant: [i64; MAX_PARTS],
    pub seated: Vec<Seated>,
    /// The parts in which no move can make room.
    full: Fit,
}

/// Units that fit the same parts, and are in one of them.
#[derive(Clone, Copy)]
pub(super) struct Seated {
    pub fit: Fit,
    pub part: usize,
    pub units: i64,
}

/// For each part, which of the seated units would leave it, and for which part, on the shortest way to an empty place.
type Ways = [Option<(u16, u8)>; MAX_PARTS];

fn parts_in(mut fit: Fit) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let part = fit.trailing_zeros() as usize;
        fit &= fit.checked_sub(1)?;
        Some(part)
    })
}

impl Seating {
    pub fn new(places: impl Iterator<Item = i64>) -> Self {
        let mut vacant = [0; MAX_PARTS];
        vacant.iter_mut().zip(places).for_each(|(vacant, places)| *vacant = places);
        Self { vacant, seated: Vec::with_capacity(MAX_PARTS), full: 0 }
    }

    /// Gives how many of the units found a place.
    pub fn seat(&mut self, fit: Fit, units: i64) -> i64 {
        let mut rest = units;
        for part in parts_in(fit & !self.full) {
            let taken = rest.min(self.vacant[part]);
            if taken > 0 {
                (self.vacant[part], rest) = (self.vacant[part] - taken, rest - taken);
                self.add(Seated { fit, part, units: taken });
            }
        }
        while rest > 0 && fit & !self.full != 0 {
            let (reached, ways) = self.ways_to_vacancies(fit);
            match parts_in(reached & fit).next() {
                Some(part) => rest -= self.shift(fit, rest, part, &ways),
                None => self.full = !reached,
            }
        }
        units - rest
    }

    /// The parts that have an empty place, or whose units could move to one. They have every unit that fits any of them.
    pub fn short_parts(&self) -> impl Iterator<Item = usize> {
        parts_in(self.ways_to_vacancies(0).0)
    }

    /// Goes back from the empty places until it reaches one of the `wanted` parts, and gives the parts that it has reached.
    fn ways_to_vacancies(&self, wanted: Fit) -> (Fit, Ways) {
        let mut reached = self.vacant.iter().rev().fold(0, |parts, vacant| parts << 1 | Fit::from(*vacant > 0));
        let (mut ways, mut newest) = ([None; MAX_PARTS], reached);
        while newest != 0 && reached & wanted == 0 {
            let targets = std::mem::take(&mut newest);
            for (movers, seated) in self.seated.iter().enumerate() {
                if seated.units > 0 && seated.fit & targets != 0 && reached >> seated.part & 1 == 0 {
                    ways[seated.part] = Some((movers as u16, (seated.fit & targets).trailing_zeros() as u8));
                    (reached, newest) = (reached | 1 << seated.part, newest | 1 << seated.part);
                }
            }
        }
        (reached, ways)
    }

    /// Seats as many as can be in `first`, whose units make way along `ways`.
    fn shift(&mut self, fit: Fit, most: i64, first: usize, ways: &Ways) -> i64 {
        let step_from = |part: usize| ways[part].map(|(movers, to)| (usize::from(movers), usize::from(to)));
        let steps = || std::iter::successors(step_from(first), |(_, to)| step_from(*to));
        let (last, units) =
            steps().fold((first, most), |(_, most), (movers, to)| (to, most.min(self.seated[movers].units)));
        let units = units.min(self.vacant[last]);
        self.vacant[last] -= units;
        for (movers, to) in steps() {
            self.seated[movers].units -= units;
            self.add(Seated { fit: self.seated[movers].fit, part: to, units });
        }
        self.add(Seated { fit, part: first, units });
        units
    }

    fn add(&mut self, more: Seated) {
        match self.seated.iter_mut().find(|it| (it.fit, it.part) == (more.fit, more.part)) {
            Some(seated) => seated.units += more.units,
            None => self.seated.push(more),
        }
    }
}
