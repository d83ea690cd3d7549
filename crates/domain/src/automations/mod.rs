//! Automations grant a coupon when something happens.

pub mod automation;
pub mod progress;
pub mod reward;
pub mod standing;
pub mod trigger;
pub mod wording;
