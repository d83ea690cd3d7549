use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, get};
use auth::ShopAccess;
use domain::id::RedemptionId;
use domain::orders::redemption::Redemption;
use domain::page::Page;
use service_kit::Problem;
use service_kit::http::csv_export::wants_csv;
use service_kit::http::large_page::stream_page;
use service_kit::http::query::Query;
use store::Database;
use store::orders::redemptions;

use super::export::Export;
use super::search::Search;
use crate::template_lookup::find_own;

/// Lists redemptions, newest first. A shop sees its own lines of the orders that it has a part in. With `Accept: text/csv` it
/// streams all that match.
#[service_kit::route(
    tag = "support",
    params(Search),
    responses(
        (status = 200, description = "A page, or the file.", content((Page<Redemption> = "application/json"), (String = "text/csv"))),
    ),
    refusals(template_not_found),
    example(query = "order_id=1042"),
)]
#[get("/redemptions")]
pub async fn list_redemptions(
    caller: ShopAccess,
    db: Data<Database>,
    request: HttpRequest,
    search: Query<Search>,
) -> Result<HttpResponse, Problem> {
    if wants_csv(&request) {
        check_template(&db, &caller, &search.0).await?;
        return Export::for_api(&db, &caller).of_redemptions(&caller, search.0, "redemptions.csv").await;
    }
    stream_page(search.0.limit, async move |after, limit| {
        let cursor = after.map_or(search.0.cursor, |id| id.parse().ok());
        find_redemptions(&db, &caller, Search { cursor, limit, ..search.0.clone() }).await
    })
    .await
}

pub async fn find_redemptions(db: &Database, caller: &ShopAccess, search: Search) -> store::Result<Page<Redemption>> {
    check_template(db, caller, &search).await?;
    let filter = search.filter(db, caller).await?;
    redemptions::search::list(db, caller.scope(), filter, search.cursor.map(RedemptionId), search.limit).await
}

/// Otherwise a shop could learn which of its orders used a rival's coupons.
async fn check_template(db: &Database, caller: &ShopAccess, search: &Search) -> store::Result<()> {
    let Some(id) = search.template_id else { return Ok(()) };
    find_own(db, caller, id).await.map(drop)
}
