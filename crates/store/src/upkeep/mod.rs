//! The operator's commands, and the repair of what a wrong clock has left.

pub mod backup;
pub mod clock;
pub mod moving;
pub mod origin;
pub mod shards;
pub mod verify;
