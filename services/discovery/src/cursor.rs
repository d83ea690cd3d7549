//! The cursor of a list that is in the order of a number, and then of an id.

use std::fmt::Display;
use std::str::FromStr;

use service_kit::Problem;

pub fn write(number: impl Display, id: impl Display) -> String {
    format!("{number}.{id}")
}

pub fn read<Number: FromStr, Id: FromStr>(cursor: &str) -> Result<(Number, Id), Problem> {
    let parts = cursor.split_once('.').and_then(|(number, id)| number.parse().ok().zip(id.parse().ok()));
    parts.ok_or_else(|| Problem::invalid("cursor", "is not one that this list gave"))
}
