//! Numbers as people read them. No amount passes through a float.

use crate::money::decimals_of;

/// `12,500`
pub fn count(number: impl ToString) -> String {
    let mut text = number.to_string();
    let first_digit = usize::from(text.starts_with('-'));
    for index in (first_digit + 1..text.len().saturating_sub(2)).rev().step_by(3) {
        text.insert(index, ',');
    }
    text
}

/// `1,250.00 EUR`
pub fn money(amount: &i64, currency: &str) -> String {
    format!("{}\u{a0}{currency}", decimal(*amount, decimals_of(currency)))
}

/// `1250.00`
pub fn plain_money(amount: i64, currency: &str) -> String {
    decimal(amount, decimals_of(currency)).replace(',', "")
}

/// `12.5%`
pub fn percentage(basis_points: i64) -> String {
    format!("{}%", decimal(basis_points, 2).trim_end_matches('0').trim_end_matches('.'))
}

/// `1,250.00`, for a number of hundredths and two decimals.
pub fn decimal(number: i64, decimals: u32) -> String {
    let (unit, size, width) = (10_u64.pow(decimals), number.unsigned_abs(), decimals as usize);
    let whole = format!("{}{}", if number < 0 { "-" } else { "" }, count(size / unit));
    if decimals == 0 { whole } else { format!("{whole}.{:0width$}", size % unit) }
}

/// `36 hours`, in the largest unit that is exact.
pub fn duration(seconds: i64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds % size == 0).unwrap_or((1, "second"));
    counted(seconds / size, unit)
}

/// `1 coupon` or `1,200 coupons`
pub fn counted(number: impl ToString, noun: &str) -> String {
    let number = count(number);
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}
