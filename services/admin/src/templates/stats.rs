//! A template's figures. What was redeemed comes from the ledger, so that confirming never writes to the template.

use std::collections::BTreeMap;

use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::ShopAccess;
use domain::template::Template;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};
use serde::Serialize;
use service_kit::Problem;
use store::tables::template_day;
use store::{Database, sql};
use utoipa::ToSchema;
use uuid::Uuid;

#[derive(Clone, Copy, Default, Serialize, ToSchema)]
pub struct Figures {
    /// Without those revoked since.
    pub issued: i64,
    /// Confirmed uses. A coupon that is refunded and spent again counts twice.
    pub redeemed: i64,
    /// Discount confirmed, less discount reversed.
    pub discount_spent: i64,
    pub discount_reversed: i64,
}

#[derive(Serialize, ToSchema)]
pub struct DayFigures {
    /// In UTC.
    #[schema(format = Date)]
    pub date: String,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Serialize, ToSchema)]
pub struct TemplateStats {
    pub template_id: Uuid,
    pub currency: String,
    #[serde(flatten)]
    pub figures: Figures,
    /// The days on which something happened, oldest first.
    pub days: Vec<DayFigures>,
}

/// Reads what a template has issued, and what has been redeemed and spent, in all and by day.
#[utoipa::path(tag = "templates", responses((status = 200, description = "The figures.", body = TemplateStats)))]
#[get("/templates/{id}/stats")]
pub async fn get_stats(caller: ShopAccess, db: Data<Database>, id: Path<Uuid>) -> Result<Json<TemplateStats>, Problem> {
    Ok(Json(stats(&db, &super::find_own(&**db, &caller, *id).await?).await?))
}

pub async fn stats(db: &Database, template: &Template) -> store::Result<TemplateStats> {
    let mut days = BTreeMap::<String, Figures>::new();
    for day in template_day::Entity::find().filter(template_day::Column::TemplateId.eq(template.id)).all(db).await? {
        days.entry(day.day).or_default().issued = day.issued;
    }
    let in_utc = if sql::is_postgres(db) { "occurred_at AT TIME ZONE 'UTC'" } else { "occurred_at" };
    let by_day = include_str!("redeemed_by_day.sql").replace("{occurred_at_in_utc}", in_utc);
    for row in db.query_all_raw(sql::statement(db, &by_day, [template.id.into()])).await? {
        let day = days.entry(row.try_get("", "day")?).or_default();
        day.redeemed = row.try_get("", "redeemed")?;
        day.discount_spent = row.try_get("", "spent")?;
        day.discount_reversed = row.try_get("", "reversed")?;
    }

    let sum = |figure: fn(&Figures) -> i64| days.values().map(figure).fold(0, i64::saturating_add);
    Ok(TemplateStats {
        template_id: template.id,
        currency: template.terms.currency.clone(),
        figures: Figures {
            issued: sum(|day| day.issued),
            redeemed: sum(|day| day.redeemed),
            discount_spent: sum(|day| day.discount_spent),
            discount_reversed: sum(|day| day.discount_reversed),
        },
        days: days.into_iter().map(|(date, figures)| DayFigures { date, figures }).collect(),
    })
}
