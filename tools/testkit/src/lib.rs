//! Starts real services for tests and benchmarks. A service that will not start is a panic that says why.

#[cfg(feature = "app")]
pub mod app;
mod daemon;
mod fault_proxy;
mod https_proxy;
mod nginx;
mod pgbouncer;
mod port;
pub mod redis;
mod tls;
mod wait;

pub use fault_proxy::FaultProxy;
pub use https_proxy::HttpsProxy;
pub use nginx::Nginx;
pub use pgbouncer::PgBouncer;
pub use port::free_port;
pub use tls::TestCertificates;
pub use wait::{Condition, eventually, eventually_within};
