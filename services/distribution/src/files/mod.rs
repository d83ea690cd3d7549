//! The steps that grant and revoke a distribution's coupons. A job takes them, or sends them over Kafka.

mod chunks;
mod revoke;
pub mod step;
