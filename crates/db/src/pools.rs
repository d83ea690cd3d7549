//! The connections to the database.

use sea_orm::DatabaseConnection;

#[derive(Clone)]
pub struct Pools {
    pub readers: DatabaseConnection,
    /// On SQLite this is one connection, and the pool's fair queue is the line that writers wait in.
    pub writers: DatabaseConnection,
    /// A setting then lasts for one transaction only, and no wake-up reaches this process from another.
    pub is_behind_pooler: bool,
    pub has_primary: bool,
}

/// What the database is opened for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// SQLite's file is created, and PostgreSQL's primary is followed when it changes.
    Serve,
    /// The database must exist. It may only be read, so a standby will do if there is no primary.
    Command,
    /// For SQLite alone. It fails while any other connection has the file open, even an idle one, and keeps new ones out.
    Alone,
}
