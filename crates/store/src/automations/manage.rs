//! What a merchant does with automations.

use db::{Reader, sql};
use domain::Refusal;
use domain::automations::automation::{Automation, AutomationStatus, MAX_AUTOMATIONS, NewAutomation};
use domain::automations::trigger::TriggerType;
use domain::id::AutomationId;
use domain::offers::template::Template;
use domain::page::{Limit, Page};
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::{EntityTrait, QueryFilter};
use uuid::Uuid;

use super::rows::{self, GRANTING};
use super::tables::automation::{ActiveModel, Column, Entity, Model};
use crate::orders::ledger::ledger_time;
use crate::platform::jobs::{self, AT_ONCE};
use crate::platform::outbox;
use crate::{Error, Result, ShopScope, Txn, locks, paging};

pub async fn insert(txn: &Txn, request: &NewAutomation, template: &Template) -> Result<Automation> {
    let (shop_id, currency, trigger) = (template.terms.shop_id.as_deref(), &template.terms.currency, &request.trigger);
    sql::lock(txn, locks::AUTOMATIONS, shop_id.unwrap_or_default().as_bytes()).await?;
    let others = rows::read(txn, rows::not_ended().filter(sql::equals_or_null(Column::ShopId, shop_id))).await?;
    // With two, a friend could have two advocates.
    let is_rival =
        |it: &Automation| [it.trigger.r#type, trigger.r#type] == [TriggerType::Referral; 2] && it.currency == *currency;
    if others.len() >= MAX_AUTOMATIONS || others.iter().any(is_rival) {
        return Err(Refusal::TooManyAutomations.into());
    }
    let row = Model {
        id: txn.new_id(),
        shop_id: shop_id.map(String::from),
        name: request.name.to_string(),
        template_id: template.id.0,
        currency: currency.clone(),
        fired_by: serde_json::to_string(trigger)?,
        kind: trigger.r#type.as_ref().to_owned(),
        event_name: trigger.name.as_ref().map(ToString::to_string),
        delay_seconds: request.delay_seconds.get(),
        with_code: request.with_code,
        status: AutomationStatus::Active.as_ref().to_owned(),
        active_since: ledger_time(txn).await?,
        pauses: "[]".to_owned(),
        unread_before: (trigger.r#type == TriggerType::Inactivity).then_some(Uuid::max()),
        version: 1,
        created_at: txn.now(),
    };
    sql::insert(txn, [row.clone()]).await?;
    let automation = rows::from_row(row)?;
    tell_of(txn, "automation.created", &automation).await.map(|()| automation)
}

async fn tell_of(txn: &Txn, name: &str, automation: &Automation) -> Result<()> {
    outbox::announce(txn, name, automation.id, automation, automation.shop_id.as_deref()).await?;
    jobs::enqueue(txn, GRANTING, automation.id, automation.shop_id.as_deref(), AT_ONCE).await
}

pub async fn find(sql: &impl Reader, scope: ShopScope<'_>, id: AutomationId) -> Result<Automation> {
    rows::read(sql, rows::one(scope, id)).await?.pop().ok_or(Error::NotFound("automation"))
}

pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    cursor: Option<Uuid>,
    limit: Limit,
) -> Result<Page<Automation>> {
    paging::newest_first(sql, scope.narrow(Entity::find(), Column::ShopId), Column::Id, cursor, limit)
        .await?
        .try_map(rows::from_row)
}

/// Also gives the name of the change, if it is one.
pub async fn move_to(
    txn: &Txn,
    scope: ShopScope<'_>,
    id: AutomationId,
    status: AutomationStatus,
) -> Result<(Automation, Option<&'static str>)> {
    let mut automation = rows::lock_one(txn, scope, id).await?;
    let name = match (automation.status, status) {
        (from, to) if from == to => return Ok((automation, None)),
        (AutomationStatus::Ended, _) => return Err(Refusal::AutomationEnded.into()),
        (_, AutomationStatus::Paused) => "automation.paused",
        (_, AutomationStatus::Ended) => "automation.ended",
        (_, AutomationStatus::Active) => "automation.resumed",
    };
    automation.move_to(status, ledger_time(txn).await?);
    let changed = ActiveModel {
        id: Unchanged(id.0),
        status: Set(status.as_ref().to_owned()),
        active_since: Set(automation.active_since),
        pauses: Set(serde_json::to_string(&automation.pauses)?),
        version: Set(automation.version),
        ..Default::default()
    };
    Entity::update(changed).exec(txn).await?;
    tell_of(txn, name, &automation).await.map(|()| (automation, Some(name)))
}
