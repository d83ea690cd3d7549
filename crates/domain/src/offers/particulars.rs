//! What a grant may say of its coupon, beyond the template's terms.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::Invalid;
use crate::input::{Metadata, Time, is_default};
use crate::offers::template::Template;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Particulars {
    #[serde(skip_serializing_if = "is_default")]
    pub with_code: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub valid_from: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub expires_at: Option<Time>,
    #[serde(skip_serializing_if = "is_default")]
    pub metadata: Option<Metadata>,
}

impl Particulars {
    pub fn with_code(with_code: bool) -> Self {
        Self { with_code, ..Self::default() }
    }

    /// The start and end of a coupon issued now. It starts no sooner than its template, and lasts no longer than the template
    /// lets one last from that start.
    pub fn validity(&self, template: &Template, now: DateTime<Utc>) -> Result<(DateTime<Utc>, DateTime<Utc>), Invalid> {
        let (valid_from, latest_end) = template.validity(self.valid_from.map_or(now, |start| start.get().max(now)));
        match self.expires_at.map(Time::get) {
            _ if self.valid_from.is_some() && valid_from >= template.terms.ends_at => {
                Err(Invalid::new("valid_from", "must be before the template's end"))
            }
            Some(end) if end <= valid_from => Err(Invalid::new("expires_at", "must be after the coupon's start")),
            end => Ok((valid_from, end.map_or(latest_end, |end| end.min(latest_end)))),
        }
    }
}
