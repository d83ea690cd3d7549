//! How far a customer has come with one automation.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use crate::automations::automation::Automation;
use crate::automations::reward::RewardStatus;
use crate::automations::standing::Standing;
use crate::automations::trigger::{Stamped, TriggerType};
use crate::automations::wording;
use crate::id::AutomationId;
use crate::offers::terms::Terms;
use crate::offers::wording::for_customers;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Progress {
    #[schema(value_type = Uuid)]
    pub automation_id: AutomationId,
    pub shop_id: Option<String>,
    pub name: String,
    pub r#type: TriggerType,
    /// What it gives, such as `5.00 EUR off`.
    pub reward: String,
    /// For a stamp card.
    pub stamps: Option<StampCard>,
    /// For a referral scheme: what the friend gets.
    pub friends_reward: Option<String>,
    /// For a referral scheme, once the customer has asked for a code.
    pub referral_code: Option<String>,
    /// When each of the customer's pending rewards is due, soonest first.
    pub pending: Vec<DateTime<Utc>>,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct StampCard {
    pub count: Stamped,
    /// On the present card.
    pub collected: i64,
    /// What is missing for the next reward. It is more than `every` while a reward that was spent is being earned again.
    pub missing: i64,
    pub every: i64,
    /// Such as `7 of 10 orders`.
    pub words: String,
}

impl Progress {
    pub fn new(automation: &Automation, standing: &Standing, terms: &Terms, for_friends: Option<&Terms>) -> Self {
        let card = |(count, every): (Stamped, i64)| {
            let on_card = standing.stamps_on_card(every).min(every);
            let words = wording::stamps_of(count, on_card.max(0), every, &automation.currency);
            StampCard { count, collected: on_card.max(0), missing: every.saturating_sub(on_card), every, words }
        };
        let pending = standing.rewards.iter().filter(|reward| reward.status == RewardStatus::Pending);
        let mut pending = Vec::from_iter(pending.map(|reward| reward.due_at));
        pending.sort_unstable();
        Self {
            automation_id: automation.id,
            shop_id: automation.shop_id.clone(),
            name: automation.name.clone(),
            r#type: automation.trigger.r#type,
            reward: for_customers::summary(terms),
            stamps: automation.trigger.count.zip(automation.trigger.every.map(|every| every.get())).map(card),
            friends_reward: for_friends.map(for_customers::summary),
            referral_code: None,
            pending,
        }
    }

    pub fn has_begun(&self) -> bool {
        !self.pending.is_empty()
            || self.referral_code.is_some()
            || self.stamps.as_ref().is_some_and(|card| card.missing != card.every)
    }

    /// A customer who could see a timer would only have to wait for it.
    pub fn is_for_customers(&self) -> bool {
        !matches!(self.r#type, TriggerType::Inactivity | TriggerType::Event)
    }
}
