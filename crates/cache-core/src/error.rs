use std::sync::Arc;

/// Any error, as a [`Source`](crate::Source) or a [`Value`](crate::Value) reports it.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a call failed. It is `Clone` because every reader of a load receives the same failure.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The source already has as many loads as the policy allows, and the queue did not move in time.
    #[error("the source is at its concurrency limit")]
    Overloaded,
    /// Someone else is loading the key, and the policy is [`Waiting::FailFast`](crate::Waiting::FailFast).
    #[error("another reader is loading the key")]
    Busy,
    /// A deadline passed.
    #[error("the deadline passed")]
    Timeout,
    /// The source failed, panicked or broke its contract.
    #[error("the source failed: {0}")]
    Source(Arc<dyn std::error::Error + Send + Sync>),
    /// A value could not be encoded.
    #[error("the value could not be encoded: {0}")]
    Encode(Arc<dyn std::error::Error + Send + Sync>),
    /// Redis did not answer, or refused the command. Reads never fail for this reason.
    #[error("Redis failed: {0}")]
    Redis(String),
    /// The key's text is longer than [`MAX_KEY_BYTES`](crate::MAX_KEY_BYTES).
    #[error("the key is longer than {} bytes", crate::MAX_KEY_BYTES)]
    KeyTooLong,
    /// A setting is out of range or contradicts another.
    #[error("invalid cache setting: {0}")]
    Config(String),
    /// The task doing the work ended early: it panicked, or its runtime shut down.
    #[error("the cache's background task stopped")]
    Stopped,
}

impl Error {
    pub(crate) fn from_source(cause: impl Into<BoxError>) -> Self {
        Self::Source(cause.into().into())
    }

    pub(crate) fn redis(cause: impl std::fmt::Display) -> Self {
        Self::Redis(cause.to_string())
    }

    pub(crate) fn config(reason: impl Into<String>) -> Self {
        Self::Config(reason.into())
    }
}
