//! What the clients must have done for a run to prove anything. A short run on a slow machine goes on until they have.

use std::time::Duration;

use crate::history::History;

/// How long a run may go on past its length for the sake of this work.
pub const LONGEST_EXTENSION: Duration = Duration::from_secs(120);

/// Where it is more than one, what the checker looks for comes only by chance.
const LEAST: [(&str, u64); 14] = [
    ("lookups answered", 1),
    ("claims", 60),
    ("files", 1),
    ("grants", 1),
    ("confirmations", 1),
    ("tries to spend a coupon again", 3),
    ("orders with several offers", 1),
    ("orders under a control group's offer", 20),
    ("refunds", 1),
    ("amendments", 1),
    ("corrections", 1),
    ("sales with identities", 1),
    ("revocations", 1),
    ("check-ins", 1),
];

pub fn missing(history: &History) -> impl Iterator<Item = &'static str> {
    LEAST.into_iter().filter(|(what, least)| history.counted(what) < *least).map(|(what, _)| what)
}
