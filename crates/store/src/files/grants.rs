//! Grants that other systems ask for: which of them have a coupon, and those that wait.

use std::collections::HashSet;

use db::sql;
use domain::files::grant::Grant;
use domain::id::TemplateId;
use sea_orm::sea_query::{Expr, OnConflict};
use sea_orm::{ColumnTrait, DbErr, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use crate::files::tables::waiting_grant::{Column, Entity, Model};
use crate::offers::tables::coupon;
use crate::offers::templates;
use crate::platform::jobs::{AT_ONCE, Kind};
use crate::{Reader, Result, Txn};
/// Its subject is the template.
pub const JOB: Kind = Kind("resume_waiting_grants");

/// The ids of those of the grants that have a coupon of this template.
pub async fn granted_ids(sql: &impl Reader, template_id: TemplateId, grants: &[Grant]) -> Result<HashSet<String>> {
    // The template is matched here and not in SQL, so that the planner can only choose the index of grants.
    let granted = coupon::Entity::find()
        .select_only()
        .columns([coupon::Column::GrantId, coupon::Column::TemplateId])
        .filter(coupon::Column::GrantId.is_not_null())
        .filter(sql::any_of(sql, coupon::Column::GrantId, grants.iter().map(|grant| grant.id.to_string()).collect()));
    let granted: Vec<(String, Uuid)> = granted.into_tuple().all(sql).await?;
    Ok(granted.into_iter().filter(|(_, of)| *of == template_id.0).map(|(id, _)| id).collect())
}

/// Lock their template first. A grant that is waiting already keeps its position.
pub async fn add_waiting(txn: &Txn, grants: &[&Grant]) -> Result<()> {
    let row = |grant: &&Grant| {
        let (grant_id, customer_id) = (grant.id.to_string(), grant.customer_id.to_string());
        let (position, particulars) = (txn.new_id(), serde_json::to_string(&grant.particulars())?);
        Ok(Model { template_id: grant.template_id.0, grant_id, position, customer_id, particulars }.into_active_model())
    };
    if let Some(Grant { template_id, .. }) = grants.first() {
        let once = OnConflict::columns([Column::TemplateId, Column::GrantId]).do_nothing().to_owned();
        Entity::insert_many(grants.iter().map(row).collect::<Result<Vec<_>>>()?)
            .on_conflict(once)
            .exec_without_returning(txn)
            .await?;
        templates::enqueue_for(txn, *template_id, JOB, *template_id, AT_ONCE).await?;
    }
    Ok(())
}

/// Deletes a locked template's oldest waiting grants, and gives them in the order in which they came.
pub async fn take_waiting(txn: &Txn, template_id: TemplateId, limit: u64) -> Result<Vec<Grant>> {
    let of_template = Column::TemplateId.eq(template_id.0);
    let rows = Entity::find().filter(of_template.clone()).order_by_asc(Column::Position).limit(limit).all(txn).await?;
    let Some(last) = rows.last() else { return Ok(Vec::new()) };
    // Grants are only added under the template's lock, so there is none before the last one read that was not read.
    Entity::delete_many().filter(of_template).filter(Column::Position.lte(last.position)).exec(txn).await?;
    let grant = |row: Model| {
        let [id, customer_id] = [row.grant_id, row.customer_id].map(|text| text.try_into().map_err(DbErr::Type));
        Ok(Grant::new(id?, template_id, customer_id?, serde_json::from_str(&row.particulars)?))
    };
    rows.into_iter().map(grant).collect()
}

/// For a locked template that is replaced.
pub async fn hand_over(txn: &Txn, from: TemplateId, to: TemplateId) -> Result<()> {
    let waiting =
        Entity::update_many().filter(Column::TemplateId.eq(from.0)).col_expr(Column::TemplateId, Expr::val(to.0));
    if waiting.exec(txn).await?.rows_affected > 0 {
        templates::enqueue_for(txn, to, JOB, to, AT_ONCE).await?;
    }
    Ok(())
}
