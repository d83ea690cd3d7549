//! Turns a cell into a customer id.

use std::borrow::Cow;
use std::char::REPLACEMENT_CHARACTER;

use crate::placeholder::is_placeholder;
use crate::table::Cell;
use crate::{Fault, MAX_ID_CHARS, heading};

/// A spreadsheet keeps this many digits of a number, and zeroes the rest.
const EXACT_DIGITS: usize = 15;

/// A carriage return as xlsx escapes it. Some libraries hand it on as text, even into a CSV file.
pub(crate) const ESCAPED_RETURN: &str = "_x000D_";

pub(crate) fn from_cell<'a>(cell: &'a Cell) -> Result<Cow<'a, str>, Fault> {
    match cell {
        Cell::Text(text) => from_text(text).map(Cow::from),
        // A 7 that is shown as 007 may be either.
        Cell::Number { value, digits_shown }
            if value.fract() == 0.0 && value.abs() < 1e15 && *digits_shown <= cell.text().len() =>
        {
            Ok(cell.text())
        }
        Cell::Number { .. } | Cell::Date(_) => Err(Fault::DamagedId),
        Cell::Other(_) => Err(Fault::InvalidId),
    }
}

/// The text without what an export has put round it.
pub(crate) fn unwrapped(text: &str) -> Result<&str, Fault> {
    let text = trim(text);
    let text = without_text_mark(without_text_formula(text.strip_suffix(ESCAPED_RETURN).map_or(text, trim)));
    let is_too_long = text.chars().nth(MAX_ID_CHARS).is_some();
    // The replacement character stands for bytes that were not in the file's charset.
    let is_garbled = text.contains(|c: char| c.is_control() || c == REPLACEMENT_CHARACTER);
    if is_too_long || is_garbled { Err(Fault::InvalidId) } else { Ok(text) }
}

pub(crate) fn from_text(text: &str) -> Result<&str, Fault> {
    let text = unwrapped(text)?;
    if is_placeholder(text) {
        return Err(Fault::InvalidId);
    }
    if !text.starts_with(|c: char| c.is_ascii_digit()) || is_digits(text) {
        return Ok(text);
    }
    if is_scientific(text) || has_thousands_separators(text) {
        return Err(Fault::DamagedId);
    }
    match whole_part(text) {
        Some(whole) if whole.len() > EXACT_DIGITS => Err(Fault::DamagedId),
        Some(whole) => Ok(whole),
        None => Ok(text),
    }
}

/// Exports write `="007"` to keep a spreadsheet from dropping the zeros.
fn without_text_formula(text: &str) -> &str {
    text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).filter(|id| !id.contains('"')).map_or(text, trim)
}

/// Exports write `'8100000000001` to keep a spreadsheet from rounding it, and `'+4915112`, as Couponry's own do, to keep
/// it from running as a formula. Some Chinese exports use a backtick, and a database's dump quotes both ends.
fn without_text_mark(text: &str) -> &str {
    let Some(rest) = text.strip_prefix(['\'', '`']) else { return text };
    if rest.starts_with(['=', '+', '-', '@']) {
        return rest;
    }
    match rest.strip_suffix('\'') {
        Some(quoted) => trim(quoted),
        None if heading::resembles_id(rest) => trim(rest),
        None => text,
    }
}

/// `1.23457E+17`, but not `12e45`: a program that writes a number this way adds a point or a sign.
pub(crate) fn is_scientific(text: &str) -> bool {
    let Some((mantissa, exponent)) = text.split_once(['e', 'E']) else { return false };
    let has_digits_in_exponent = is_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent));
    has_digits_in_exponent
        && match mantissa.split_once(['.', ',']) {
            Some((whole, fraction)) => is_digits(whole) && is_digits(fraction),
            None => is_digits(mantissa) && exponent.starts_with('+'),
        }
}

/// `17,850` and `17,850.00`; and `17.000`, which is 17 in one country and 17000 in the next.
fn has_thousands_separators(text: &str) -> bool {
    let is_leading_group = |group: &str| is_digits(group) && group.len() <= 3;
    let whole = text.split_once('.').filter(|(_, fraction)| is_digits(fraction)).map_or(text, |(whole, _)| whole);
    text.strip_suffix(".000").is_some_and(is_leading_group)
        || whole.split_once(',').is_some_and(|(first, rest)| {
            is_leading_group(first) && rest.split(',').all(|group| is_digits(group) && group.len() == 3)
        })
}

/// The `17850` of `17850.0`. No program writes a number as `007.0`, so that is left alone.
fn whole_part(text: &str) -> Option<&str> {
    let (whole, fraction) = text.split_once(['.', ','])?;
    let is_number = is_digits(whole) && (whole == "0" || !whole.starts_with('0'));
    (is_number && !fraction.is_empty() && fraction.bytes().all(|digit| digit == b'0')).then_some(whole)
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(is_invisible)
}

/// White space, and the zero-width marks that come along when text is pasted.
pub(crate) fn is_invisible(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}' | '\u{FEFF}')
}

/// Any text, made fit to store and show in an id's place.
pub(crate) fn printable(text: &str) -> String {
    text.chars().take(MAX_ID_CHARS).map(|c| if c.is_control() { REPLACEMENT_CHARACTER } else { c }).collect()
}
