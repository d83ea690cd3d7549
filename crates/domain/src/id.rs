//! The ids that Couponry makes. Each kind has a type of its own, so that one cannot be passed for another.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

macro_rules! id {
    ($($(#[$doc:meta])* $name:ident),+ $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub Uuid);

        impl From<Uuid> for $name {
            fn from(id: Uuid) -> Self {
                Self(id)
            }
        }

        impl From<$name> for Uuid {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    )+};
}

id!(
    /// Couponry's id of an amendment. The caller's own is its `amendment_id`, which is text.
    AmendmentId,
    AuditRecordId,
    AutomationId,
    /// One request for single-use codes.
    CodeBatchId,
    CodeId,
    CodeImportId,
    CouponId,
    DistributionId,
    ErasureId,
    ForecastId,
    /// The keyed hash of something that tells a person whatever their id, such as a card.
    IdentityHash,
    KeyId,
    LedgerEntryId,
    LocationId,
    PersonId,
    RedemptionId,
    /// Couponry's id of a refund. The caller's own is its `refund_id`, which is text.
    RefundId,
    RewardId,
    TemplateId,
    /// A secret that signs customer tokens.
    TokenSecretId,
    WebhookId,
);
