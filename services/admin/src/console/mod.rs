//! What the pages of every feature share: the frame, forms, wording and assets. It knows no feature.
//!
//! A page is rendered on the server. It shows itself on GET, and takes its forms by POST at the same address.

pub mod assets;
pub mod chart;
pub mod downloads;
mod edits;
pub mod form;
pub mod frame;
pub mod middleware;
pub mod notices;
pub mod numbers;
pub mod paths;
pub mod problem_page;
pub mod received;
pub mod tags;
pub mod times;
pub mod usability;
pub mod wording;
