//! Some accounts' rewards and stamps, read together and saved together.

use std::collections::HashMap;

use db::{Reader, sql};
use domain::automations::automation::Automation;
use domain::automations::reward::Reward;
use domain::automations::standing::Standing;
use domain::automations::trigger::TriggerType;
use domain::id::{AutomationId, RedemptionId, RewardId};
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder};

use super::rewards::{self, Changes};
use super::tables::{reward, stamp};
use crate::identity::former_ids::Accounts;
use crate::{Result, Txn, Writes};

#[derive(Default)]
pub(super) struct Standings {
    all: HashMap<(AutomationId, String), Standing>,
    versions: HashMap<RewardId, i64>,
    stamps: HashMap<(AutomationId, RedemptionId), stamp::Model>,
}

impl Standings {
    /// `orders` are those whose own rewards are wanted. With `None`, only the pending ones of orders are.
    pub async fn read(
        sql: &impl Reader,
        automations: &[&Automation],
        accounts: &[&str],
        orders: Option<&[RedemptionId]>,
    ) -> Result<Self> {
        let mut standings = Self::default();
        if automations.is_empty() || accounts.is_empty() {
            return Ok(standings);
        }
        let merged = Accounts::read_both_ways(sql, accounts).await?;
        let ids = sql::distinct(accounts.iter().copied().chain(merged.former_ids()).map(String::from));
        let of_type = |is_wanted: fn(TriggerType) -> bool| {
            Vec::from_iter(automations.iter().filter(|it| is_wanted(it.trigger.r#type)).map(|it| it.id))
        };
        let of_these_orders = match orders {
            Some(ids) => sql::any_id(sql, reward::Column::RedemptionId, ids.iter().copied()),
            None => reward::Column::Status.eq("pending"),
        };
        let whole = of_type(|it| !matches!(it, TriggerType::Order | TriggerType::Referral));
        let theirs = reward::Entity::find()
            .filter(sql::any_of(sql, reward::Column::CustomerId, ids.clone()))
            .filter(sql::any_id(sql, reward::Column::AutomationId, whole).or(of_these_orders));
        // Matched here and not in SQL, so that every plan starts from the customers.
        let mut rows = theirs.order_by_asc(reward::Column::Id).all(sql).await?;
        rows.retain(|row| automations.iter().any(|it| it.id.0 == row.automation_id));
        for reward in rewards::with_coupon_statuses(sql, rows).await? {
            standings.versions.insert(reward.id, reward.version);
            standings.of(reward.automation_id, merged.resolve(&reward.customer_id)).rewards.push(reward.clone());
        }
        if let Some(cards) = sql::nonempty(of_type(|it| it == TriggerType::Stamps)) {
            let theirs = stamp::Entity::find().filter(sql::any_of(sql, stamp::Column::CustomerId, ids));
            for row in theirs.all(sql).await?.into_iter().filter(|row| cards.contains(&row.automation_id.into())) {
                let (automation_id, order) = (row.automation_id.into(), row.redemption_id.into());
                standings.of(automation_id, merged.resolve(&row.customer_id)).stamps.insert(order, row.amount);
                standings.stamps.insert((automation_id, order), row);
            }
        }
        Ok(standings)
    }

    pub fn of(&mut self, id: AutomationId, account: &str) -> &mut Standing {
        self.all.entry((id, account.to_owned())).or_default()
    }

    pub async fn save(self, txn: &Txn, automations: &[Automation]) -> Result<()> {
        let (mut changes, mut new, mut changed) = (Changes::default(), Vec::new(), Vec::new());
        for ((id, account), Standing { rewards, stamps }) in self.all {
            for reward in rewards {
                match self.versions.get(&reward.id) {
                    None => changes.new.push(reward),
                    Some(version) => changes.changed.extend(Some(reward).filter(|it: &Reward| it.version != *version)),
                }
            }
            for (order, amount) in stamps {
                match self.stamps.get(&(id, order)) {
                    None => new.push(stamp::Model {
                        customer_id: account.clone(),
                        automation_id: id.0,
                        redemption_id: order.0,
                        amount,
                    }),
                    Some(stored) if stored.amount != amount => changed.push(stamp::ActiveModel {
                        customer_id: Unchanged(stored.customer_id.clone()),
                        automation_id: Unchanged(id.0),
                        redemption_id: Unchanged(order.0),
                        amount: Set(amount),
                    }),
                    Some(_) => {}
                }
            }
        }
        let mut writes = Writes::default();
        writes.insert(new);
        writes.update(changed);
        changes.save(txn, writes, automations).await
    }
}
