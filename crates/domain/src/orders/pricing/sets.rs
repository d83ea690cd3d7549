//! Offers such as "3 for 2". Units are handled a line at a time, because a quantity may be in the trillions, and their
//! prices are exact fractions, because an earlier discount need not divide evenly among them.

use std::cmp::{Ordering, Reverse};

use num_rational::BigRational;
use num_traits::{ToPrimitive, Zero};

use super::lines::{LineSet, Lines, Shares};
use crate::offers::discount::SimpleDiscount;
use crate::offers::terms::Sets;

pub(super) struct FormedSets {
    count: i128,
    get_per_set: i128,
    /// The lines that could take part, in the order in which `get` units are taken from them.
    lines: Vec<Line>,
}

struct Line {
    index: usize,
    left: i64,
    quantity: i128,
    can_get: bool,
    can_buy: bool,
    get: i128,
    buy: i128,
}

impl Line {
    fn compare_unit_prices(&self, other: &Self) -> Ordering {
        (i128::from(self.left) * other.quantity).cmp(&(i128::from(other.left) * self.quantity))
    }

    fn price_of(&self, units: i128) -> BigRational {
        BigRational::new((i128::from(self.left) * units).into(), self.quantity.into())
    }
}

impl FormedSets {
    /// The error is the number of units that the first set lacks.
    pub fn form(
        sets: &Sets,
        discount: SimpleDiscount,
        (to_get, to_buy): (&LineSet, &LineSet),
        cart: &Lines,
    ) -> Result<Self, i128> {
        let line = |index| {
            let (can_get, can_buy) = (to_get.contains(index), to_buy.contains(index));
            Line {
                index,
                left: cart.left_of(index),
                quantity: cart.quantity_of(index).into(),
                can_get,
                can_buy,
                get: 0,
                buy: 0,
            }
        };
        let mut lines: Vec<Line> = to_get.union(to_buy).map(line).filter(|line| line.left > 0).collect();
        let units =
            |counts: fn(&Line) -> bool| lines.iter().filter(|line| counts(line)).map(|line| line.quantity).sum();
        let (gettable, buyable, all): (i128, i128, i128) =
            (units(|it| it.can_get), units(|it| it.can_buy), units(|_| true));
        let (get, buy) = (i128::from(sets.get.get()), i128::from(sets.buy.get()));
        let limits = [
            Some(gettable / get),
            buyable.checked_div(buy),
            Some(all / (get + buy)),
            sets.max.map(|max| max.get().into()),
        ];
        let count = limits.into_iter().flatten().min().unwrap_or_default();
        if count == 0 {
            return Err(((get - gettable).max(0) + (buy - buyable).max(0)).max(get + buy - all));
        }

        // With the dearest units at a fixed price, adding a cheap item never spoils the offer.
        let gets_dearest = matches!(discount, SimpleDiscount::FixedPrice { .. });
        lines.sort_by(
            |this, that| if gets_dearest { that.compare_unit_prices(this) } else { this.compare_unit_prices(that) },
        );
        let (mut to_get, mut spare_for_getting) = (count * get, buyable - count * buy);
        for line in lines.iter_mut().filter(|line| line.can_get) {
            line.get = line.quantity.min(to_get).min(if line.can_buy { spare_for_getting } else { i128::MAX });
            to_get -= line.get;
            spare_for_getting -= if line.can_buy { line.get } else { 0 };
        }
        let mut dearest_first: Vec<&mut Line> = lines.iter_mut().filter(|line| line.can_buy && buy > 0).collect();
        dearest_first.sort_by(|this, that| that.compare_unit_prices(this));
        let mut to_buy = count * buy;
        for line in dearest_first {
            line.buy = (line.quantity - line.get).min(to_buy);
            to_buy -= line.buy;
        }
        lines.retain(|line| line.get + line.buy > 0);
        Ok(Self { count, get_per_set: get, lines })
    }

    /// It is rounded half up, once.
    pub fn amount_off(&self, discount: SimpleDiscount) -> i64 {
        let times = |amount: i64, sets: i128| whole(amount.into()) * whole(sets);
        let (exact, cap) = match discount {
            SimpleDiscount::PercentOff { basis_points, max_amount } => {
                (self.price_of_first(self.count) * whole(basis_points.get().into()) / whole(10_000), max_amount)
            }
            // The sets are in order of price, so those that cost less than the amount come first.
            SimpleDiscount::AmountOff { amount } => {
                let free = self.count_leading(|price| price < whole(amount.get().into()));
                (self.price_of_first(free) + times(amount.get(), self.count - free), None)
            }
            SimpleDiscount::FixedPrice { amount } => {
                let reduced = self.count_leading(|price| price > whole(amount.get().into()));
                (self.price_of_first(reduced) - times(amount.get(), reduced), None)
            }
        };
        // It is at most what is left of the lines.
        let rounded = exact.round().to_i64().unwrap_or_default();
        cap.map_or(rounded, |cap| rounded.min(cap.get()))
    }

    /// The price of the `get` units of the first sets. Only a few lines take part with some of their units, so only those
    /// need fractions.
    fn price_of_first(&self, sets: i128) -> BigRational {
        let (mut units, mut of_whole_lines, mut of_parts) = (sets * self.get_per_set, 0, BigRational::zero());
        for line in &self.lines {
            match line.get.min(units) {
                0 => continue,
                taken if taken == line.quantity => of_whole_lines += line.left,
                taken => of_parts += line.price_of(taken),
            }
            units -= line.get.min(units);
        }
        of_parts + whole(of_whole_lines.into())
    }

    /// How many sets come before the first whose price fails the test.
    fn count_leading(&self, passes: impl Fn(BigRational) -> bool) -> i128 {
        let (mut low, mut high) = (0, self.count);
        while low < high {
            let middle = low.midpoint(high);
            if passes(self.price_of_first(middle + 1) - self.price_of_first(middle)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    /// In proportion to the price of each line's units that took part, by largest remainder with ties to the earlier line.
    pub fn split(&self, amount: i64) -> Shares {
        let weights: Vec<BigRational> = self.lines.iter().map(|line| line.price_of(line.get + line.buy)).collect();
        let rate = whole(amount.into()) / weights.iter().sum::<BigRational>();
        let exact = self.lines.iter().zip(weights).map(|(line, weight)| (line, weight * &rate));
        let mut shares: Vec<_> =
            exact.map(|(line, exact)| (line, exact.floor().to_i64().unwrap_or_default(), exact.fract())).collect();
        shares.sort_by(|this, that| (Reverse(&this.2), this.0.index).cmp(&(Reverse(&that.2), that.0.index)));
        let left_over =
            usize::try_from(amount - shares.iter().map(|(_, share, _)| share).sum::<i64>()).unwrap_or_default();
        // Rounding up can take the amount past the price of the units, and a line that is wholly free can take no more.
        shares
            .iter_mut()
            .filter(|(line, share, _)| *share < line.left)
            .take(left_over)
            .for_each(|(_, share, _)| *share += 1);
        shares.into_iter().filter(|(_, share, _)| *share > 0).map(|(line, share, _)| (line.index, share)).collect()
    }
}

fn whole(number: i128) -> BigRational {
    BigRational::from_integer(number.into())
}
