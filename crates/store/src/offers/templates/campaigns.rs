//! The templates of one campaign, together.

use std::collections::HashSet;

use db::{Reader, Txn, sql};
use domain::id::TemplateId;
use domain::offers::campaign::Campaign;
use domain::offers::template::{Template, TemplateStatus};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};

use super::from_row;
use crate::Result;
use crate::offers::tables::template::{Column, Entity};

pub async fn read(sql: &impl Reader, campaign_id: TemplateId) -> Result<Campaign> {
    let rows = Entity::find().filter(Column::CampaignId.eq(campaign_id.0)).order_by_asc(Column::Id).all(sql).await?;
    rows.into_iter().map(from_row).collect::<Result<_>>().map(Campaign)
}

pub async fn lock(txn: &Txn, campaign_id: TemplateId) -> Result<Campaign> {
    sql::for_writing(Entity::find_by_id(campaign_id.0)).one(txn).await?;
    read(txn, campaign_id).await
}

/// Those of the templates whose codes mean nothing that is live, or yet to be.
pub async fn with_dead_codes(sql: &impl Reader, templates: &[&Template]) -> Result<HashSet<TemplateId>> {
    let is_ended = |template: &Template| template.status_at(sql.now()) == TemplateStatus::Ended;
    let ended = || templates.iter().filter(|template| is_ended(template));
    let others =
        super::find_many(sql, sql::distinct(ended().flat_map(|it| it.code_owners().into_iter().skip(1)))).await?;
    let is_dead = |it: &&&Template| it.code_owners().iter().filter_map(|id| others.get(id)).all(is_ended);
    Ok(ended().filter(is_dead).map(|template| template.id).collect())
}

pub async fn has_dead_codes(sql: &impl Reader, template: &Template) -> Result<bool> {
    Ok(!with_dead_codes(sql, &[template]).await?.is_empty())
}
