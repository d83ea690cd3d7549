//! When a template's stock or budget runs out, if it goes on as it has lately.

use chrono::{DateTime, TimeDelta, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use super::Slot;
use crate::offers::template::{Template, TemplateStatus};

const WHOLE_DAYS_MEASURED: i64 = 6;
/// Otherwise the first order of a sale would stand for thousands in an hour.
const SHORTEST_MEASURE: TimeDelta = TimeDelta::minutes(1);

/// Each is null if there is no such limit, if it would last to the template's end, or if the template is not active.
/// One that has run out is the present time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Pace {
    pub stock_runs_out_at: Option<DateTime<Utc>>,
    pub budget_runs_out_at: Option<DateTime<Utc>>,
}

impl Pace {
    pub fn measured_from(now: DateTime<Utc>) -> Slot {
        Slot::containing(now - TimeDelta::days(WHOLE_DAYS_MEASURED)).first_of_utc_day()
    }

    /// `issued` and `discount` are those since [`Pace::measured_from`].
    pub fn of(template: &Template, issued: i64, discount: i64, now: DateTime<Utc>) -> Self {
        if template.status_at(now) != TemplateStatus::Active {
            return Self::default();
        }
        let since = Self::measured_from(now).start().max(template.terms.starts_at).max(template.created_at);
        let measured_seconds = i128::from((now - since).max(SHORTEST_MEASURE).num_seconds());
        let runs_out = |left: i64, used: i64| {
            let seconds =
                if left == 0 { 0 } else { (i128::from(left) * measured_seconds).checked_div(used.max(0).into())? };
            let time = now.checked_add_signed(TimeDelta::try_seconds(seconds.try_into().ok()?)?)?;
            (time < template.terms.ends_at).then_some(time)
        };
        let budget_left = |budget| if template.budget_is_exhausted() { 0 } else { budget - template.budget_used };
        Self {
            stock_runs_out_at: template.remaining().and_then(|left| runs_out(left, issued)),
            budget_runs_out_at: template.budget.and_then(|budget| runs_out(budget_left(budget), discount)),
        }
    }
}
