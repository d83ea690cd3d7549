//! A row of a distribution's file.

use serde::de::{self, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Refusal;

/// Why a row was not granted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum RowReason {
    DuplicateRow,
    CustomerLimitReached,
    /// The customer had got it from this list already: under another of their ids, or when it was sent in part.
    AlreadyGranted,
    ControlGroup,
    InvalidId,
    DamagedId,
    SoldOut,
    BudgetExhausted,
    TemplateEnded,
    Cancelled,
}

impl RowReason {
    /// A skipped row's customer is served some other way; a rejected row's is not.
    pub fn is_skip(self) -> bool {
        matches!(self, Self::DuplicateRow | Self::CustomerLimitReached | Self::AlreadyGranted | Self::ControlGroup)
    }

    /// Whether the merchant can still have the row served, by changing the template.
    pub fn is_unserved(self) -> bool {
        matches!(self, Self::SoldOut | Self::BudgetExhausted | Self::TemplateEnded)
    }

    /// Whether another distribution's coupon may be why the customer got none, by taking up the limit or the stock. The
    /// customer keeps that coupon when the other distribution is revoked.
    pub fn keeps_other_coupon(self) -> bool {
        matches!(self, Self::CustomerLimitReached | Self::AlreadyGranted | Self::SoldOut | Self::BudgetExhausted)
    }

    /// `None` for a temporary refusal, which makes the distribution wait instead.
    pub fn from_refusal(refusal: Refusal) -> Option<Self> {
        match refusal {
            Refusal::CustomerLimitReached => Some(Self::CustomerLimitReached),
            Refusal::ControlGroup => Some(Self::ControlGroup),
            Refusal::SoldOut => Some(Self::SoldOut),
            Refusal::BudgetExhausted => Some(Self::BudgetExhausted),
            Refusal::TemplateEnded => Some(Self::TemplateEnded),
            _ => None,
        }
    }
}

/// A row is stored as an array, because there are millions. Elements that a later version appends are ignored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// As a spreadsheet shows it.
    pub number: u32,
    pub customer_id: String,
    pub reason: Option<RowReason>,
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.number, &self.customer_id, self.reason).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(RowVisitor)
    }
}

struct RowVisitor;

impl<'de> Visitor<'de> for RowVisitor {
    type Value = Row;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a number, a customer id and a reason")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut elements: A) -> Result<Row, A::Error> {
        let ends_after = |count| de::Error::invalid_length(count, &self);
        let row = Row {
            number: elements.next_element()?.ok_or_else(|| ends_after(0))?,
            customer_id: elements.next_element()?.ok_or_else(|| ends_after(1))?,
            reason: elements.next_element()?.ok_or_else(|| ends_after(2))?,
        };
        while elements.next_element::<IgnoredAny>()?.is_some() {}
        Ok(row)
    }
}

#[cfg(test)]
mod tests {
    use super::Row;

    fn read_and_write(chunk: &str) -> serde_json::Result<String> {
        serde_json::to_string(&serde_json::from_str::<Vec<Row>>(chunk)?)
    }

    #[test]
    fn rows_keep_the_released_form_and_ignore_a_later_versions_elements() {
        let released = r#"[[2,"ann",null],[3,"ann","duplicate_row"]]"#;

        assert_eq!(read_and_write(released).unwrap(), released);
        assert_eq!(read_and_write(r#"[[2,"ann",null,{"later":1}],[3,"ann","duplicate_row",[],7]]"#).unwrap(), released);
    }

    #[test]
    fn a_row_without_its_reason_is_not_taken_for_one_to_grant() {
        assert!(read_and_write(r#"[[2,"ann"]]"#).is_err());
    }
}
