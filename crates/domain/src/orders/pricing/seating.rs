//! Giving units places in the parts of bundles. A unit may fit several parts, and so may have to move for a later one.
//!
//! This is a maximum flow, among at most ten parts. A unit that has a place keeps one, so those that are offered first are used.

use smallvec::SmallVec;

/// A bit for each part.
pub(super) type Fit = u16;

pub(super) struct Seating {
    /// For each part, its places that are still empty.
    pub vacant: SmallVec<[i64; 4]>,
    pub seated: SmallVec<[Seated; 4]>,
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

/// For each part that can be reached, the units that would move into it. `None` where the new units themselves would go.
type Moves = SmallVec<[(usize, Option<usize>); 4]>;

fn parts_in(fit: Fit) -> impl Iterator<Item = usize> {
    (0..(Fit::BITS - fit.leading_zeros()) as usize).filter(move |part| fit >> part & 1 == 1)
}

impl Seating {
    pub fn new(places: impl Iterator<Item = i64>) -> Self {
        Self { vacant: places.collect(), seated: SmallVec::new(), full: 0 }
    }

    /// Gives how many of the units found a place.
    pub fn seat(&mut self, fit: Fit, units: i64) -> i64 {
        let mut rest = units;
        while rest > 0 && fit & !self.full != 0 {
            match self.way_to_a_vacancy(fit) {
                Ok((part, moves)) => rest -= self.shift(fit, rest, part, &moves),
                Err(reached) => self.full |= reached,
            }
        }
        units - rest
    }

    /// The parts that have an empty place, or whose units could move to one. They have every unit that fits any of them.
    pub fn short_parts(&self) -> impl Iterator<Item = usize> {
        (0..self.vacant.len()).filter(|part| self.way_to_a_vacancy(1 << part).is_ok())
    }

    /// By the fewest moves. The error is the parts that it reached.
    fn way_to_a_vacancy(&self, fit: Fit) -> Result<(usize, Moves), Fit> {
        let (mut moves, mut reached) = (Moves::from_iter(parts_in(fit).map(|part| (part, None))), fit);
        let mut next = 0;
        while let Some(&(part, _)) = moves.get(next) {
            if let Some(&(vacant, _)) = moves[next..].iter().find(|(part, _)| self.vacant[*part] > 0) {
                return Ok((vacant, moves));
            }
            for (movers, seated) in self.seated.iter().enumerate().filter(|(_, it)| it.part == part) {
                moves.extend(parts_in(seated.fit & !reached).map(|to| (to, Some(movers))));
                reached |= seated.fit;
            }
            next += 1;
        }
        Err(reached)
    }

    fn shift(&mut self, fit: Fit, most: i64, vacant: usize, moves: &Moves) -> i64 {
        let movers_into = |part: usize| moves.iter().find(|(to, _)| *to == part).and_then(|(_, movers)| *movers);
        let chain = std::iter::successors(movers_into(vacant), |movers| movers_into(self.seated[*movers].part));
        let chain = SmallVec::<[usize; 4]>::from_iter(chain);
        let units = chain.iter().map(|movers| self.seated[*movers].units).fold(most.min(self.vacant[vacant]), i64::min);
        self.vacant[vacant] -= units;
        let mut to = vacant;
        for movers in &chain {
            let from = self.seated[*movers];
            self.seated[*movers].units -= units;
            self.add(Seated { fit: from.fit, part: to, units });
            to = from.part;
        }
        self.add(Seated { fit, part: to, units });
        self.seated.retain(|it| it.units > 0);
        units
    }

    fn add(&mut self, more: Seated) {
        match self.seated.iter_mut().find(|it| (it.fit, it.part) == (more.fit, more.part)) {
            Some(seated) => seated.units += more.units,
            None => self.seated.push(more),
        }
    }
}
