//! The values that callers send, as types that cannot hold nonsense.

use std::marker::PhantomData;

use chrono::{DateTime, Datelike, SubsecRound, Utc};
use compact_str::CompactString;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use serde_with::DeserializeFromStr;
use utoipa::ToSchema;

/// Declares an integer type that refuses values outside a range.
macro_rules! bounded_integer {
    ($(#[$doc:meta])* $name:ident, $range:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "i64")]
        pub struct $name(i64);

        impl $name {
            pub const RANGE: std::ops::RangeInclusive<i64> = $range;

            pub fn get(self) -> i64 {
                self.0
            }
        }

        impl TryFrom<i64> for $name {
            type Error = String;

            fn try_from(value: i64) -> Result<Self, String> {
                if Self::RANGE.contains(&value) {
                    Ok(Self(value))
                } else {
                    Err(format!("must be from {} to {}, not {value}", Self::RANGE.start(), Self::RANGE.end()))
                }
            }
        }

        impl utoipa::ToSchema for $name {}

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                utoipa::openapi::ObjectBuilder::new()
                    .schema_type(utoipa::openapi::Type::Integer)
                    .minimum(Some(*Self::RANGE.start()))
                    .maximum(Some(*Self::RANGE.end()))
                    .into()
            }
        }
    };
}
pub(crate) use bounded_integer;

fn check_text(text: &str, lengths: std::ops::RangeInclusive<usize>, allowed: &str) -> Result<(), String> {
    let length = text.chars().count();
    if !lengths.contains(&length) {
        return Err(format!("must have {} to {} characters, not {length}", lengths.start(), lengths.end()));
    }
    match text.chars().find(|c| c.is_control() && !allowed.contains(*c)) {
        Some(c) => Err(format!("must not contain the control character U+{:04X}", u32::from(c))),
        None => Ok(()),
    }
}

/// Declares a text type with a bounded length, and no control characters but those allowed. A cart has a hundred of
/// them, so a short one takes no allocation.
macro_rules! bounded_text {
    ($(#[$doc:meta])* $name:ident, $min:literal..=$max:literal, allowing $allowed:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, DeserializeFromStr)]
        pub struct $name(CompactString);

        impl ToSchema for $name {}

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                let text = utoipa::openapi::ObjectBuilder::new().schema_type(utoipa::openapi::Type::String);
                text.min_length(Some($min)).max_length(Some($max)).into()
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            #[inline]
            fn from_str(text: &str) -> Result<Self, String> {
                let is_plain = text.bytes().fold(true, |is_plain, byte| is_plain & (b' '..=b'~').contains(&byte));
                if !(is_plain && ($min..=$max).contains(&text.len())) {
                    check_text(text, $min..=$max, $allowed)?;
                }
                Ok(Self(text.into()))
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl $name {
            #[inline]
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<$name> for String {
            fn from(text: $name) -> String {
                text.0.into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

bounded_text!(
    /// The caller's own name for a shop, customer, order, line, refund or SKU. Compared exactly.
    ExternalId, 1..=128, allowing ""
);
bounded_text!(
    /// One line of text for people to read.
    Name, 1..=200, allowing ""
);
bounded_text!(
    /// What kind of place a location is, such as `bakery`. Compared without regard to case.
    Category, 1..=60, allowing ""
);
bounded_text!(
    /// Text for people to read; it may have several lines.
    Description, 0..=2000, allowing "\n\r\t"
);

/// The largest integer that every JSON reader holds exactly.
pub const MAX_SAFE_INTEGER: i64 = (1 << 53) - 1;

bounded_integer!(
    /// A number of coupons.
    Count, 0..=MAX_SAFE_INTEGER
);
bounded_integer!(
    /// A number of coupons, at least one.
    PositiveCount, 1..=MAX_SAFE_INTEGER
);

/// An RFC 3339 time with an offset, in the years 1970 to 9999. It is kept to the microsecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, format = DateTime)]
pub struct Time(DateTime<Utc>);

impl Time {
    /// 9999-12-31T23:59:59Z: later times cannot be written in RFC 3339.
    pub const LATEST: DateTime<Utc> = DateTime::from_timestamp_secs(253_402_300_799).unwrap();

    pub fn get(self) -> DateTime<Utc> {
        self.0
    }
}

impl TryFrom<String> for Time {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let time = DateTime::parse_from_rfc3339(&text).map_err(
            |_| "must be an RFC 3339 time with an offset, such as 2031-03-01T00:00:00+01:00 (in a URL, + is %2B)",
        )?;
        time.to_utc().try_into()
    }
}

impl TryFrom<DateTime<Utc>> for Time {
    type Error = &'static str;

    fn try_from(time: DateTime<Utc>) -> Result<Self, Self::Error> {
        // Going through a count folds a leap second into the next second, as the databases would.
        DateTime::from_timestamp_micros(time.timestamp_micros())
            .filter(|time| time.year() >= 1970 && time.trunc_subsecs(0) <= Self::LATEST)
            .map(Self)
            .ok_or("must be in the years 1970 to 9999")
    }
}

/// The caller's own notes: any JSON object of up to 4,096 bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Box<RawValue>")]
#[schema(value_type = Object)]
pub struct Metadata(Map<String, Value>);

impl Metadata {
    pub const MAX_BYTES: usize = 4096;
    const MAX_DEPTH: usize = 16;

    fn check(value: &Value, depth: usize) -> Result<(), String> {
        let check_text = |text: &str| if text.contains('\0') { Err("must not contain NUL".to_owned()) } else { Ok(()) };
        match value {
            _ if depth > Self::MAX_DEPTH => Err(format!("must be nested at most {} deep", Self::MAX_DEPTH)),
            Value::String(text) => check_text(text),
            Value::Array(items) => items.iter().try_for_each(|item| Self::check(item, depth + 1)),
            Value::Object(fields) => {
                fields.iter().try_for_each(|(name, item)| check_text(name).and_then(|()| Self::check(item, depth + 1)))
            }
            _ => Ok(()),
        }
    }
}

impl TryFrom<Box<RawValue>> for Metadata {
    type Error = String;

    fn try_from(json: Box<RawValue>) -> Result<Self, String> {
        let too_large = || format!("must be at most {} bytes of JSON", Self::MAX_BYTES);
        // A tree takes a hundred times the memory of its text, so the text is measured first, with room for escapes.
        if json.get().len() > 8 * Self::MAX_BYTES {
            return Err(too_large());
        }
        let value = serde_json::from_str(json.get()).map_err(|_| "must be valid JSON")?;
        Self::check(&value, 0)?;
        match value {
            _ if value.to_string().len() > Self::MAX_BYTES => Err(too_large()),
            Value::Object(fields) => Ok(Self(fields)),
            _ => Err("must be an object".to_owned()),
        }
    }
}

/// A list that is refused as soon as it is too long, before it has taken the memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct List<T, const MAX: usize>(pub Vec<T>);

impl<T, const MAX: usize> Default for List<T, MAX> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T, const MAX: usize> std::ops::Deref for List<T, MAX> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>, const MAX: usize> Deserialize<'de> for List<T, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(ListVisitor(PhantomData))
    }
}

struct ListVisitor<T, const MAX: usize>(PhantomData<T>);

impl<'de, T: Deserialize<'de>, const MAX: usize> Visitor<'de> for ListVisitor<T, MAX> {
    type Value = List<T, MAX>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element()? {
            if items.len() == MAX {
                return Err(A::Error::custom(format_args!("must hold at most {MAX} items")));
            }
            items.push(item);
        }
        Ok(List(items))
    }
}

/// For a field that is not written when it has its default, so that adding it changed no hash and no stored bytes.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// For a field in which null means the same as leaving it out.
pub fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Tells a field that was sent from one that was left out. It takes null only if `T` does: a caller who sends null means to
/// clear the field, and ignoring that would look like success.
pub fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// Reads part of a request with a type that is also stored, and so would pass over a field that it does not know.
pub(crate) fn strictly<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    let mut unknown = None;
    let value = serde_ignored::deserialize(deserializer, |path| {
        unknown.get_or_insert_with(|| path.to_string().replace("?.", ""));
    })?;
    unknown.map_or(Ok(value), |name| Err(D::Error::custom(format_args!("unknown field `{name}`"))))
}
