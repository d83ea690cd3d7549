//! The rows of a distribution that were not granted.

use actix_web::web::{Data, Path};
use actix_web::{HttpResponse, get};
use auth::ShopAccess;
use domain::distribution::{Row, RowReason};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell};
use store::Database;
use store::tables::distribution::Model;
use store::tables::{distribution_chunk, distribution_report};
use uuid::Uuid;

/// For the first rows alone; each chunk is a read.
const CHUNKS_SEARCHED: usize = 50;

/// Streams every row that was not granted, so far, as `row,customer_id,reason`.
#[utoipa::path(tag = "distributions", responses((status = 200, description = "The report.", body = String, content_type = "text/csv")))]
#[get("/distributions/{id}/report")]
pub async fn get_report(caller: ShopAccess, db: Data<Database>, id: Path<Uuid>) -> Result<HttpResponse, Problem> {
    export_report(caller, db, id).await
}

pub async fn export_report(caller: ShopAccess, db: Data<Database>, id: Path<Uuid>) -> Result<HttpResponse, Problem> {
    let distribution = super::find_own(&db, &caller, *id).await?;
    let line = |(row, reason): (Row, RowReason)| {
        [row.number.to_string(), text_cell(&row.customer_id), reason.as_ref().to_owned()]
    };
    let pages = async move |from| {
        let (rows, next) = report_page(&db, &distribution, from).await?;
        Ok((rows.into_iter().map(line).collect(), next))
    };
    stream_csv(&format!("distribution-{id}.csv"), ["row", "customer_id", "reason"], 0, pages).await
}

/// The start of the report, with rejected rows first: a file's harmless duplicates must not hide them.
pub async fn first_reported(db: &Database, distribution: &Model, count: usize) -> store::Result<Vec<(Row, RowReason)>> {
    let (mut first, mut next) = (Vec::new(), Some(0));
    for _ in 0..CHUNKS_SEARCHED {
        let Some(from) = next else { break };
        let rows;
        (rows, next) = report_page(db, distribution, from).await?;
        first.extend(rows);
        first.sort_by_key(|(_, reason)| reason.is_skip());
        first.truncate(count);
        let rejected = first.iter().filter(|(_, reason)| !reason.is_skip()).count();
        if first.len() == count && (rejected == count || rejected as i64 == distribution.rejected) {
            break;
        }
    }
    Ok(first)
}

/// The reported rows of the first chunk from this one on that has any, and the chunk to go on from.
async fn report_page(
    db: &Database,
    distribution: &Model,
    from: i32,
) -> store::Result<(Vec<(Row, RowReason)>, Option<i32>)> {
    let served = distribution_report::Entity::find()
        .filter(distribution_report::Column::DistributionId.eq(distribution.id))
        .filter(distribution_report::Column::Number.gte(from))
        .order_by_asc(distribution_report::Column::Number);
    if let Some(chunk) = served.one(db).await? {
        let rows = serde_json::from_str::<Vec<Row>>(&chunk.content)?.into_iter();
        return Ok((rows.filter_map(|row| row.reason.map(|reason| (row, reason))).collect(), Some(chunk.number + 1)));
    }
    let number = from.max(distribution.next_chunk);
    let unserved = distribution_chunk::Entity::find_by_id((distribution.id, number)).one(db).await?;
    let Some(chunk) = unserved.filter(|_| distribution.finished_at.is_some()) else { return Ok((Vec::new(), None)) };
    // A chunk that cannot be read is why a distribution fails; the chunks after it are still reported.
    let rows = serde_json::from_str::<Vec<Row>>(&chunk.content).unwrap_or_default();
    Ok((rows.into_iter().map(|row| (row, RowReason::Cancelled)).collect(), Some(number + 1)))
}
