//! An order that has been decided, and is yet to be written.

use chrono::{DateTime, Utc};
use domain::orders::checkout::Plan;

use crate::platform::idempotency;
use crate::platform::idempotency::Idempotency;
use crate::platform::tables::idempotency_record;
use crate::{Error, Outcome};

/// One order's plan, and what is stored beside it.
pub struct Planned {
    pub(super) plan: Plan,
    pub(super) trace_parent: Option<String>,
    pub(super) record: Option<idempotency_record::Model>,
}

impl Planned {
    pub fn new<T>(
        plan: Plan,
        outcome: &Outcome<T>,
        request: Option<Idempotency>,
        trace_parent: Option<String>,
        now: DateTime<Utc>,
    ) -> Self {
        Self { plan, trace_parent, record: request.map(|request| idempotency::record_of(request, outcome, now)) }
    }

    /// Nothing but the refusal is written, and only if it is a rule's.
    pub fn refusal(key: Idempotency, error: &Error, now: DateTime<Utc>) -> Option<Self> {
        Some(Self {
            plan: Plan::default(),
            trace_parent: None,
            record: Some(idempotency::record_of_refusal(key, error, now)?),
        })
    }
}
