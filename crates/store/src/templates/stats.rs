//! A template's figures. What was redeemed comes from the ledger, so that confirming never writes to the template.

use std::collections::BTreeMap;

use domain::id::TemplateId;
use domain::stats::{DayFigures, Figures};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::tables::template_day::{Column, Entity};
use crate::{Reader, Result, sql};

/// The days on which something happened, oldest first.
pub async fn by_day(sql: &impl Reader, id: TemplateId) -> Result<Vec<DayFigures>> {
    let mut days = BTreeMap::<String, Figures>::new();
    for row in Entity::find().filter(Column::TemplateId.eq(id.0)).all(sql).await? {
        days.entry(row.day).or_default().issued = row.issued;
    }
    let in_utc = if sql::is_postgres(sql) { "occurred_at AT TIME ZONE 'UTC'" } else { "occurred_at" };
    let redeemed = include_str!("redeemed_by_day.sql").replace("{occurred_at_in_utc}", in_utc);
    for row in sql.query_all_raw(sql::statement(sql, &redeemed, [id.0.into()])).await? {
        let day = days.entry(row.try_get("", "day")?).or_default();
        day.redeemed = row.try_get("", "redeemed")?;
        day.discount_spent = row.try_get("", "spent")?;
        day.discount_reversed = row.try_get("", "reversed")?;
    }
    Ok(days.into_iter().map(|(date, figures)| DayFigures { date, figures }).collect())
}
