//! The audit trail. Records are only added.

use chrono::{DateTime, Utc};
use db::sql;
use domain::id::{AuditRecordId, TemplateId};
use domain::identity::audit::AuditRecord;
use domain::identity::person::NamedPerson;
use domain::page::{Limit, Page};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryTrait};
use serde::Serialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use crate::identity::tables::audit_record::{Column, Entity, Model};
use crate::identity::{keys, people};
use crate::{Reader, Result, ShopScope, Txn, paging};

/// What was done, and to which resource.
pub struct Change<'a> {
    pub action: &'a str,
    pub resource_id: String,
    pub shop_id: Option<&'a str>,
    pub template_id: Option<TemplateId>,
}

pub struct Filter<'a> {
    pub resource_id: Option<&'a str>,
    pub template_id: Option<TemplateId>,
    pub from: Option<DateTime<Utc>>,
    /// Exclusive.
    pub to: Option<DateTime<Utc>>,
}

/// `actor_id` is a key's or a person's. `details` is an object, or `()` for none.
pub async fn insert(txn: &Txn, change: Change<'_>, actor_id: Uuid, role: &str, details: &impl Serialize) -> Result<()> {
    let details = Some(serde_json::to_string(details)?).filter(|json| json != "null");
    let row = Model {
        id: txn.new_id(),
        key_id: actor_id,
        role: role.to_owned(),
        shop_id: change.shop_id.map(String::from),
        action: change.action.to_owned(),
        resource_id: change.resource_id,
        template_id: change.template_id.map(Into::into),
        details: details.unwrap_or_else(|| "{}".to_owned()),
        created_at: txn.now(),
    };
    Ok(sql::insert(txn, [row]).await?)
}

/// The person who made a key, perhaps through other keys, or else the first of those keys. For a person, it is themselves.
pub async fn maker_behind(sql: &impl Reader, actor_id: Uuid) -> Result<Uuid> {
    let mut maker = actor_id;
    loop {
        let made =
            Entity::find().filter(Column::ResourceId.eq(maker.to_string())).filter(Column::Action.eq("key.created"));
        // A key is older than those that it makes, so this ends.
        match made.one(sql).await?.filter(|record| record.key_id != maker && !record.key_id.is_nil()) {
            Some(record) => maker = record.key_id,
            None => return Ok(maker),
        }
    }
}

/// A page of records, newest first.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    filter: Filter<'_>,
    cursor: Option<AuditRecordId>,
    limit: Limit,
) -> Result<Page<AuditRecord>> {
    let records = scope
        .narrow(Entity::find(), Column::ShopId)
        .apply_if(filter.resource_id, |select, id| select.filter(Column::ResourceId.eq(id)))
        .apply_if(filter.template_id, |select, id| select.filter(Column::TemplateId.eq(id.0)))
        .apply_if(filter.from, |select, from| select.filter(Column::CreatedAt.gte(from)))
        .apply_if(filter.to, |select, to| select.filter(Column::CreatedAt.lt(to)));
    let rows = paging::newest_first(sql, records, Column::Id, cursor.map(Into::into), limit).await?;
    let names = keys::names_of(sql, rows.data.iter().map(|row| row.key_id.into())).await?;
    let people = people::names_of(sql, rows.data.iter().map(|row| row.key_id)).await?;
    rows.try_map(|row| from_row(names.get(&row.key_id.into()).cloned(), people.get(&row.key_id).cloned(), row))
}

fn from_row(key_name: Option<String>, person: Option<NamedPerson>, row: Model) -> Result<AuditRecord> {
    Ok(AuditRecord {
        id: row.id.into(),
        action: row.action,
        resource_id: row.resource_id,
        template_id: row.template_id.map(Into::into),
        shop_id: row.shop_id,
        key_id: row.key_id.into(),
        key_name,
        person,
        role: row.role,
        details: RawValue::from_string(row.details)?,
        created_at: row.created_at,
    })
}
