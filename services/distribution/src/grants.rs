//! Grants that other systems ask for. Those for a paused template wait in SQL, so that they hold up no partition.

use std::collections::{BTreeMap, HashSet};

use domain::Refusal;
use domain::grant::Grant;
use domain::template::TemplateStatus;
use events::Failure;
use sea_orm::sea_query::{Expr, OnConflict};
use sea_orm::{
    ColumnTrait, Condition, DbErr, EntityTrait, ExprTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait,
};
use serde::Serialize;
use service_kit::host::Backlog;
use store::issuing::Issuer;
use store::tables::waiting_grant::{Column, Entity, Model};
use store::tables::{coupon, template};
use store::{Database, Txn, outbox, sql};
use uuid::Uuid;

use crate::Worker;

const RESUMED_AT_ONCE: u64 = 2000;

#[derive(Serialize)]
struct RefusedGrant<'a> {
    #[serde(flatten)]
    grant: &'a Grant,
    reason: Refusal,
    version: i64,
}

impl Worker {
    /// Gives the ids of the templates that do not exist. The catalog stops those before they reach SQL.
    pub(crate) async fn grant_all(&self, grants: Vec<Grant>) -> Result<HashSet<Uuid>, Failure> {
        let mut by_template = BTreeMap::<Uuid, Vec<Grant>>::new();
        grants.into_iter().for_each(|grant| by_template.entry(grant.template_id).or_default().push(grant));
        let known = self
            .catalog
            .templates_of(by_template.keys().copied().collect::<Vec<_>>())
            .await
            .map_err(Failure::passing)?;
        let mut unknown = HashSet::new();
        for (template_id, grants) in &by_template {
            if known.find(*template_id).is_none() {
                unknown.insert(*template_id);
                continue;
            }
            let serve =
                |txn| async move { grant_or_park(&txn, &mut Issuer::lock(&txn, *template_id).await?, grants).await };
            self.db.write(serve).await.map_err(Failure::passing)?;
        }
        Ok(unknown)
    }
}

async fn grant_or_park(txn: &Txn, issuer: &mut Issuer<'_>, grants: &[Grant]) -> store::Result<()> {
    let new = not_granted_yet(txn, issuer.template().id, grants).await?;
    if issuer.status() == TemplateStatus::Paused {
        return park(txn, &new).await;
    }
    let outcomes = issuer.issue_grants(&new).await?;
    let refused = new.into_iter().zip(outcomes).filter_map(|(grant, outcome)| {
        let reason = outcome.err()?;
        // The same refusal of the same grant is the same event, however often the message arrives.
        let identity = format!("{} {} {}", grant.template_id, reason.code(), grant.id);
        Some((identity, grant.id.to_string(), RefusedGrant { grant, reason, version: 1 }))
    });
    outbox::announce_each_once(txn, "grant.refused", refused.collect()).await
}

/// Drops the grants that have a coupon already, and repeats within the list.
async fn not_granted_yet<'g>(txn: &Txn, template_id: Uuid, grants: &'g [Grant]) -> store::Result<Vec<&'g Grant>> {
    // The template is matched here and not in SQL, so that the planner can only choose the index of grants.
    let granted = coupon::Entity::find()
        .select_only()
        .columns([coupon::Column::GrantId, coupon::Column::TemplateId])
        .filter(coupon::Column::GrantId.is_not_null())
        .filter(sql::any_of(txn, coupon::Column::GrantId, grants.iter().map(|grant| grant.id.to_string()).collect()));
    let granted: Vec<(String, Uuid)> = granted.into_tuple().all(txn).await?;
    let mut seen: HashSet<&str> =
        granted.iter().filter(|(_, of)| *of == template_id).map(|(id, _)| id.as_str()).collect();
    Ok(grants.iter().filter(|grant| seen.insert(grant.id.as_str())).collect())
}

async fn park(txn: &Txn, grants: &[&Grant]) -> store::Result<()> {
    let row = |grant: &&Grant| {
        let (grant_id, customer_id) = (grant.id.to_string(), grant.customer_id.to_string());
        Model { template_id: grant.template_id, grant_id, position: Uuid::now_v7(), customer_id }.into_active_model()
    };
    if !grants.is_empty() {
        let once = OnConflict::columns([Column::TemplateId, Column::GrantId]).do_nothing().to_owned();
        Entity::insert_many(grants.iter().map(row)).on_conflict(once).exec_without_returning(txn).await?;
    }
    Ok(())
}

/// Serves the grants whose template has been resumed, or has ended, in the order in which they came.
pub async fn resume_waiting(db: Database) -> store::Result<Backlog> {
    let is_moving =
        Condition::any().add(template::Column::Paused.eq(false)).add(store::templates::unended_at(store::now()).not());
    let moving = template::Entity::find()
        .filter(template::Column::Id.into_expr().eq(Column::TemplateId.into_expr()))
        .filter(is_moving);
    let Some(first) = Entity::find().filter(Expr::exists(moving.into_query())).one(&db).await? else {
        return Ok(Backlog::Cleared);
    };
    db.write(|txn| resume(txn, first.template_id)).await.map(|()| Backlog::Remains)
}

async fn resume(txn: Txn, template_id: Uuid) -> store::Result<()> {
    let mut issuer = Issuer::lock(&txn, template_id).await?;
    if issuer.status() == TemplateStatus::Paused {
        return Ok(());
    }
    let of_template = Column::TemplateId.eq(template_id);
    let rows = Entity::find()
        .filter(of_template.clone())
        .order_by_asc(Column::Position)
        .limit(RESUMED_AT_ONCE)
        .all(&txn)
        .await?;
    let Some(last) = rows.last() else { return Ok(()) };
    // Grants are only parked under the template's lock, so none can have slipped in before the last one read.
    Entity::delete_many().filter(of_template).filter(Column::Position.lte(last.position)).exec(&txn).await?;
    let grant =
        |row: Model| Ok(Grant { id: row.grant_id.try_into()?, template_id, customer_id: row.customer_id.try_into()? });
    let grants = rows.into_iter().map(grant).collect::<Result<Vec<_>, String>>().map_err(DbErr::Type)?;
    grant_or_park(&txn, &mut issuer, &grants).await
}
