//! The events that a shop reports of its customers, such as a sign-up.

use chrono::{DateTime, Utc};
use domain::automations::automation::AutomationStatus;
use domain::automations::reward::{MAX_AT_ONCE, Reward, RewardStatus};
use domain::{Invalid, Refusal};
use sea_orm::{ColumnTrait, QueryFilter, QuerySelect};

use super::rows;
use super::standings::Standings;
use super::tables::automation::Column;
use crate::identity::former_ids;
use crate::orders::ledger::ledger_time;
use crate::{Result, ShopScope, Txn};

const MAX_HEARERS: usize = 200;

pub struct CustomerEvent<'a> {
    pub customer_id: &'a str,
    pub event_id: &'a str,
    pub name: &'a str,
    pub at: Option<DateTime<Utc>>,
}

/// Gives its reward from each automation that has one, whether this call or an earlier one made it.
pub async fn report(txn: &Txn, scope: ShopScope<'_>, event: &CustomerEvent<'_>) -> Result<Vec<Reward>> {
    let hearers = scope.narrow(rows::not_ended(), Column::ShopId).filter(Column::EventName.eq(event.name));
    let automations = rows::lock(txn, hearers.limit(MAX_HEARERS as u64 + 1)).await?;
    if automations.len() > MAX_HEARERS {
        return Err(Invalid::new(
            "shop_id",
            format!("must be given, since over {MAX_HEARERS} automations wait for this event"),
        )
        .into());
    }
    let (account, now) = (former_ids::account_of(txn, event.customer_id).await?, ledger_time(txn).await?);
    let (mut standings, mut rewards) =
        (Standings::read(txn, &Vec::from_iter(&automations), &[&account], None).await?, Vec::new());
    for automation in &automations {
        let own = &mut standings.of(automation.id, &account).rewards;
        let is_its = |reward: &Reward| reward.event_id.as_deref() == Some(event.event_id);
        if automation.status == AutomationStatus::Active && !own.iter().any(is_its) {
            if own.iter().filter(|reward| reward.status == RewardStatus::Pending).count() >= MAX_AT_ONCE {
                return Err(Refusal::TooManyRewards.into());
            }
            let (event_id, due_at) =
                (Some(event.event_id.to_owned()), automation.due_after(event.at.map_or(now, |at| at.max(now))));
            own.push(Reward { event_id, due_at, ..Reward::pending(txn.new_id().into(), automation, &account, now) });
        }
        rewards.extend(own.iter().filter(|reward| is_its(reward)).cloned());
    }
    standings.save(txn, &automations).await.map(|()| rewards)
}
