//! The templates that a merchant should look at first.

use chrono::{DateTime, TimeDelta, Utc};
use domain::offers::coupon::CouponSource;
use domain::offers::template::{Template, TemplateStatus};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, Order, QueryFilter, QueryOrder, QuerySelect};

use super::from_row;
use super::search::having_status;
use crate::offers::tables::template::{Column, Entity};
use crate::{Reader, Result, ShopScope};

pub const SOON: TimeDelta = TimeDelta::days(7);
const TEMPLATES_READ: u64 = 100;

#[derive(Clone, Copy)]
pub enum Reason {
    /// Active, with stock and budget left. Newest first.
    Live,
    StartsSoon,
    EndsSoon,
    /// Active, with a tenth of its stock or budget left at most.
    NearlyOut,
    Draft,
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
        // This only spares reading most of those that the rule below leaves out.
        Reason::Live => {
            active.filter(Expr::cust("coalesce(issued < stock, TRUE) AND coalesce(budget_used < budget, TRUE)"))
        }
        Reason::StartsSoon => {
            having(TemplateStatus::Scheduled).filter(Column::StartsAt.lte(now + SOON)).order_by_asc(Column::StartsAt)
        }
        Reason::Draft => having(TemplateStatus::Draft),
        Reason::EndsSoon => active.filter(Column::EndsAt.lte(now + SOON)).order_by_asc(Column::EndsAt),
        Reason::NearlyOut => active.filter(Expr::cust("(10 * issued >= 9 * stock OR 10 * budget_used >= 9 * budget)")),
    };
    let rows = templates.order_by(Column::Id, Order::Desc).limit(TEMPLATES_READ).all(sql).await?;
    let mut found = rows.into_iter().map(from_row).collect::<Result<Vec<_>>>()?;
    if matches!(reason, Reason::Live) {
        found.retain(|template| template.admit_to_wallet(CouponSource::Grant, now).is_ok());
    }
    found.truncate(limit as usize);
    Ok(found)
}
