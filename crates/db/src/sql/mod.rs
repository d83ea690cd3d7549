//! Building SQL, in the forms that PostgreSQL, Citus and SQLite each want.

mod queries;
mod reads;
pub(crate) mod statements;
mod writes;

pub use queries::*;
pub use reads::{Pending, Reads, Results, bytes_from_json, optional_bytes_from_json};
pub use statements::{LockSpace, is_postgres, lock, lock_shared, rows, statement};
pub use writes::{ByHand, Writes};
