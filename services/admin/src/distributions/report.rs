//! The rows of a distribution that were not granted.

use actix_web::web::{Data, Path};
use actix_web::{HttpResponse, get};
use auth::ReportAccess;
use domain::Refusal;
use domain::files::distribution::{DistributionRecord, Row, RowReason};
use domain::id::DistributionId;
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell};
use store::Database;
use store::files::distributions::chunks;

use super::read::find_own;

/// For the first rows alone; each chunk is a read.
const CHUNKS_SEARCHED: usize = 50;

pub struct ReportedRow {
    pub number: u32,
    pub customer_id: String,
    pub reason: RowReason,
}

struct ReportPage {
    rows: Vec<ReportedRow>,
    /// The chunk to go on from; `None` on the last page.
    next_chunk: Option<i32>,
}

/// Streams every row that was not granted, so far, as `row,customer_id,reason`.
#[service_kit::route(
    tag = "distributions",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The report.", body = String, content_type = "text/csv")),
    refusals(distribution_not_found, report_expired),
    example(id = "$DISTRIBUTION"),
)]
#[get("/distributions/{id}/report")]
pub async fn get_report(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<DistributionId>,
) -> Result<HttpResponse, Problem> {
    let record = find_own(&db, &caller, *id).await?;
    stream_report(db, record, &format!("distribution-{id}.csv")).await
}

/// The API and the console serve the same file.
pub async fn stream_report(
    db: Data<Database>,
    record: DistributionRecord,
    file_name: &str,
) -> Result<HttpResponse, Problem> {
    let is_swept = record.dry_run && record.due_at.is_none() && record.skipped + record.rejected > 0;
    if is_swept && report_page(&db, &record, 0).await?.rows.is_empty() {
        return Err(store::Error::from(Refusal::ReportExpired).into());
    }
    let line = |row: ReportedRow| [row.number.to_string(), text_cell(&row.customer_id), row.reason.as_ref().to_owned()];
    let pages = async move |from| {
        let page = report_page(&db, &record, from).await?;
        Ok((page.rows.into_iter().map(line).collect(), page.next_chunk))
    };
    stream_csv(file_name, ["row", "customer_id", "reason"], 0, pages).await
}

/// The start of the report, with rejected rows first: a file's harmless duplicates must not hide them.
pub async fn first_reported(
    db: &Database,
    record: &DistributionRecord,
    count: usize,
) -> store::Result<Vec<ReportedRow>> {
    let (mut first, mut next_chunk) = (Vec::new(), Some(0));
    for _ in 0..CHUNKS_SEARCHED {
        let Some(from) = next_chunk else { break };
        let page = report_page(db, record, from).await?;
        next_chunk = page.next_chunk;
        first.extend(page.rows);
        first.sort_by_key(|row| row.reason.is_skip());
        first.truncate(count);
        let rejected = first.iter().filter(|row| !row.reason.is_skip()).count();
        if first.len() == count && (rejected == count || rejected as i64 == record.rejected) {
            break;
        }
    }
    Ok(first)
}

/// The reported rows of the first chunk from this one on that has any.
async fn report_page(db: &Database, record: &DistributionRecord, from: i32) -> store::Result<ReportPage> {
    let reported = |row: Row, reason| ReportedRow { number: row.number, customer_id: row.customer_id, reason };
    if let Some((number, rows)) = chunks::next_reported(db, record.id, from).await? {
        let rows = rows.into_iter().filter_map(|row| row.reason.map(|reason| reported(row, reason)));
        return Ok(ReportPage { rows: rows.collect(), next_chunk: Some(number + 1) });
    }
    let number = from.max(record.next_chunk);
    let Some(unserved) = chunks::find(db, record.id, number).await?.filter(|_| record.finished_at.is_some()) else {
        return Ok(ReportPage { rows: Vec::new(), next_chunk: None });
    };
    // A chunk that cannot be read is why a distribution fails; the chunks after it are still reported.
    let rows = unserved.decode().unwrap_or_default().into_iter().map(|row| {
        let reason = row.reason.unwrap_or(RowReason::Cancelled);
        reported(row, reason)
    });
    Ok(ReportPage { rows: rows.collect(), next_chunk: Some(number + 1) })
}
