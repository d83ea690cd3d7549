//! What a database needs to be told by the program around it.

use std::num::NonZeroU32;
use std::path::PathBuf;

use secrecy::SecretString;
use tracing::Span;

use crate::clock::Clock;
use crate::shards::placement::Sharding;

#[derive(Clone)]
pub struct Config {
    /// Without one, the database is an SQLite file in `data_dir`.
    pub url: Option<SecretString>,
    pub data_dir: PathBuf,
    pub max_connections: NonZeroU32,
    pub tracer: Tracer,
    pub clock: Clock,
}

/// What the owner of the tables says of them.
#[derive(Clone, Copy)]
pub struct Schema {
    /// The name and the value of a setting, by which each session tells PostgreSQL which schema it was written for.
    pub version: (&'static str, usize),
    pub sharding: &'static Sharding,
}

/// How a transaction joins the trace of the work that runs it.
#[derive(Clone, Copy)]
pub struct Tracer {
    /// The current W3C `traceparent`, which is stored with outbox rows.
    pub current_parent: fn() -> Option<String>,
    pub child_span: fn(&'static str) -> Span,
}
