//! An automation, and the request that makes one.

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;

use crate::Invalid;
use crate::automations::trigger::{DelaySeconds, Trigger};
use crate::id::{AutomationId, TemplateId};
use crate::input::{ExternalId, Name, Time};
use crate::offers::template::{Template, TemplateStatus};

/// For each issuer, apart from those that have ended.
pub const MAX_AUTOMATIONS: usize = 50;
const MAX_PAUSES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum AutomationStatus {
    Active,
    /// Orders and events fire nothing, and pending rewards wait.
    Paused,
    /// Its pending rewards are cancelled, and it fires no more.
    Ended,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Automation {
    #[schema(value_type = Uuid)]
    pub id: AutomationId,
    pub shop_id: Option<String>,
    pub name: String,
    /// It grants the latest version of this template.
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    /// That template's. Only orders in it earn anything.
    pub currency: String,
    pub trigger: Trigger,
    pub delay_seconds: i64,
    pub with_code: bool,
    pub status: AutomationStatus,
    /// Orders count from then on, apart from those in `pauses`.
    pub active_since: DateTime<Utc>,
    /// The latest 100. An end is a pause that never ends.
    pub pauses: Vec<Pause>,
    pub version: i64,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct Pause {
    pub from: DateTime<Utc>,
    pub until: Option<DateTime<Utc>>,
}

impl Automation {
    pub fn due_after(&self, time: DateTime<Utc>) -> DateTime<Utc> {
        (time + TimeDelta::seconds(self.delay_seconds + self.trigger.seconds.map_or(0, |seconds| seconds.get())))
            .min(Time::LATEST)
    }

    /// Orders are followed a while after they are confirmed, so the present status would not do.
    pub fn was_active_at(&self, time: DateTime<Utc>) -> bool {
        let covers = |pause: &Pause| pause.from <= time && pause.until.is_none_or(|until| time < until);
        time >= self.active_since && !self.pauses.iter().any(covers)
    }

    pub fn move_to(&mut self, status: AutomationStatus, now: DateTime<Utc>) {
        match self.pauses.last_mut().filter(|pause| pause.until.is_none()) {
            Some(pause) => pause.until = (status == AutomationStatus::Active).then_some(now),
            None => self.pauses.push(Pause { from: now, until: None }),
        }
        if self.pauses.len() > MAX_PAUSES {
            self.active_since = self.pauses.remove(0).until.unwrap_or(now);
        }
        (self.status, self.version) = (status, self.version + 1);
    }
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewAutomation {
    /// It must be the template's shop, which it is when left out.
    pub shop_id: Option<ExternalId>,
    /// Customers see that of a stamp card or a referral scheme.
    pub name: Name,
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    #[serde(deserialize_with = "Trigger::from_request")]
    pub trigger: Trigger,
    /// How long each reward is pending.
    #[serde(default)]
    pub delay_seconds: DelaySeconds,
    /// Gives each coupon a code of its own.
    #[serde(default)]
    pub with_code: bool,
}

impl NewAutomation {
    /// The templates are the latest versions of those that it names.
    pub fn check(
        &self,
        template: &Template,
        for_friends: Option<&Template>,
        now: DateTime<Utc>,
    ) -> Result<(), Invalid> {
        self.trigger.check()?;
        if self.shop_id.as_ref().is_some_and(|id| Some(id.as_str()) != template.terms.shop_id.as_deref()) {
            return Err(Invalid::new("shop_id", "must be the template's shop"));
        }
        let check = |field, template: &Template| match template.status_at(now) {
            TemplateStatus::Draft => Err(Invalid::new(field, "is a draft")),
            TemplateStatus::Ended => Err(Invalid::new(field, "has ended")),
            _ if template.terms.automatic => Err(Invalid::new(field, "is automatic, and so has no coupon to give")),
            _ => Ok(()),
        };
        check("template_id", template)?;
        let (Some(friends), field) = (for_friends, "trigger.friend_template_id") else { return Ok(()) };
        if (&friends.terms.shop_id, &friends.terms.currency) != (&template.terms.shop_id, &template.terms.currency) {
            Err(Invalid::new(field, "must have the shop and the currency of the reward's template"))
        } else if friends.terms.control_basis_points.is_some() {
            Err(Invalid::new(field, "has a control group, and so can have no codes"))
        } else if !friends.terms.is_once_for_each() {
            Err(Invalid::new(field, "must be for once for each customer, with no period"))
        } else {
            check(field, friends)
        }
    }
}

/// How many of an automation's rewards have each status.
#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema)]
pub struct AutomationResults {
    pub pending: i64,
    pub granted: i64,
    pub cancelled: i64,
    pub refused: i64,
    /// How many of its coupons have been spent. The template's results say what those orders paid.
    pub spent: i64,
}
