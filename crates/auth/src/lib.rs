//! Who is calling, and what they may do. A handler's argument types are its permissions.

mod access;
mod authenticator;
mod hs256;
pub mod keys;
pub mod sessions;
pub mod tokens;

pub use access::{Caller, CheckoutAccess, CustomerAccess, OperatorAccess, ShopAccess};
pub use authenticator::{Authenticator, authenticate, carries_live_key};
