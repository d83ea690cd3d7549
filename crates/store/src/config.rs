//! What the store needs to be told by the program around it.

use std::num::NonZeroU32;
use std::path::PathBuf;

use secrecy::SecretString;
use tracing::Span;

#[derive(Clone)]
pub struct Config {
    /// Without one, the database is an SQLite file in `data_dir`.
    pub url: Option<SecretString>,
    pub data_dir: PathBuf,
    pub max_connections: NonZeroU32,
    pub tracer: Tracer,
}

/// How a transaction joins the trace of the work that runs it.
#[derive(Clone, Copy)]
pub struct Tracer {
    /// The current W3C `traceparent`, which is stored with outbox rows.
    pub current_parent: fn() -> Option<String>,
    pub child_span: fn(&'static str) -> Span,
}
