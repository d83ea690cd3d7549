//! Granting the rewards that are due.

use chrono::{DateTime, Utc};
use db::sql;
use domain::automations::automation::{Automation, AutomationStatus};
use domain::automations::reward::{Reward, RewardStatus};
use domain::automations::trigger::TriggerType;
use domain::id::AutomationId;
use domain::offers::coupon::CouponSource;
use domain::offers::particulars::Particulars;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};
use uuid::Uuid;

use super::rewards::{self, Changes};
pub use super::rows::GRANTING as JOB;
use super::standings::Standings;
use super::tables::{automation, reward};
use super::{following, rows};
use crate::identity::former_ids::Accounts;
use crate::offers::issuing::Issuer;
use crate::offers::templates;
use crate::orders::redemptions::past::{self, ORDERS_PER_READ};
use crate::platform::jobs::AT_ONCE;
use crate::{Result, ShopScope, Txn, Writes};

/// Few enough that an order which spends a coupon of the template hardly waits.
const REWARDS_PER_STEP: u64 = 1000;

/// Takes a step, and gives the time of the next.
pub async fn advance(txn: &Txn, id: AutomationId) -> Result<Option<DateTime<Utc>>> {
    let automation = rows::lock_one(txn, ShopScope::Everything, id).await?;
    let until = match automation.status {
        AutomationStatus::Paused => return Ok(None),
        AutomationStatus::Ended => None,
        AutomationStatus::Active if read_earlier_orders(txn, &automation).await? => return Ok(Some(AT_ONCE)),
        // So that a refund or an order which came in time cancels its reward, however far the work is behind.
        AutomationStatus::Active => Some(following::followed_until(txn).await?),
    };
    let due = until.into_iter().fold(pending(id), |all, until| all.filter(reward::Column::DueAt.lte(until)));
    let due = due.limit(REWARDS_PER_STEP).all(txn).await?.into_iter().map(rewards::from_row);
    let mut changed = due.collect::<Result<Vec<_>>>()?;
    if until.is_none() {
        changed.iter_mut().for_each(Reward::cancel);
    } else if !changed.is_empty() {
        if automation.trigger.r#type == TriggerType::Event {
            cancel_repeats(txn, &automation, &mut changed).await?;
        }
        grant(txn, &automation, changed.iter_mut().filter(|reward| reward.is_waiting()).collect()).await?;
    }
    let has_more = changed.len() as u64 == REWARDS_PER_STEP;
    Changes { new: Vec::new(), changed }.save(txn, Writes::default(), &[automation]).await?;
    Ok(if has_more {
        Some(AT_ONCE)
    } else {
        pending(id).select_only().column(reward::Column::DueAt).into_tuple().one(txn).await?
    })
}

/// A guest and their account may each have had the same event.
async fn cancel_repeats(txn: &Txn, automation: &Automation, due: &mut [Reward]) -> Result<()> {
    let ids = Vec::from_iter(due.iter().map(|reward| reward.customer_id.as_str()));
    let merged = Accounts::read_both_ways(txn, &ids).await?;
    let accounts = sql::distinct(merged.iter());
    let mut standings = Standings::read(txn, &[automation], &accounts, None).await?;
    for reward in due {
        if standings.of(automation.id, merged.resolve(&reward.customer_id)).has_had_event_of(reward) {
            reward.cancel();
        }
    }
    Ok(())
}

async fn grant(txn: &Txn, automation: &Automation, due: Vec<&mut Reward>) -> Result<()> {
    let mut issuer = Issuer::lock(txn, templates::lock(txn, automation.template_id).await?.latest_version()).await?;
    (issuer.particulars, issuer.source_name) =
        (Particulars::with_code(automation.with_code), Some(automation.name.clone()));
    let customers = Vec::from_iter(due.iter().map(|reward| reward.customer_id.as_str()));
    let outcomes = match issuer.template().terms.currency == automation.currency {
        true => issuer.issue(CouponSource::Automation, Some(automation.id.0), &customers).await?,
        false => vec![Err(domain::Refusal::CurrencyMismatch); due.len()],
    };
    for (reward, outcome) in due.into_iter().zip(outcomes) {
        reward.move_to(if outcome.is_ok() { RewardStatus::Granted } else { RewardStatus::Refused });
        (reward.coupon_id, reward.reason) = (outcome.as_ref().ok().map(|coupon| coupon.id), outcome.err());
    }
    Ok(())
}

/// Soonest first. The status is written out, so that the partial index matches.
fn pending(id: AutomationId) -> Select<reward::Entity> {
    let own = reward::Entity::find().filter(reward::Column::AutomationId.eq(id.0));
    own.filter(Expr::cust("status = 'pending'")).order_by_asc(reward::Column::DueAt)
}

/// A page of those from before an automation of inactivity was made. False once there are no more.
async fn read_earlier_orders(txn: &Txn, automation: &Automation) -> Result<bool> {
    let unread = automation::Entity::find_by_id(automation.id.0).select_only().column(automation::Column::UnreadBefore);
    let Some(before) = unread.into_tuple::<Option<Uuid>>().one(txn).await?.flatten() else { return Ok(false) };
    let ids = past::ids_before(txn, automation.shop_id.as_deref(), before).await?;
    following::follow(txn, std::slice::from_ref(automation), following::read_orders(txn, &ids).await?).await?;
    let rest = Expr::val(ids.last().copied().filter(|_| ids.len() == ORDERS_PER_READ));
    let own = automation::Entity::update_many().filter(sql::any_id(txn, automation::Column::Id, [automation.id]));
    own.col_expr(automation::Column::UnreadBefore, rest).exec(txn).await?;
    Ok(true)
}
