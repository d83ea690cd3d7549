//! The schema, and the way to it from that of any earlier version.
//!
//! An upgrade is one transaction. It ends by making the database refuse the writes of earlier versions.

mod error;
mod migrator;
mod progress;
mod schema;
mod step;

pub use error::Error;
pub use migrator::{Migrator, SCHEMA_SETTING};
pub use progress::{Progress, refuse_later_version};
pub use schema::STEPS;
pub use step::{Kind, Step};
