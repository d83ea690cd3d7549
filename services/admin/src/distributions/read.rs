use std::collections::HashMap;

use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::{ReportAccess, ShopAccess};
use domain::files::distribution::{Distribution, DistributionRecord, DistributionStatus};
use domain::id::{DistributionId, TemplateId};
use domain::offers::template::Template;
use domain::page::{Limit, Page};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::files::distributions;
use utoipa::IntoParams;

/// Reads a distribution's progress.
#[service_kit::route(
    tag = "distributions",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The distribution.", body = Distribution)),
    refusals(distribution_not_found),
    example(id = "$DISTRIBUTION"),
)]
#[get("/distributions/{id}")]
pub async fn get_distribution(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<DistributionId>,
) -> Result<Json<Distribution>, Problem> {
    Ok(Json(view(&db, &find_own(&db, &caller, *id).await?).await?))
}

pub async fn view(db: &Database, record: &DistributionRecord) -> store::Result<Distribution> {
    distributions::view(db, record).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DistributionQuery {
    #[param(value_type = Option<Uuid>)]
    pub template_id: Option<TemplateId>,
    pub status: Option<DistributionStatus>,
    #[serde(default)]
    pub limit: Limit,
    #[param(value_type = Option<Uuid>)]
    pub cursor: Option<DistributionId>,
}

/// Lists distributions, newest first.
#[service_kit::route(
    tag = "distributions",
    params(DistributionQuery),
    responses((status = 200, description = "A page.", body = Page<Distribution>)),
)]
#[get("/distributions")]
pub async fn list_distributions(
    caller: ReportAccess,
    db: Data<Database>,
    query: Query<DistributionQuery>,
) -> Result<Json<Page<Distribution>>, Problem> {
    Ok(Json(list(&db, &caller, query.0).await?))
}

pub async fn list(db: &Database, caller: &ShopAccess, query: DistributionQuery) -> store::Result<Page<Distribution>> {
    distributions::list(db, caller.scope(), query.template_id, query.status, query.cursor, query.limit).await
}

pub async fn find_own(db: &Database, caller: &ShopAccess, id: DistributionId) -> store::Result<DistributionRecord> {
    distributions::find_own(db, caller.scope(), id).await
}

pub async fn templates_of(db: &Database, listed: &[Distribution]) -> store::Result<HashMap<TemplateId, Template>> {
    store::offers::templates::find_many(db, listed.iter().map(|one| one.template_id).collect()).await
}
