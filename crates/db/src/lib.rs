//! Pools, transactions, the clock, wake-ups, and what PostgreSQL, Citus and SQLite write differently. It knows no table
//! and no type of the domain.

pub mod clock;
mod config;
mod database;
pub mod failure;
mod pools;
mod postgres;
mod reader;
pub mod shards;
mod slots;
pub mod sql;
mod sqlite;
mod table;
mod timeouts;
mod transaction;
mod wakeups;

pub use clock::Clock;
pub use config::{Config, Schema, Tracer};
pub use database::{CommitListener, Database, Snapshot};
pub use pools::{Pools, Purpose};
pub use reader::Reader;
pub use slots::{ShopSlot, ShopSlots};
pub use timeouts::lift_timeouts;
pub use transaction::{Note, Txn};
pub use wakeups::{Listener, Topic};
