//! A grant that another system asks for in a message.

use serde::{Deserialize, Serialize};

use crate::id::TemplateId;
use crate::input::{ExternalId, Metadata, Time, is_default};
use crate::offers::particulars::Particulars;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// The sender's own. It stays on the coupon for good, so that it grants a template once, however often it arrives.
    pub id: ExternalId,
    pub template_id: TemplateId,
    pub customer_id: ExternalId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub with_code: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub valid_from: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expires_at: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub metadata: Option<Metadata>,
}

impl Grant {
    pub fn new(id: ExternalId, template_id: TemplateId, customer_id: ExternalId, particulars: Particulars) -> Self {
        let Particulars { with_code, valid_from, expires_at, metadata } = particulars;
        Self { id, template_id, customer_id, with_code, valid_from, expires_at, metadata }
    }

    pub fn particulars(&self) -> Particulars {
        let Self { with_code, valid_from, expires_at, .. } = *self;
        Particulars { with_code, valid_from, expires_at, metadata: self.metadata.clone() }
    }
}
