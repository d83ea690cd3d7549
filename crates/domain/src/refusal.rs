//! The two ways in which a rule says no.

/// A well-formed request that a rule refuses. Its name in snake case is its stable code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Refusal {
    #[error("The template has ended.")]
    TemplateEnded,
    #[error("The template is paused.")]
    TemplatePaused,
    #[error("The template has not started yet.")]
    NotStarted,
    #[error("The template cannot be claimed; its coupons come from grants, files and codes.")]
    NotClaimable,
    #[error("The template has no stock left.")]
    SoldOut,
    #[error("The customer already has as many of these coupons as the template allows.")]
    CustomerLimitReached,
    #[error("A shop with this id already exists.")]
    ShopExists,
    #[error("This is the last operator key; create another before revoking it.")]
    LastOperatorKey,
    #[error("This file was already uploaded for this template; add repeat=true to distribute it again.")]
    DuplicateDistribution,
}

impl Refusal {
    pub fn code(self) -> &'static str {
        self.into()
    }
}

/// A field whose value makes no sense beside the others, or beside what is stored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {reason}")]
pub struct Invalid {
    pub field: String,
    pub reason: String,
}

impl Invalid {
    pub fn new(field: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { field: field.into(), reason: reason.into() }
    }
}
