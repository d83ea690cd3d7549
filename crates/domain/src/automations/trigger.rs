//! What makes an automation fire.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::Invalid;
use crate::id::TemplateId;
use crate::input::{ExternalId, MAX_SAFE_INTEGER, bounded_integer, strictly};
use crate::money::Amount;
use crate::offers::tags::TagMatch;

const TEN_YEARS: i64 = 3660 * 86_400;

bounded_integer!(
    /// Up to ten years.
    #[derive(Default)]
    DelaySeconds, 0..=TEN_YEARS
);
bounded_integer!(
    /// Up to ten years.
    AbsenceSeconds, 1..=TEN_YEARS
);
bounded_integer!(
    /// Orders, units or minor units.
    StampCount, 1..=MAX_SAFE_INTEGER
);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TriggerType {
    #[default]
    Order,
    Stamps,
    Inactivity,
    Event,
    Referral,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stamped {
    Orders,
    /// Those of the lines that cost something.
    Units,
    Spend,
}

/// Each type has only its own fields.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Trigger {
    pub r#type: TriggerType,
    /// For `order`, `stamps` and `referral`: the least that was paid for the issuer's goods that meet `line_tags`.
    pub min_spend: Option<Amount>,
    /// For `order` and `stamps`.
    pub cart_tags: Option<TagMatch>,
    /// For `order` and `stamps`.
    pub line_tags: Option<TagMatch>,
    /// For `stamps`.
    pub count: Option<Stamped>,
    /// For `stamps`: it fires at each multiple of this.
    pub every: Option<StampCount>,
    /// For `inactivity`: how long after a customer's latest order.
    pub seconds: Option<AbsenceSeconds>,
    /// For `event`.
    pub name: Option<ExternalId>,
    /// For `event`: an order cancels the reward while it is pending.
    pub cancel_on_order: Option<bool>,
    /// For `referral`: what the code gives the friend. It must have a `per_customer_limit` of 1.
    #[schema(value_type = Option<Uuid>)]
    pub friend_template_id: Option<TemplateId>,
}

impl Trigger {
    pub(super) fn from_request<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        strictly(deserializer)
    }

    pub fn check(&self) -> Result<(), Invalid> {
        use TriggerType::{Event, Inactivity, Order, Referral, Stamps};
        let fields: [(&str, bool, &[TriggerType], bool); 9] = [
            ("min_spend", self.min_spend.is_some(), &[Order, Stamps, Referral], false),
            ("cart_tags", self.cart_tags.is_some(), &[Order, Stamps], false),
            ("line_tags", self.line_tags.is_some(), &[Order, Stamps], false),
            ("count", self.count.is_some(), &[Stamps], true),
            ("every", self.every.is_some(), &[Stamps], true),
            ("seconds", self.seconds.is_some(), &[Inactivity], true),
            ("name", self.name.is_some(), &[Event], true),
            ("cancel_on_order", self.cancel_on_order.is_some(), &[Event], false),
            ("friend_template_id", self.friend_template_id.is_some(), &[Referral], true),
        ];
        let invalid = |field: &str, reason: String| Err(Invalid::new(format!("trigger.{field}"), reason));
        for (field, is_given, types, is_needed) in fields {
            match (is_given, types.contains(&self.r#type)) {
                (true, false) => return invalid(field, format!("is not for the type {}", self.r#type.as_ref())),
                (false, true) if is_needed => {
                    return invalid(field, format!("is needed for the type {}", self.r#type.as_ref()));
                }
                _ => {}
            }
        }
        let matches = [("cart_tags", &self.cart_tags), ("line_tags", &self.line_tags)];
        let contradiction =
            matches.into_iter().find_map(|(field, tags)| Some((field, tags.as_ref()?.contradiction()?)));
        contradiction.map_or(Ok(()), |(field, reason)| invalid(field, reason))
    }
}
