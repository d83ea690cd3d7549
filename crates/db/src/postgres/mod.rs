//! Connections to PostgreSQL.

pub(crate) mod servers;
pub(crate) mod session;
mod url;
mod watcher;
