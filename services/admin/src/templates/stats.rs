use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::ShopAccess;
use domain::id::TemplateId;
use domain::offers::template::Template;
use domain::reporting::stats::TemplateStats;
use service_kit::Problem;
use store::Database;
use store::reporting::stats;

use crate::template_lookup;

/// Reads what a template has issued, and what has been redeemed and spent, in all and by day.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The figures.", body = TemplateStats)),
    refusals(template_not_found),
    example(id = "$TEMPLATE"),
)]
#[get("/templates/{id}/stats")]
pub async fn get_stats(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Result<Json<TemplateStats>, Problem> {
    Ok(Json(stats(&db, &template_lookup::find_own(&**db, &caller, *id).await?).await?))
}

pub async fn stats(db: &Database, template: &Template) -> store::Result<TemplateStats> {
    stats::read(db, template).await
}
