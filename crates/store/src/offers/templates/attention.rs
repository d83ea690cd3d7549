//! The templates that a merchant should look at first.

use chrono::{DateTime, TimeDelta, Utc};
use domain::offers::template::{Template, TemplateStatus};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, Order, QueryFilter, QueryOrder, QuerySelect};

use super::from_row;
use super::search::having_status;
use crate::offers::tables::template::{Column, Entity};
use crate::{Reader, Result, ShopScope};

pub const SOON: TimeDelta = TimeDelta::days(7);

#[derive(Clone, Copy)]
pub enum Reason {
    /// Newest first.
    Live,
    StartsSoon,
    EndsSoon,
    /// Active, with a tenth of its stock or budget left at most.
    NearlyOut,
}

pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    reason: Reason,
    limit: u64,
    now: DateTime<Utc>,
) -> Result<Vec<Template>> {
    let having = |status| scope.narrow(Entity::find(), Column::ShopId).filter(having_status(status, now));
    let active = having(TemplateStatus::Active);
    let templates = match reason {
        Reason::Live => active,
        Reason::StartsSoon => {
            having(TemplateStatus::Scheduled).filter(Column::StartsAt.lte(now + SOON)).order_by_asc(Column::StartsAt)
        }
        Reason::EndsSoon => active.filter(Column::EndsAt.lte(now + SOON)).order_by_asc(Column::EndsAt),
        Reason::NearlyOut => active.filter(Expr::cust("(10 * issued >= 9 * stock OR 10 * budget_used >= 9 * budget)")),
    };
    templates.order_by(Column::Id, Order::Desc).limit(limit).all(sql).await?.into_iter().map(from_row).collect()
}
