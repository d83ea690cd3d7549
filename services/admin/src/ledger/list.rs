use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, get};
use auth::ReportAccess;
use domain::orders::ledger::LedgerEntry;
use domain::page::Page;
use service_kit::Problem;
use service_kit::http::csv_export::{Amounts, wants_csv};
use service_kit::http::query::Query;
use store::Database;

use super::csv;
use super::entries::{LedgerQuery, SealedEntries};

/// Lists the ledger, oldest first. With `Accept: text/csv` it streams all that match. A shop sees every entry on its lines.
#[service_kit::route(
    tag = "ledger",
    params(LedgerQuery),
    responses(
        (status = 200, description = "A page, or the file.", content((Page<LedgerEntry> = "application/json"), (String = "text/csv"))),
    ),
    example(query = "order_id=1042"),
)]
#[get("/ledger")]
pub async fn list_ledger(
    caller: ReportAccess,
    db: Data<Database>,
    request: HttpRequest,
    query: Query<LedgerQuery>,
) -> Result<HttpResponse, Problem> {
    let entries = SealedEntries::find(&db, caller, query.0).await?;
    if wants_csv(&request) {
        return csv::stream(entries, Amounts::MinorUnits, "ledger.csv").await;
    }
    Ok(HttpResponse::Ok().json(entries.requested_page().await?))
}
