//! Sharing an amount out to the cent.

use std::cmp::Reverse;

use smallvec::SmallVec;

use crate::money::DiscountStep;

/// Splits `amount` in proportion to `weights`, by largest remainder with ties to the earlier one.
///
/// The shares sum to `amount` and none exceeds its weight if `amount` is at most the sum of the weights.
pub fn split(amount: i64, weights: &[i64]) -> Vec<i64> {
    let whole = weights.iter().fold(0, |sum: i64, weight| sum.saturating_add(*weight)).max(1);
    let divide = |weight: i64| match amount.checked_mul(weight) {
        Some(exact) => (exact / whole, exact % whole),
        // A wide division is many times slower.
        None => {
            let (exact, whole) = (i128::from(amount) * i128::from(weight), i128::from(whole));
            ((exact / whole) as i64, (exact % whole) as i64)
        }
    };
    let mut shares = Vec::with_capacity(weights.len());
    let mut remainders = SmallVec::<[_; 32]>::with_capacity(weights.len());
    for (index, (share, remainder)) in weights.iter().map(|weight| divide(*weight)).enumerate() {
        shares.push(share);
        remainders.push((Reverse(remainder), index));
    }
    let left_over = usize::try_from(amount - shares.iter().sum::<i64>()).unwrap_or_default();
    if (1..remainders.len()).contains(&left_over) {
        remainders.select_nth_unstable(left_over);
    }
    remainders.iter().take(left_over).for_each(|(_, index)| shares[*index] += 1);
    shares
}

/// The amounts that are given to these are multiples of the step, and so are those that they give.
impl DiscountStep {
    /// `amount` × `part` / `whole`, rounded down.
    pub fn share_of(self, amount: i64, part: i64, whole: i64) -> i64 {
        let exact = i128::from(amount / self.get()) * i128::from(part);
        exact.checked_div(whole.into()).unwrap_or_default() as i64 * self.get()
    }

    /// As [`split`].
    pub fn split(self, amount: i64, weights: &[i64]) -> Vec<i64> {
        split(amount / self.get(), weights).into_iter().map(|steps| steps * self.get()).collect()
    }
}
