use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::ShopAccess;
use domain::distribution::{Distribution, DistributionStatus};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryTrait};
use serde::Deserialize;
use service_kit::Problem;
use domain::page::{Limit, Page};
use service_kit::http::query::Query;
use store::tables::distribution::{Column, Entity};
use store::{Database, distributions, sql};
use utoipa::IntoParams;
use uuid::Uuid;

/// Reads a distribution's progress.
#[utoipa::path(tag = "distributions", responses((status = 200, description = "The distribution.", body = Distribution)))]
#[get("/distributions/{id}")]
pub async fn get_distribution(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<Uuid>,
) -> Result<Json<Distribution>, Problem> {
    Ok(Json(distributions::from_row(&super::find_own(&db, &caller, *id).await?)?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DistributionQuery {
    pub template_id: Option<Uuid>,
    pub status: Option<DistributionStatus>,
    #[serde(default)]
    pub limit: Limit,
    pub cursor: Option<Uuid>,
}

/// Lists distributions, newest first.
#[utoipa::path(tag = "distributions", params(DistributionQuery), responses(
    (status = 200, description = "A page.", body = Page<Distribution>),
))]
#[get("/distributions")]
pub async fn list_distributions(
    caller: ShopAccess,
    db: Data<Database>,
    query: Query<DistributionQuery>,
) -> Result<Json<Page<Distribution>>, Problem> {
    Ok(Json(list(&db, &caller, query.0).await?))
}

pub async fn list(db: &Database, caller: &ShopAccess, query: DistributionQuery) -> store::Result<Page<Distribution>> {
    let select = caller
        .own(Entity::find(), Column::ShopId)
        .filter(Column::Status.is_not_null())
        .apply_if(query.template_id, |select, id| select.filter(Column::TemplateId.eq(id)))
        .apply_if(query.status, |select, status| select.filter(Column::Status.eq(status.as_ref())));
    let rows = sql::newest_first(db, select, Column::Id, query.cursor, query.limit).await?;
    rows.try_map(|row| distributions::from_row(&row))
}
