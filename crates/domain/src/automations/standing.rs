//! What an order, as it now stands, means for one customer's rewards of one automation.
//!
//! It goes by the order's state and not by what has just happened to it, so orders can be followed twice, and in any order.

use chrono::{DateTime, Utc};
use foldhash::HashMap;
use uuid::Uuid;

use crate::automations::automation::{Automation, AutomationStatus};
use crate::automations::reward::{MAX_AT_ONCE, Reward, RewardStatus};
use crate::automations::trigger::{Stamped, TriggerType};
use crate::id::RedemptionId;
use crate::offers::code::Referral;
use crate::offers::terms::LineKind;
use crate::orders::cart::{Cart, CartLine};
use crate::orders::price::Price;
use crate::orders::refund::{KeptLine, Returned};

pub struct PaidOrder {
    pub id: RedemptionId,
    pub customer_id: String,
    pub confirmed_at: DateTime<Utc>,
    pub cart: Cart,
    pub price: Price,
    pub returned: Returned,
    /// Of the codes that it used, each with whether this was the customer's first order at that issuer. An advocate is an account.
    pub referrals: Vec<(Referral, bool)>,
}

impl Automation {
    fn sells(&self, line: &CartLine) -> bool {
        self.shop_id.is_none() || line.shop() == self.shop_id.as_deref()
    }

    /// Whose rewards the order bears on. An amendment may have taken all of the issuer's lines away.
    pub fn customer_for<'o>(&self, order: &'o PaidOrder) -> Option<&'o str> {
        match self.trigger.r#type {
            TriggerType::Referral => self.referral_in(order).map(|(referral, _)| referral.advocate_id.as_str()),
            TriggerType::Order | TriggerType::Stamps => Some(&order.customer_id),
            TriggerType::Event if self.trigger.cancel_on_order != Some(true) => None,
            _ => order.cart.lines.iter().any(|line| self.sells(line)).then_some(&order.customer_id),
        }
    }

    fn referral_in<'o>(&self, order: &'o PaidOrder) -> Option<&'o (Referral, bool)> {
        order.referrals.iter().find(|(referral, _)| referral.automation_id == self.id)
    }

    /// The order's stamps. They are 0 if it does not meet the trigger, and otherwise 1 for anything but a stamp card.
    pub fn worth_of(&self, order: &PaidOrder, kept: &[KeptLine]) -> i64 {
        let trigger = &self.trigger;
        let counts = |it: &&KeptLine| {
            it.paid > 0
                && it.line.kind == LineKind::Goods
                && self.sells(it.line)
                && trigger.line_tags.as_ref().is_none_or(|wanted| wanted.is_met_by(&it.line.tags))
        };
        let (paid, units) =
            kept.iter().filter(counts).fold((0, 0), |(paid, units), it| (paid + it.paid, units + it.units));
        let is_met = order.cart.currency.as_str() == self.currency
            && paid >= trigger.min_spend.map_or(0, |least| least.get()).max(1)
            && trigger.cart_tags.as_ref().is_none_or(|wanted| wanted.is_met_by(&order.cart.tags));
        match trigger.count {
            _ if !is_met => 0,
            Some(Stamped::Spend) => paid,
            Some(Stamped::Units) => units,
            Some(Stamped::Orders) | None => 1,
        }
    }
}

/// An account's, under all of its ids.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// Oldest first. Of an automation that fires for each order, only those of the orders that are followed are needed.
    pub rewards: Vec<Reward>,
    pub stamps: HashMap<RedemptionId, i64>,
}

struct Following<'a> {
    automation: &'a Automation,
    customer_id: &'a str,
    order: &'a PaidOrder,
    new_id: &'a dyn Fn() -> Uuid,
}

impl Following<'_> {
    fn reward(&self) -> Reward {
        let pending =
            Reward::pending((self.new_id)().into(), self.automation, self.customer_id, self.order.confirmed_at);
        Reward { redemption_id: Some(self.order.id), ..pending }
    }
}

impl Standing {
    /// `worth` is [`Automation::worth_of`] the order.
    pub fn follow(
        &mut self,
        automation: &Automation,
        customer_id: &str,
        order: &PaidOrder,
        worth: i64,
        new_id: &dyn Fn() -> Uuid,
    ) {
        let following = Following { automation, customer_id, order, new_id };
        let may_begin = automation.was_active_at(order.confirmed_at);
        let is_running = automation.status != AutomationStatus::Ended;
        match automation.trigger.r#type {
            TriggerType::Order => self.follow_one_order(&following, worth > 0, may_begin),
            TriggerType::Referral => {
                let is_first = automation.referral_in(order).is_some_and(|(_, is_first)| *is_first);
                self.follow_one_order(
                    &following,
                    worth > 0 && is_first && customer_id != order.customer_id,
                    is_running,
                );
            }
            TriggerType::Stamps => {
                if self.stamps.contains_key(&order.id) || (may_begin && worth > 0) {
                    self.stamps.insert(order.id, worth);
                }
                self.settle_card(&following);
            }
            TriggerType::Inactivity => {
                let is_unpaid = |it: &&mut Reward| {
                    worth == 0 && it.redemption_id == Some(order.id) && it.status != RewardStatus::Cancelled
                };
                self.rewards.iter_mut().filter(is_unpaid).for_each(Reward::cancel);
                self.restart_timer(&following, worth > 0 && is_running);
            }
            TriggerType::Event => {
                let overtaken =
                    self.rewards.iter_mut().filter(|it| it.is_waiting() && it.caused_at <= order.confirmed_at);
                overtaken.for_each(|reward| reward.cancel());
            }
        }
    }

    /// Whether another id of the account was first with the reward's event.
    pub fn has_had_event_of(&self, reward: &Reward) -> bool {
        let is_first = |it: &Reward| {
            it.status == RewardStatus::Granted || (it.status == RewardStatus::Pending && it.id < reward.id)
        };
        self.rewards.iter().any(|it| it.id != reward.id && it.event_id == reward.event_id && is_first(it))
    }

    pub fn stamps_in_all(&self) -> i64 {
        self.stamps.values().fold(0, |sum, stamps| sum.saturating_add(*stamps))
    }

    /// A reward that was spent and then cancelled has to be earned again, and brings no second coupon.
    pub fn stamps_on_card(&self, every: i64) -> i64 {
        let had = self.rewards.iter().filter(|it| it.status != RewardStatus::Cancelled || it.was_kept()).count();
        self.stamps_in_all().saturating_sub((had as i64).saturating_mul(every))
    }

    fn follow_one_order(&mut self, following: &Following, is_earned: bool, may_begin: bool) {
        match self.rewards.iter_mut().find(|reward| reward.redemption_id == Some(following.order.id)) {
            None if is_earned && may_begin => self.rewards.push(following.reward()),
            Some(reward) if is_earned && reward.status == RewardStatus::Cancelled => reward.revive(),
            Some(reward) if !is_earned && reward.status != RewardStatus::Cancelled => reward.cancel(),
            _ => {}
        }
    }

    fn settle_card(&mut self, following: &Following) {
        let earned =
            (self.stamps_in_all() / following.automation.trigger.every.map_or(1, |every| every.get())) as usize;
        let (mut standing, cancelled): (Vec<_>, Vec<_>) =
            self.rewards.iter_mut().partition(|it| it.status != RewardStatus::Cancelled);
        // Those that can still be taken back go first.
        standing.sort_by_key(|it| (!it.is_used_up(), it.id));
        let mut missing = earned.saturating_sub(standing.len());
        standing.into_iter().skip(earned).for_each(|reward| reward.cancel());
        for kept in cancelled.into_iter().filter(|it| it.was_kept()).take(missing) {
            kept.revive();
            missing -= 1;
        }
        self.rewards.extend((0..missing.min(MAX_AT_ONCE)).map(|_| following.reward()));
    }

    /// The reward that is waiting moves on, so that a regular leaves no trail of cancelled ones.
    fn restart_timer(&mut self, following: &Following, was_paid: bool) {
        self.rewards.sort_by_key(|reward| std::cmp::Reverse(reward.caused_at));
        let is_latest = self.rewards.first().is_none_or(|latest| latest.caused_at < following.order.confirmed_at);
        let latest_cause = self.rewards.first().map_or(following.order.confirmed_at, |latest| latest.caused_at);
        let mut waiting = self.rewards.iter_mut().filter(|reward| reward.is_waiting()).peekable();
        let timer = waiting.next_if(|reward| is_latest || reward.caused_at == latest_cause);
        // A merge can leave two.
        waiting.for_each(|reward| reward.cancel());
        match timer {
            Some(timer) if is_latest => {
                *timer = Reward {
                    id: timer.id,
                    customer_id: timer.customer_id.clone(),
                    redemption_id: if was_paid { Some(following.order.id) } else { timer.redemption_id },
                    version: timer.version + 1,
                    ..following.reward()
                };
            }
            None if is_latest && was_paid => self.rewards.push(following.reward()),
            _ => {}
        }
    }
}
