//! Reading and saving rewards.

use std::collections::HashMap;

use db::{Reader, sql};
use domain::Refusal;
use domain::automations::automation::{Automation, AutomationResults, AutomationStatus};
use domain::automations::reward::{Reward, RewardStatus};
use domain::events::event::Event;
use domain::id::{AutomationId, CouponId, RewardId};
use domain::offers::coupon::{CouponStatus, RevocationCause};
use domain::page::{Limit, Page};
use sea_orm::ActiveValue::Unchanged;
use sea_orm::sea_query::Expr;
use sea_orm::{
    ActiveModelTrait, ColumnTrait, EntityTrait, ExprTrait, IntoActiveModel, QueryFilter, QuerySelect, QueryTrait,
};
use uuid::Uuid;

use super::rows::{self, GRANTING};
use super::tables::reward::{ActiveModel, Column, Entity, Model};
use crate::offers::coupons::{self, revoke};
use crate::offers::tables::coupon;
use crate::offers::templates;
use crate::platform::jobs::{self, AT_ONCE};
use crate::platform::outbox;
use crate::{Result, ShopScope, Txn, Writes, paging};

const STATUSES: [RewardStatus; 4] =
    [RewardStatus::Pending, RewardStatus::Granted, RewardStatus::Cancelled, RewardStatus::Refused];

pub(super) fn from_row(row: Model) -> Result<Reward> {
    Ok(Reward {
        id: row.id.into(),
        automation_id: row.automation_id.into(),
        customer_id: row.customer_id,
        redemption_id: row.redemption_id.map(Into::into),
        event_id: row.event_id,
        status: row.status.parse()?,
        reason: row.reason.map(|reason| serde_json::from_value(reason.into())).transpose()?,
        coupon_id: row.coupon_id.map(Into::into),
        coupon_status: None,
        caused_at: row.caused_at,
        due_at: row.due_at,
        version: row.version,
    })
}

fn to_row(reward: &Reward) -> Model {
    Model {
        customer_id: reward.customer_id.clone(),
        automation_id: reward.automation_id.0,
        id: reward.id.0,
        redemption_id: reward.redemption_id.map(Into::into),
        event_id: reward.event_id.clone(),
        status: reward.status.as_ref().to_owned(),
        reason: reward.reason.map(|reason| reason.code().to_owned()),
        coupon_id: reward.coupon_id.map(Into::into),
        caused_at: reward.caused_at,
        due_at: reward.due_at,
        version: reward.version,
    }
}

pub(super) async fn with_coupon_statuses(sql: &impl Reader, rows: Vec<Model>) -> Result<Vec<Reward>> {
    let mut statuses = HashMap::<CouponId, CouponStatus>::new();
    if let Some(ids) = sql::nonempty(rows.iter().filter_map(|row| row.coupon_id)) {
        for row in coupon::Entity::find().filter(sql::any_id(sql, coupon::Column::Id, ids)).all(sql).await? {
            statuses.insert(row.id.into(), coupons::from_row(row)?.status_at(sql.now()));
        }
    }
    let with_status =
        |reward: Reward| Reward { coupon_status: reward.coupon_id.and_then(|id| statuses.get(&id).copied()), ..reward };
    rows.into_iter().map(|row| from_row(row).map(with_status)).collect()
}

/// Rewards of locked automations, as they are to be.
#[derive(Default)]
pub(super) struct Changes {
    pub new: Vec<Reward>,
    pub changed: Vec<Reward>,
}

impl Changes {
    /// It also takes the coupons of the cancelled ones back, tells of them all, and sees to it that the pending ones are granted.
    pub async fn save(mut self, txn: &Txn, mut writes: Writes, automations: &[Automation]) -> Result<()> {
        let is_held =
            |it: &&mut Reward| it.status == RewardStatus::Granted && it.coupon_status == Some(CouponStatus::Held);
        for reward in self.changed.iter_mut().filter(is_held) {
            spare_coupon(txn, reward).await?;
        }
        let update = |reward: &Reward| {
            let (customer_id, automation_id, id) =
                (Unchanged(reward.customer_id.clone()), Unchanged(reward.automation_id.0), Unchanged(reward.id.0));
            ActiveModel { customer_id, automation_id, id, ..to_row(reward).into_active_model().reset_all() }
        };
        writes.insert(self.new.iter().map(to_row).collect());
        writes.update(self.changed.iter().map(update).collect());
        writes.run(txn).await?;
        let mut soonest = Vec::new();
        for automation in automations {
            for status in STATUSES {
                let all = self.new.iter().chain(&self.changed);
                let these = Vec::from_iter(all.filter(|it| (it.automation_id, it.status) == (automation.id, status)));
                if status == RewardStatus::Pending {
                    let wanted =
                        |due_at| jobs::Wanted { subject: automation.id.0, shop_id: automation.shop_id.clone(), due_at };
                    soonest.extend(these.iter().map(|reward| reward.due_at).min().map(wanted));
                    continue;
                } else if status == RewardStatus::Cancelled {
                    take_back(txn, automation, these.iter().filter_map(|reward| reward.coupon_id).collect()).await?;
                }
                let event = |it: &&Reward| {
                    Event::new(
                        it.id,
                        &Reward { coupon_status: None, ..(*it).clone() },
                        &automation.shop_id,
                        txn.new_id(),
                    )
                };
                outbox::announce_all(
                    txn,
                    &format!("reward.{}", status.as_ref()),
                    these.iter().map(event).collect::<Result<_, _>>()?,
                )
                .await?;
            }
        }
        jobs::enqueue_all(txn, GRANTING, soonest).await
    }
}

/// For one that was granted in the transaction of its cause.
pub(crate) async fn record(txn: &Txn, reward: &Reward, shop_id: Option<&str>) -> Result<()> {
    sql::insert(txn, [to_row(reward)]).await?;
    outbox::announce(txn, "reward.granted", reward.id, reward, shop_id).await
}

/// For one that is earned again while a checkout holds its coupon, which was to be revoked after that.
async fn spare_coupon(txn: &Txn, reward: &mut Reward) -> Result<()> {
    let Some(id) = reward.coupon_id else { return Ok(()) };
    templates::lock(txn, revoke::template_of(txn, id).await?.ok_or(crate::Error::NotFound("coupon"))?).await?;
    let coupon = revoke::lock(txn, vec![id]).await?.pop().ok_or(crate::Error::NotFound("coupon"))?;
    if coupon.status == CouponStatus::Revoked {
        reward.await_another_coupon();
    }
    let mut writes = Writes::default();
    writes.update(Vec::from_iter(coupon.spared().map(coupons::update_of)));
    Ok(writes.run(txn).await?)
}

async fn take_back(txn: &Txn, automation: &Automation, ids: Vec<CouponId>) -> Result<()> {
    if !ids.is_empty() {
        templates::lock(txn, automation.template_id).await?;
        let coupons = revoke::lock(txn, ids).await?;
        revoke::revoke_in_campaign(txn, &coupons, RevocationCause::RewardCancelled).await?;
        revoke::bar_from_restoring(txn, &coupons).await?;
    }
    Ok(())
}

fn having(id: AutomationId, status: RewardStatus) -> Expr {
    Column::AutomationId.eq(id.0).and(Column::Status.eq(status.as_ref()))
}

/// Newest first.
pub async fn list(
    sql: &impl Reader,
    id: AutomationId,
    status: Option<RewardStatus>,
    cursor: Option<Uuid>,
    limit: Limit,
) -> Result<Page<Reward>> {
    // A status at a time, as the index has them.
    let mut rows = Vec::new();
    for status in STATUSES.into_iter().filter(|it| status.is_none_or(|wanted| wanted == *it)) {
        rows.extend(
            paging::newest_after(Entity::find().filter(having(id, status)), Column::Id, cursor, limit).all(sql).await?,
        );
    }
    rows.sort_unstable_by_key(|row| std::cmp::Reverse(row.id));
    let Page { data, next_cursor } = Page::new(rows, limit, |row| row.id);
    Ok(Page { data: with_coupon_statuses(sql, data).await?, next_cursor })
}

pub async fn results(sql: &impl Reader, id: AutomationId) -> Result<AutomationResults> {
    let count = || Expr::cust("count(*)");
    let by_status =
        Entity::find().filter(Column::AutomationId.eq(id.0)).select_only().column(Column::Status).expr(count());
    let counts = HashMap::<String, i64>::from_iter(by_status.group_by(Column::Status).into_tuple().all(sql).await?);
    let [pending, granted, cancelled, refused] =
        STATUSES.map(|status| counts.get(status.as_ref()).copied().unwrap_or(0));
    // Written out, so that the partial index matches.
    let own =
        coupon::Entity::find().filter(coupon::Column::SourceId.eq(id.0)).filter(Expr::cust("source = 'automation'"));
    let spent = own.filter(coupon::Column::Status.eq(CouponStatus::Redeemed.as_ref())).select_only().expr(count());
    Ok(AutomationResults {
        pending,
        granted,
        cancelled,
        refused,
        spent: spent.into_tuple().one(sql).await?.unwrap_or(0),
    })
}

/// Makes one refused reward, or all of them, pending again. Gives how many.
pub async fn retry(
    txn: &Txn,
    scope: ShopScope<'_>,
    id: AutomationId,
    only: Option<RewardId>,
) -> Result<(Automation, u64)> {
    let automation = rows::lock_one(txn, scope, id).await?;
    if automation.status == AutomationStatus::Ended {
        return Err(Refusal::AutomationEnded.into());
    }
    let again = Entity::update_many()
        .filter(having(id, RewardStatus::Refused))
        .apply_if(only, |rewards, id| rewards.filter(Column::Id.eq(id.0)))
        .col_expr(Column::Status, Expr::val(RewardStatus::Pending.as_ref()))
        .col_expr(Column::Reason, Expr::val(None::<String>))
        .col_expr(Column::Version, Column::Version.into_expr().add(1));
    let count = again.exec(txn).await?.rows_affected;
    jobs::enqueue(txn, GRANTING, id, automation.shop_id.as_deref(), AT_ONCE).await?;
    Ok((automation, count))
}
