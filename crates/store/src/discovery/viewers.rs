//! Sketches of who has viewed a template, for each day and for all time. What a sketch holds is its caller's business.

use std::collections::HashMap;

use chrono::NaiveDate;
use db::sql;
use db::sql::Writes;
use domain::id::TemplateId;
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use super::tables::template_viewer::{ActiveModel, Column, Entity};
use crate::{Reader, Result, Txn, locks};

const ALL_TIME: &str = "all";

pub struct Sketch {
    pub bytes: Vec<u8>,
    pub viewers: i64,
}

/// Adds each template's `News` to its sketches for the day and for all time. `join` is given the stored bytes, if any,
/// and gives nothing to leave them as they are.
pub async fn add<News>(
    txn: &Txn,
    day: NaiveDate,
    news: &[(TemplateId, News)],
    join: impl Fn(TemplateId, Option<&[u8]>, &News) -> Option<Sketch>,
) -> Result<()> {
    sql::lock(txn, locks::VIEWERS, &[]).await?;
    let periods = vec![day.to_string(), ALL_TIME.to_owned()];
    let of_templates = Entity::find().filter(sql::any_id(txn, Column::TemplateId, news.iter().map(|(id, _)| *id)));
    let rows = of_templates.filter(Column::Period.is_in(periods.clone())).all(txn).await?;
    let stored: HashMap<_, _> = rows.iter().map(|row| ((row.template_id, &row.period), &row.sketch[..])).collect();

    let (mut new, mut changed) = (Vec::new(), Vec::new());
    for (id, news) in news {
        for period in &periods {
            let before = stored.get(&(id.0, period)).copied();
            let Some(Sketch { bytes, viewers }) = join(*id, before, news) else { continue };
            if before != Some(&bytes) {
                let (template_id, period) = (Unchanged(id.0), Unchanged(period.clone()));
                let rows = if before.is_some() { &mut changed } else { &mut new };
                rows.push(ActiveModel { template_id, period, sketch: Set(bytes), viewers: Set(viewers) });
            }
        }
    }
    let mut writes = Writes::default();
    writes.insert::<ActiveModel>(new);
    writes.update(changed);
    Ok(writes.run(txn).await?)
}

/// The viewers in all, and those of each day that had some.
pub(crate) async fn counts(sql: &impl Reader, id: TemplateId) -> Result<(i64, HashMap<String, i64>)> {
    let periods = Entity::find().filter(Column::TemplateId.eq(id.0)).select_only();
    let rows: Vec<(String, i64)> = periods.columns([Column::Period, Column::Viewers]).into_tuple().all(sql).await?;
    let mut by_day = HashMap::from_iter(rows);
    Ok((by_day.remove(ALL_TIME).unwrap_or(0), by_day))
}
