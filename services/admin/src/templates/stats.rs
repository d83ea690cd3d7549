use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::ShopAccess;
use domain::id::TemplateId;
use domain::offers::template::Template;
use domain::reporting::stats::TemplateStats;
use domain::time_zone::TimeZone;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::reporting::stats;
use utoipa::IntoParams;

use crate::template_lookup;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct StatsQuery {
    /// The zone whose days are meant. UTC when left out.
    #[serde(default)]
    #[param(value_type = Option<String>, example = "Europe/Berlin")]
    time_zone: TimeZone,
}

/// Reads what a template has issued, and what has been redeemed and spent, in all and by day.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path), StatsQuery),
    responses((status = 200, description = "The figures.", body = TemplateStats)),
    refusals(template_not_found),
    example(id = "$TEMPLATE"),
)]
#[get("/templates/{id}/stats")]
pub async fn get_stats(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    query: Query<StatsQuery>,
) -> Result<Json<TemplateStats>, Problem> {
    Ok(Json(stats(&db, &template_lookup::find_own(&**db, &caller, *id).await?, query.0.time_zone).await?))
}

pub async fn stats(db: &Database, template: &Template, zone: TimeZone) -> store::Result<TemplateStats> {
    stats::read(db, template, zone).await
}
