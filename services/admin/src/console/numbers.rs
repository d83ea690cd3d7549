//! Numbers as people type and read them. No amount passes through a float.

use std::borrow::Borrow;

use domain::input::MAX_SAFE_INTEGER;
use domain::money::{BasisPoints, Currency, decimals_of};
use domain::offers::wording::numbers::decimal;
pub use domain::offers::wording::numbers::{count, money, percentage, plain_money};

const GROUP_MARKS: [char; 7] = [',', '.', ' ', '\u{a0}', '\u{202f}', '\'', '’'];
/// How much of a wrong value its error repeats.
const QUOTED_CHARS: usize = 30;

pub fn read_count<T: TryFrom<i64>>(text: &str) -> Result<T, String> {
    within_range(text, read(text, 0)?)
}

/// In the currency's minor unit.
pub fn read_money<T: TryFrom<i64>>(text: &str, currency: &str) -> Result<T, String> {
    within_range(text, read(text, decimals_of(currency))?)
}

pub fn read_percentage(text: &str) -> Result<BasisPoints, String> {
    let basis_points = read(text.trim_end_matches('%').trim_end(), 2)?;
    basis_points.try_into().map_err(|_| "A percentage must be above 0 and at most 100.".to_owned())
}

fn within_range<T: TryFrom<i64>>(text: &str, number: i64) -> Result<T, String> {
    number.try_into().map_err(|_| wrong(text, if number == 0 { "must be more than 0" } else { "is too large" }))
}

/// Takes a point or a comma before the decimals, and groups of thousands. What could be either is refused, not guessed.
fn read(text: &str, decimals: u32) -> Result<i64, String> {
    let example = if decimals == 0 { "1250" } else { "12.50" };
    let no_number = || wrong(text, &format!("is not a number; write one such as {example}, with no sign or symbol"));
    let (whole, fraction) = split_at_decimal_mark(text, decimals)?;
    let whole = ungrouped(whole).filter(|whole| is_digits(fraction) && whole.len() + fraction.len() > 0);
    let (whole, fraction) = (whole.ok_or_else(no_number)?, fraction.trim_end_matches('0'));
    let width = decimals as usize;
    if fraction.len() > width {
        let reason =
            if width == 0 { "must be a whole number".to_owned() } else { format!("has more than {width} decimals") };
        return Err(wrong(text, &reason));
    }
    let number = format!("0{whole}{fraction:0<width$}").parse().ok();
    number.filter(|number| *number <= MAX_SAFE_INTEGER).ok_or_else(|| wrong(text, "is too large"))
}

fn split_at_decimal_mark(text: &str, decimals: u32) -> Result<(&str, &str), String> {
    let Some(mark) = text.chars().rfind(|c| matches!(c, '.' | ',')) else { return Ok((text, "")) };
    let Some((whole, fraction)) = text.split_once(mark).filter(|(_, rest)| !rest.contains(mark)) else {
        return Ok((text, ""));
    };
    let could_be_thousands = is_first_group(whole) && fraction.len() == 3 && is_digits(fraction);
    match decimals {
        _ if !could_be_thousands => Ok((whole, fraction)),
        0 => Ok((text, "")),
        // This is how the console itself shows such an amount, and the only way to give all three decimals.
        3.. if mark == '.' => Ok((whole, fraction)),
        _ => {
            let small = format!("{whole}.{fraction}");
            let small = small.trim_end_matches('0').trim_end_matches('.');
            Err(wrong(text, &format!("could mean {whole}{fraction} or {small}; write the one that you mean")))
        }
    }
}

fn ungrouped(whole: &str) -> Option<String> {
    let Some(mark) = whole.chars().find(|c| GROUP_MARKS.contains(c)) else {
        return is_digits(whole).then(|| whole.to_owned());
    };
    // India groups all but the last three digits in twos.
    let is_grouped = matches!(&whole.split(mark).collect::<Vec<_>>()[..], [first, middle @ .., last]
        if is_first_group(first) && middle.iter().all(|group| (2..=3).contains(&group.len())) && last.len() == 3);
    Some(whole.replace(mark, "")).filter(|digits| is_grouped && is_digits(digits))
}

fn is_first_group(text: &str) -> bool {
    (1..=3).contains(&text.len()) && is_digits(text) && !text.starts_with('0')
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn wrong(text: &str, reason: &str) -> String {
    format!("“{}” {reason}.", text.chars().take(QUOTED_CHARS).collect::<String>())
}

/// `4.25`, or a dash where there is nothing to divide by.
pub fn ratio(ratio: impl Borrow<Option<f64>>) -> String {
    ratio.borrow().map_or("–".to_owned(), |ratio| decimal((100.0 * ratio).round() as i64, 2))
}

pub fn read_currency(code: &str) -> Result<Currency, &'static str> {
    Currency::try_from(code.to_uppercase())
        .map_err(|_| "No currency has this code. Give one from ISO 4217, such as EUR or CNY.")
}

#[cfg(test)]
#[path = "numbers_tests.rs"]
mod tests;
