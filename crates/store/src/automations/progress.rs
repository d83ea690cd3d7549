//! A customer's stamp cards, referral codes and pending rewards.

use db::{Reader, sql};
use domain::automations::automation::AutomationStatus;
use domain::automations::progress::Progress;
use domain::automations::reward::Reward;
use domain::automations::trigger::TriggerType;
use domain::page::Limit;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use super::standings::Standings;
use super::tables::automation::Column;
use super::tables::{reward, stamp};
use super::{referrals, rewards, rows};
use crate::identity::former_ids;
use crate::offers::templates;
use crate::{Result, ShopScope};

/// Of the stamp cards and referral schemes that the customer has not begun.
const MAX_NOT_BEGUN: u64 = 20;

/// Those that the customer has begun come first.
pub async fn read(sql: &impl Reader, scope: ShopScope<'_>, customer_id: &str) -> Result<Vec<Progress>> {
    let account = &former_ids::account_of(sql, customer_id).await?;
    let (ids, codes) = (former_ids::with_own(sql, account).await?, referrals::codes_of(sql, account).await?);
    let stamped = stamp::Entity::find().filter(sql::any_of(sql, stamp::Column::CustomerId, ids.clone()));
    let mut begun: Vec<Uuid> =
        stamped.select_only().column(stamp::Column::AutomationId).distinct().into_tuple().all(sql).await?;
    let theirs = reward::Entity::find().filter(sql::any_of(sql, reward::Column::CustomerId, ids));
    let theirs = theirs.select_only().columns([reward::Column::AutomationId, reward::Column::Status]).distinct();
    begun.extend(
        theirs
            .into_tuple::<(Uuid, String)>()
            .all(sql)
            .await?
            .into_iter()
            .filter(|(_, status)| status == "pending")
            .map(|(id, _)| id),
    );
    begun.extend(codes.iter().filter_map(|code| Some(code.referral.as_ref()?.automation_id.0)));

    let in_scope = || scope.narrow(rows::not_ended(), Column::ShopId).order_by_desc(Column::Id);
    let mut automations =
        rows::read(sql, in_scope().filter(sql::any_id(sql, Column::Id, begun.clone())).limit(Limit::MAX.get() as u64))
            .await?;
    let open = in_scope().filter(Column::Kind.is_in([TriggerType::Stamps.as_ref(), TriggerType::Referral.as_ref()]));
    let open =
        open.filter(Column::Status.eq(AutomationStatus::Active.as_ref())).filter(sql::no_id(sql, Column::Id, &begun));
    automations.extend(rows::read(sql, open.limit(MAX_NOT_BEGUN)).await?);

    let named = automations.iter().flat_map(|it| [Some(it.template_id), it.trigger.friend_template_id]).flatten();
    let mut templates = templates::find_many(sql, named.collect()).await?;
    let replacements = templates.values().filter(|it| it.is_replaced()).map(|it| it.latest_version()).collect();
    templates.extend(templates::find_many(sql, replacements).await?);
    let terms_of = |id| Some(&templates.get(&templates.get(&id)?.latest_version())?.terms);
    let mut standings = Standings::read(sql, &Vec::from_iter(&automations), &[account], None).await?;
    let progress = automations.iter().filter_map(|it| {
        let progress = Progress::new(
            it,
            standings.of(it.id, account),
            terms_of(it.template_id)?,
            it.trigger.friend_template_id.and_then(terms_of),
        );
        let code = codes.iter().find(|code| referrals::is_of(code, it.id));
        Some(Progress { referral_code: code.map(|code| code.code.clone()), ..progress })
    });
    Ok(progress.collect())
}

/// Newest first.
pub(crate) async fn rewards_of(sql: &impl Reader, account: &str, limit: u64) -> Result<Vec<Reward>> {
    let theirs = reward::Entity::find().filter(sql::any_of(
        sql,
        reward::Column::CustomerId,
        former_ids::with_own(sql, account).await?,
    ));
    rewards::with_coupon_statuses(sql, theirs.order_by_desc(reward::Column::Id).limit(limit).all(sql).await?).await
}
