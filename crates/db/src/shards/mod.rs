//! What differs once Citus has spread the large tables over its workers.

pub(crate) mod commit;
pub mod layout;
pub mod locking;
pub mod placement;
pub(crate) mod snapshot;
pub mod waiting;
