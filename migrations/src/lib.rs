//! The schema, and the way from each version's to the next.
//!
//! Old and new processes share one PostgreSQL during an upgrade, so it has two parts. Starting a new process only adds
//! to the schema. `couponry migrate --finish` then shuts the earlier version out, and removes what only it needed.

mod error;
mod index;
mod migrator;
mod progress;
mod schema;
mod step;

pub use error::Error;
pub use migrator::{Goal, Migrator};
pub use progress::Progress;
pub use schema::SCHEMA;
pub use step::{Kind, Schema, Step, Upgrade};
