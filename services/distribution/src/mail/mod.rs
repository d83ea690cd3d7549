//! Mail to staff: what a letter says, and the server that takes it.

pub mod server;
pub mod wording;
