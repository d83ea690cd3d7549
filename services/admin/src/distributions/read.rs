use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, get};
use auth::ShopAccess;
use domain::distribution::{Distribution, DistributionStatus, Row, RowReason};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QueryTrait};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell};
use service_kit::http::page::{Limit, Page};
use service_kit::http::query::Query;
use store::tables::distribution::{Column, Entity, Model};
use store::tables::{distribution_chunk, distribution_report};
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
    let distribution = super::find_own(&db, &caller, *id).await?;
    let file_name = format!("distribution-{id}.csv");
    let pages = async move |from| Ok(report_page(&db, &distribution, from).await?);
    stream_csv(&file_name, ["row", "customer_id", "reason"], 0, pages).await
}

/// The lines of the first chunk from this one on that has any, and the chunk to go on from.
async fn report_page(db: &Database, distribution: &Model, from: i32) -> store::Result<(Vec<[String; 3]>, Option<i32>)> {
    let line =
        |row: Row, reason: RowReason| [row.number.to_string(), text_cell(&row.customer_id), reason.as_ref().to_owned()];
    let served = distribution_report::Entity::find()
        .filter(distribution_report::Column::DistributionId.eq(distribution.id))
        .filter(distribution_report::Column::Number.gte(from))
        .order_by_asc(distribution_report::Column::Number);
    if let Some(chunk) = served.one(db).await? {
        let rows = serde_json::from_str::<Vec<Row>>(&chunk.content)?.into_iter();
        return Ok((
            rows.filter_map(|row| row.reason.map(|reason| line(row, reason))).collect(),
            Some(chunk.number + 1),
        ));
    }
    let number = from.max(distribution.next_chunk);
    let unserved = distribution_chunk::Entity::find_by_id((distribution.id, number)).one(db).await?;
    let Some(chunk) = unserved.filter(|_| distribution.finished_at.is_some()) else { return Ok((Vec::new(), None)) };
    // A chunk that cannot be read is why a distribution fails; the chunks after it are still reported.
    let rows = serde_json::from_str::<Vec<Row>>(&chunk.content).unwrap_or_default();
    Ok((rows.into_iter().map(|row| line(row, RowReason::Cancelled)).collect(), Some(number + 1)))
}
