//! What a template earned and cost.

pub mod csv;
pub mod page;
pub mod uplift;

use actix_web::web::{Data, Path};
use actix_web::{HttpRequest, HttpResponse, get};
use auth::ReportAccess;
use domain::Invalid;
use domain::id::TemplateId;
use domain::reporting::results::{Bound, Breakdown, Period, TemplateResults};
use domain::time_zone::TimeZone;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::csv_export::{Amounts, wants_csv};
use service_kit::http::query::Query;
use store::reporting::results::{read, roll_up};
use store::{Database, Error};
use utoipa::IntoParams;

#[derive(Clone, Copy, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ResultsQuery {
    /// The first day, such as `2031-03-01`, or a time on a quarter of an hour.
    #[param(value_type = Option<String>)]
    pub from: Option<Bound>,
    /// The last day, which is included; or a time on a quarter of an hour, which is not.
    #[param(value_type = Option<String>)]
    pub to: Option<Bound>,
    /// The zone whose days are meant. UTC when left out.
    #[serde(default)]
    #[param(value_type = Option<String>, example = "Europe/Berlin")]
    pub time_zone: TimeZone,
    /// `day` when left out.
    #[serde(default)]
    #[param(value_type = Option<Breakdown>, inline)]
    pub by: Breakdown,
}

/// Reads a template's orders, revenue and discount. With `Accept: text/csv` it gives the rows as a file. Of a platform
/// template, a shop can read the part that is on its own lines.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path), ResultsQuery),
    responses(
        (status = 200, description = "The results, or the file.", content((TemplateResults = "application/json"), (String = "text/csv"))),
    ),
    refusals(template_not_found),
    example(id = "$TEMPLATE", query = "time_zone=Europe/Berlin&by=day"),
)]
#[get("/templates/{id}/results")]
pub async fn get_results(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    request: HttpRequest,
    query: Query<ResultsQuery>,
) -> Result<HttpResponse, Problem> {
    let results = read(&db, &caller, *id, query.0).await?;
    if wants_csv(&request) {
        csv::stream(results, Amounts::MinorUnits, "results.csv").await
    } else {
        Ok(HttpResponse::Ok().json(results))
    }
}

pub async fn read(
    db: &Database,
    caller: &ReportAccess,
    id: TemplateId,
    query: ResultsQuery,
) -> store::Result<TemplateResults> {
    let template = &store::offers::templates::find(db, id).await?.ok_or(Error::NotFound("template"))?;
    let only_shop = caller.shop_id.as_deref().filter(|_| template.terms.shop_id.is_none());
    caller.check_owner("template", only_shop.or(template.terms.shop_id.as_deref()))?;
    if only_shop.is_some() && query.by == Breakdown::Code {
        return Err(Invalid::new("by", "cannot be code for a platform template, whose codes are the platform's").into());
    }
    let request = read::Request {
        template,
        only_shop,
        period: Period::new(query.from, query.to, query.time_zone)?,
        by: query.by,
    };
    read::of_template(db, &request, roll_up::catch_up(db, request.period.slots.end).await?).await
}
