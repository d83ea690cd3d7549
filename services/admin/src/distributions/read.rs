use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, get};
use auth::ShopAccess;
use domain::distribution::{Distribution, DistributionStatus, Row};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QueryTrait};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell};
use service_kit::http::page::{Limit, Page};
use service_kit::http::query::Query;
use store::tables::distribution::{Column, Entity};
use store::tables::distribution_report;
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
    Ok(Json(super::find_own(&db, &caller, *id).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct DistributionQuery {
    template_id: Option<Uuid>,
    status: Option<DistributionStatus>,
    #[serde(default)]
    limit: Limit,
    cursor: Option<Uuid>,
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
    let query = query.0;
    let select = caller
        .own(Entity::find(), Column::ShopId)
        .filter(Column::Status.is_not_null())
        .apply_if(query.template_id, |select, id| select.filter(Column::TemplateId.eq(id)))
        .apply_if(query.status, |select, status| select.filter(Column::Status.eq(status.as_ref())));
    let rows = sql::newest_first(&**db, select, Column::Id, query.cursor, query.limit).await?;
    Ok(Json(rows.try_map(|row| distributions::from_row(&row))?))
}

/// Streams every row that was not granted, so far, as `row,customer_id,reason`.
#[utoipa::path(tag = "distributions", responses((status = 200, description = "The report.", body = String, content_type = "text/csv")))]
#[get("/distributions/{id}/report")]
pub async fn get_report(caller: ShopAccess, db: Data<Database>, id: Path<Uuid>) -> Result<HttpResponse, Problem> {
    let id = super::find_own(&db, &caller, *id).await?.id;
    let pages = async move |from| Ok(report_page(&db, id, from).await?);
    stream_csv(&format!("distribution-{id}.csv"), ["row", "customer_id", "reason"], 0, pages).await
}

async fn report_page(db: &Database, id: Uuid, from_chunk: i32) -> store::Result<(Vec<[String; 3]>, Option<i32>)> {
    use distribution_report::{Column, Entity};
    let next = Entity::find().filter(Column::DistributionId.eq(id)).filter(Column::Number.gte(from_chunk));
    let Some(chunk) = next.order_by_asc(Column::Number).one(db).await? else { return Ok((Vec::new(), None)) };
    let line = |row: Row| {
        let reason = row.reason.map(|reason| reason.as_ref().to_owned());
        [row.number.to_string(), text_cell(&row.customer_id), reason.unwrap_or_default()]
    };
    let rows: Vec<Row> = serde_json::from_str(&chunk.content)?;
    Ok((rows.into_iter().map(line).collect(), Some(chunk.number + 1)))
}
