//! The API reference. It is made from the OpenAPI documents in `contracts/`, which a test holds equal to those that the
//! services serve, so that this service need not know or reach the engine.

mod guide;
mod json;
pub mod page;
mod schema;
