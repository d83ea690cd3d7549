//! Finding a merchant's templates.

use std::ops::Range;

use chrono::{DateTime, Utc};
use domain::id::TemplateId;
use domain::offers::template::{MerchantTemplate, TemplateStatus};
use domain::page::{Limit, Page};
use sea_orm::sea_query::{LikeExpr, SelectStatement};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect, QueryTrait};

use super::{from_row, unended_at};
use crate::offers::tables::template::{Column, Entity};
use crate::offers::tables::template_sku;
use crate::{Reader, Result, ShopScope, paging};

#[derive(Default)]
pub struct Filter<'a> {
    pub shop_id: Option<&'a str>,
    pub status: Option<TemplateStatus>,
    /// Any part of the name, in any case.
    pub name: Option<&'a str>,
    pub sku: Option<&'a str>,
    pub automatic: Option<bool>,
    pub archived: Option<bool>,
    pub campaign_id: Option<TemplateId>,
    pub replaced: Option<bool>,
    /// Those that run at some moment of this period.
    pub running: Option<Range<DateTime<Utc>>>,
}

/// A page of templates, newest first.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    filter: Filter<'_>,
    cursor: Option<TemplateId>,
    limit: Limit,
) -> Result<Page<MerchantTemplate>> {
    let now = sql.now();
    let templates = scope
        .narrow(Entity::find(), Column::ShopId)
        .apply_if(filter.shop_id, |select, id| select.filter(Column::ShopId.eq(id)))
        .apply_if(filter.status, |select, status| select.filter(having_status(status, now)))
        .apply_if(filter.name, |select, name| select.filter(Column::SearchName.like(containing(name))))
        .apply_if(filter.automatic, |select, automatic| select.filter(Column::Automatic.eq(automatic)))
        .apply_if(filter.archived, |select, archived| select.filter(Column::Archived.eq(archived)))
        .apply_if(filter.campaign_id, |select, id| select.filter(Column::CampaignId.eq(id.0)))
        .apply_if(filter.replaced, |select, replaced| select.filter(Column::IsReplaced.eq(replaced)))
        .apply_if(filter.running, |select, period| select.filter(running_in(period)))
        .apply_if(filter.sku, |select, sku| select.filter(Column::Id.in_subquery(ids_listing(sku))));
    let rows = paging::newest_first(sql, templates, Column::Id, cursor.map(Into::into), limit).await?;
    Ok(rows.try_map(from_row)?.map(|template| template.merchant_view(now)))
}

/// A subquery for the ids of the templates in a scope.
pub(crate) fn ids_in(scope: ShopScope<'_>) -> SelectStatement {
    scope.narrow(Entity::find(), Column::ShopId).select_only().column(Column::Id).into_query()
}

fn ids_listing(sku: &str) -> SelectStatement {
    let listings = template_sku::Entity::find().filter(template_sku::Column::Sku.eq(sku));
    listings.select_only().column(template_sku::Column::TemplateId).into_query()
}

fn running_in(period: Range<DateTime<Utc>>) -> Condition {
    let not_ended_by_hand = Condition::any().add(Column::EndedAt.is_null()).add(Column::EndedAt.gt(period.start));
    Condition::all()
        .add(Column::StartsAt.lt(period.end))
        .add(Column::EndsAt.gt(period.start))
        .add(not_ended_by_hand)
        .add(Column::Draft.is_null())
}

/// The rows that `Template::status_at` gives this status.
pub(super) fn having_status(status: TemplateStatus, now: DateTime<Utc>) -> Condition {
    let unended = unended_at(now);
    match status {
        TemplateStatus::Draft => Condition::all().add(Column::Draft.is_not_null()),
        TemplateStatus::Ended => Condition::all().add(unended.not()).add(Column::Draft.is_null()),
        TemplateStatus::Paused => unended.add(Column::Paused.eq(true)),
        TemplateStatus::Scheduled => unended.add(Column::Paused.eq(false)).add(Column::StartsAt.gt(now)),
        TemplateStatus::Active => unended.add(Column::Paused.eq(false)).add(Column::StartsAt.lte(now)),
    }
}

/// In a search for `15%`, the percent sign is text.
fn containing(text: &str) -> LikeExpr {
    let literal = text.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
    LikeExpr::new(format!("%{literal}%")).escape('!')
}
