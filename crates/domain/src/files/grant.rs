//! A grant that another system asks for in a message.

use serde::{Deserialize, Serialize};

use crate::id::TemplateId;
use crate::input::ExternalId;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    /// The sender's own. It stays on the coupon for good, so that it grants a template once, however often it arrives.
    pub id: ExternalId,
    pub template_id: TemplateId,
    pub customer_id: ExternalId,
}
