//! What every service needs and no coupon rule does: settings, telemetry, HTTP conventions and shutdown.

pub mod clock;
mod database;
pub mod groups;
pub mod host;
pub mod http;
mod memory;
mod open_files;
mod ops;
pub mod outage;
pub mod qr_code;
pub mod repeat;
pub mod settings;
pub mod telemetry;

pub use host::{Host, with_causes};
pub use http::problem::Problem;
pub use route_macro::route;
pub use settings::Settings;
