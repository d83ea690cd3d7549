//! Who is calling, and what they may do. A handler's argument types are its permissions.

mod access;
mod authenticator;
pub mod customer_sessions;
mod hs256;
pub mod keys;
mod rate_limit;
pub mod sessions;
pub mod tokens;

pub use access::{Caller, CheckoutAccess, CustomerAccess, OperatorAccess, ShopAccess};
pub use authenticator::{Authenticator, authenticate};
pub use rate_limit::RateLimits;
