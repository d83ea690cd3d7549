//! Announcing that the clock has passed a template's start or end. An alarm is deleted in the transaction that announces
//! it, so that happens once however many processes run.

use chrono::{DateTime, Utc};
use db::sql;
use domain::id::TemplateId;
use domain::offers::template::Template;
use sea_orm::sea_query::OnConflict;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};

use crate::offers::announce;
use crate::offers::tables::template_alarm::{Column, Entity, Model};
use crate::platform::jobs;
use crate::platform::jobs::{AT_ONCE, Kind};
use crate::{Reader, Result, Txn};

/// Its subject is the template.
pub const JOB: Kind = Kind("announce_starts_and_ends");

pub async fn set_for_both(txn: &Txn, template: &Template) -> Result<()> {
    set(txn, template, &[(false, template.terms.starts_at), (true, template.terms.ends_at)]).await
}

/// Lock the template first.
pub async fn set_for_end(txn: &Txn, template: &Template) -> Result<()> {
    set(txn, template, &[(true, template.terms.ends_at)]).await
}

async fn set(txn: &Txn, template: &Template, alarms: &[(bool, DateTime<Utc>)]) -> Result<()> {
    let rows =
        alarms.iter().map(|&(is_end, due_at)| Model { template_id: template.id.0, is_end, due_at }.into_active_model());
    let move_it = OnConflict::columns([Column::TemplateId, Column::IsEnd]).update_column(Column::DueAt).to_owned();
    Entity::insert_many(rows).on_conflict(move_it).exec_without_returning(txn).await?;
    let first = alarms.iter().map(|(_, due_at)| *due_at).min().unwrap_or(AT_ONCE);
    jobs::enqueue(txn, JOB, template.id, template.terms.shop_id.as_deref(), first).await
}

pub async fn next_due_at(sql: &impl Reader, id: TemplateId) -> Result<Option<DateTime<Utc>>> {
    Ok(Entity::find().filter(Column::TemplateId.eq(id.0)).all(sql).await?.iter().map(|alarm| alarm.due_at).min())
}

pub async fn announce_due(txn: &Txn, id: TemplateId) -> Result<()> {
    let (template, now) = (super::lock(txn, id).await?, txn.now());
    let due = Entity::delete_many().filter(Column::TemplateId.eq(id.0)).filter(Column::DueAt.lte(now));
    let ends = sql::distinct(due.exec_with_returning(txn).await?.into_iter().map(|alarm| alarm.is_end));
    for &is_end in &ends {
        let (name, time) = if is_end {
            ("template.expired", template.terms.ends_at)
        } else {
            ("template.started", template.terms.starts_at)
        };
        if now < time {
            set(txn, &template, &[(is_end, time)]).await?;
        } else if template.ended_at.is_none_or(|ended_at| time <= ended_at) {
            announce::template(txn, name, &template).await?;
        }
    }
    Ok(())
}
