//! Sends events to webhooks, at least once each, in the Standard Webhooks format.

mod addresses;
mod round;
mod sender;
mod signing;

pub use round::Round;
pub use sender::Sender;
pub use signing::{is_secret, new_secret, signed};
