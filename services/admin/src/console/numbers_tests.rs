use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;

#[test]
fn an_amount_is_read_however_it_is_written() {
    for (text, currency, amount) in [
        ("12.50", "EUR", 1250),
        ("12,50", "EUR", 1250),
        ("12,5", "EUR", 1250),
        ("12", "EUR", 1200),
        (".5", "EUR", 50),
        ("0,500", "EUR", 50),
        ("19.99", "EUR", 1999),
        ("1,250.00", "EUR", 125_000),
        ("1.250,00", "EUR", 125_000),
        ("1\u{202f}250,5", "EUR", 125_050),
        ("1'250", "CHF", 125_000),
        ("1.250.000", "EUR", 125_000_000),
        ("1,00,000", "INR", 10_000_000),
        ("1,250", "JPY", 1250),
        ("1.250", "JPY", 1250),
        ("500.00", "JPY", 500),
        ("1.255", "KWD", 1255),
    ] {
        assert_eq!(read_money::<i64>(text, currency), Ok(amount), "{text} {currency}");
    }
}

#[test]
fn what_is_unclear_is_refused_with_the_reason() {
    for (text, currency, reason) in [
        ("1,250", "EUR", "could mean 1250 or 1.25"),
        ("10.000", "EUR", "could mean 10000 or 10;"),
        ("1,250", "KWD", "could mean 1250 or 1.25"),
        ("12.5051", "EUR", "more than 2 decimals"),
        ("12,50", "JPY", "whole number"),
        ("€12", "EUR", "not a number"),
        ("-5", "EUR", "not a number"),
        ("1e3", "EUR", "not a number"),
        ("12 50", "EUR", "not a number"),
        ("1,2,3", "EUR", "not a number"),
        (",", "EUR", "not a number"),
        ("90071992547409.92", "EUR", "too large"),
        ("99999999999999999999", "JPY", "too large"),
    ] {
        let outcome = read_money::<i64>(text, currency);
        assert!(outcome.as_ref().is_err_and(|error| error.contains(reason)), "{text} {currency}: {outcome:?}");
    }
}

#[test]
fn a_percentage_may_have_its_sign() {
    for (text, basis_points) in [("15%", 1500), ("12,5 %", 1250), ("100", 10_000), ("0.01", 1)] {
        assert_eq!(read_percentage(text).map(BasisPoints::get), Ok(basis_points));
    }
    assert!(["0", "100.01", "%"].map(read_percentage).iter().all(Result::is_err));
    assert_eq!([1500, 1250, 10_000, 1].map(percentage), ["15%", "12.5%", "100%", "0.01%"]);
}

#[test]
fn every_amount_that_is_shown_reads_back_the_same() {
    assert_eq!([money(&-123_456, "EUR"), money(&5, "KWD")], ["-1,234.56\u{a0}EUR", "0.005\u{a0}KWD"]);
    let mut random = StdRng::seed_from_u64(7);
    for currency in ["JPY", "EUR", "KWD", "CLF"] {
        for _ in 0..2000 {
            let amount = random.random_range(0..=MAX_SAFE_INTEGER) >> random.random_range(0..53);
            let shown = decimal(amount, decimals_of(currency));
            assert_eq!(read_money::<i64>(&shown, currency), Ok(amount), "{shown} {currency}");
        }
    }
}
