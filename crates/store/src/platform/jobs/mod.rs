//! The table of all background work. A kind of job has at most one row for each subject.

pub mod leases;
mod queue;
pub mod status;

pub use queue::{
    AT_ONCE, ENQUEUED, Kind, NO_SUBJECT, Wanted, bring_back_times_ahead, enqueue, enqueue_all, hasten_all_about,
    subjects_of,
};
