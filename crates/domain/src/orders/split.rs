//! Sharing an amount out to the cent.

use std::cmp::Reverse;

/// Splits `amount` in proportion to `weights`, by largest remainder with ties to the earlier one.
///
/// The shares sum to `amount` and none exceeds its weight, provided that `amount` is at most the sum of the weights.
pub fn split(amount: i64, weights: &[i64]) -> Vec<i64> {
    let whole: i128 = weights.iter().copied().map(i128::from).sum::<i128>().max(1);
    let exact = |weight: i64| i128::from(amount) * i128::from(weight);
    let mut shares: Vec<i64> = weights.iter().map(|weight| (exact(*weight) / whole) as i64).collect();
    let left_over = usize::try_from(amount - shares.iter().sum::<i64>()).unwrap_or_default();
    if left_over > 0 {
        let mut remainders: Vec<_> =
            weights.iter().enumerate().map(|(index, weight)| (Reverse(exact(*weight) % whole), index)).collect();
        if left_over < remainders.len() {
            remainders.select_nth_unstable(left_over);
        }
        remainders.iter().take(left_over).for_each(|(_, index)| shares[*index] += 1);
    }
    shares
}
