//! Who is calling, and what they may do. A handler's argument types are its permissions.

mod access;
mod accounts;
mod authenticator;
mod caller;
mod customer_access;
pub mod customer_sessions;
mod hs256;
mod key_uses;
pub mod keys;
mod passwords;
pub mod phone;
mod proxies;
mod rate_limit;
pub mod sessions;
pub mod tokens;
pub mod totp;

pub use access::{
    Access, AccountAccess, CheckoutAccess, CounterAccess, MarketerAccess, OperatorAccess, OrderAccess, OwnerAccess,
    ReportAccess, ShopAccess, SupportAccess, TeamAccess,
};
pub use authenticator::{Authenticator, authenticate};
pub use caller::{Actor, Caller, Permission};
pub use customer_access::{CustomerAccess, WalletAccess};
pub use passwords::Passwords;
pub use proxies::TrustedProxies;
pub use rate_limit::RateLimits;
