//! The one runner of background work. It knows no job.
//!
//! A job is enqueued in the transaction that causes it, and each of its steps commits together with the note of how far it
//! came. So a step's writes happen exactly once, whichever worker dies or freezes. The runner has the leases, the retries,
//! the turns of shops, the wake-ups and the metrics.

mod attempt;
mod job;
mod run;
mod runner;
mod turns;

pub use job::{Job, Rules};
pub use run::{Committed, Next, Run};
pub use runner::{EventFollowers, Runner};
pub use store::platform::jobs::Kind;
