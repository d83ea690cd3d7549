//! What templates earned and cost: the orders that they were used in, added up over time.

mod latest_orders;
mod pace;
mod period;
mod report;
mod series;
mod slot;

pub use latest_orders::LatestOrders;
pub use pace::Pace;
pub use period::{Bound, Period};
pub use report::{Breakdown, Funnel, ResultFigures, ResultRow, TemplateResults};
pub use series::{CodeGroup, Happening, Part, Series, Sums, shares_of};
pub use slot::Slot;
