//! A template's figures. What was redeemed comes from the results, and from the ledger's entries that those do not have
//! yet, so that confirming never writes to the template.

use std::collections::BTreeMap;

use db::shards::waiting;
use db::sql;
use domain::offers::template::Template;
use domain::reporting::results::Slot;
use domain::reporting::stats::{DayFigures, Figures, TemplateStats};
use domain::time_zone::TimeZone;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect};

use crate::discovery::viewers;
use crate::offers::tables::template_slot::{Column, Entity};
use crate::orders::ledger;
use crate::reporting::results;
use crate::{Database, Reader, Result};

pub async fn read(db: &Database, template: &Template, zone: TimeZone) -> Result<TemplateStats> {
    // A wait within the moment would come too late for it.
    if db.is_sharded() {
        db.execute_raw(waiting::on_every_shard_of("ledger_entries")).await?;
    }
    db.at_one_moment(async |txn| read_in(txn, template, zone).await).await
}

async fn read_in(sql: &impl Reader, template: &Template, zone: TimeZone) -> Result<TemplateStats> {
    let (id, mut days) = (template.id, BTreeMap::<String, Figures>::new());
    let (unique_viewers, viewers_by_day) = viewers::counts(sql, id).await?;
    for (day, viewers) in viewers_by_day {
        days.entry(day).or_default().unique_viewers = viewers;
    }
    let day_of = |slot| Slot(slot).date_in(zone).to_string();
    let slots =
        Entity::find().filter(Column::TemplateId.eq(id.0)).select_only().columns([Column::Slot, Column::Issued]);
    for (slot, issued) in slots.into_tuple::<(i64, i64)>().all(sql).await? {
        days.entry(day_of(slot)).or_default().issued += issued;
    }
    for (date, sums) in results::read::days(sql, template, zone).await? {
        if sums.orders > 0 || sums.discount_reversed > 0 || sums.discount != 0 {
            let day = days.entry(date.to_string()).or_default();
            (day.redeemed, day.discount_spent, day.discount_reversed) =
                (sums.orders, sums.discount, sums.discount_reversed);
        }
    }
    let first_left = ledger::first_id_at(results::roll_up::added_until(sql).await?);
    let seconds = match sql::is_postgres(sql) {
        true => "CAST(floor(extract(epoch FROM occurred_at)) AS bigint)",
        false => "unixepoch(occurred_at)",
    };
    let redeemed = include_str!("redeemed_by_slot.sql").replace("{seconds}", seconds);
    for row in sql.query_all_raw(sql::statement(sql, &redeemed, [id.0.into(), first_left.into()])).await? {
        let day = days.entry(day_of(row.try_get("", "slot")?)).or_default();
        day.redeemed = day.redeemed.saturating_add(row.try_get("", "redeemed")?);
        day.discount_spent = day.discount_spent.saturating_add(row.try_get("", "spent")?);
        day.discount_reversed = day.discount_reversed.saturating_add(row.try_get("", "reversed")?);
    }
    let days = days.into_iter().map(|(date, figures)| DayFigures { date, figures }).collect();
    Ok(TemplateStats::new(template, days, unique_viewers))
}
