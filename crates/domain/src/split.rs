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
        let mut claims: Vec<_> =
            weights.iter().enumerate().map(|(place, weight)| (Reverse(exact(*weight) % whole), place)).collect();
        if left_over < claims.len() {
            claims.select_nth_unstable(left_over);
        }
        claims.iter().take(left_over).for_each(|(_, place)| shares[*place] += 1);
    }
    shares
}
