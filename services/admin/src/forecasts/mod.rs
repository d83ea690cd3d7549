//! Forecasts: what a template that is not saved would have cost on past orders.

pub mod panel;
mod sample;

use actix_web::web::{Data, Json, Path};
use actix_web::{get, post};
use auth::{MarketerAccess, ReportAccess, ShopAccess};
use chrono::{DateTime, Utc};
use domain::Invalid;
use domain::id::{ForecastId, TemplateId};
use domain::input::Time;
use domain::offers::draft::TemplateDraft;
use domain::reporting::forecast::Forecast;
use domain::time_zone::TimeZone;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::openapi::Routes;
use service_kit::http::reply::Reply;
use store::reporting::forecasts;
use store::reporting::forecasts::Draft;
use store::{Database, Outcome};
use utoipa::ToSchema;

use crate::shops;
use crate::unsaved::{MAX_DRAFT_BYTES, unsaved_template};

pub fn routes(routes: &mut Routes) {
    routes.service(create_forecast).service(get_forecast);
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewForecast {
    /// As for creating it. Its start and its end make no difference here.
    pub template: Option<TemplateDraft>,
    /// In place of `template`: one that is saved, such as a draft. It is given its whole stock and budget.
    #[schema(value_type = Option<Uuid>)]
    pub template_id: Option<TemplateId>,
    /// The orders from this time on.
    pub from: Time,
    /// Exclusive.
    pub to: Time,
    /// The zone of `runs_out_on`. UTC when left out.
    pub time_zone: Option<TimeZone>,
}

/// Starts pricing past orders with a template, which need not be saved. Nothing is written but the forecast.
#[service_kit::route(
    tag = "forecasts",
    request_body = NewForecast,
    responses((status = 202, description = "The forecast, which is yet to run.", body = Forecast)),
    refusals(shop_not_found, template_not_found, too_many_forecasts),
    example(
        body = concat!(
            r#"{"template": {"name": "Autumn", "currency": "EUR", "discount": {"type": "percent_off", "#,
            r#""basis_points": 500}, "stock": 1000, "ends_at": "2999-01-01T00:00:00Z"}, "#,
            r#""from": "2026-01-01T00:00:00Z", "to": "2027-01-01T00:00:00Z"}"#,
        ),
        gives = "FORECAST",
    ),
)]
#[post("/forecasts")]
async fn create_forecast(
    caller: MarketerAccess,
    db: Data<Database>,
    key: IdempotencyKey,
    body: JsonBody<NewForecast, MAX_DRAFT_BYTES>,
) -> Result<Reply<Forecast>, Problem> {
    create(&db, &caller, &key, &body.0).await.map(Reply)
}

pub async fn create(
    db: &Database,
    caller: &ShopAccess,
    key: &IdempotencyKey,
    request: &NewForecast,
) -> Result<Outcome<Forecast>, Problem> {
    let create = |txn| async move {
        let draft = match (&request.template, request.template_id) {
            (Some(body), None) => draft_of(caller, body, db.now())?,
            (None, Some(id)) => saved(&txn, caller, id).await?,
            _ => return Err(Invalid::new("template", "give either `template` or `template_id`").into()),
        };
        let period = request.from.get()..request.to.get();
        if period.is_empty() {
            return Err(Invalid::new("to", "must be after from").into());
        }
        shops::check_exists(&txn, draft.template.terms.shop_id.as_deref()).await?;
        Outcome::accepted(forecasts::insert(&txn, &draft, &period, request.time_zone.unwrap_or_default()).await?)
    };
    Ok(db.write_once(caller.idempotency(key, request)?, create).await?)
}

async fn saved(txn: &store::Txn, caller: &ShopAccess, id: TemplateId) -> store::Result<Draft> {
    let template = crate::template_lookup::find_own(txn, caller, id).await?;
    let skus = store::offers::templates::scan::listed(txn, vec![id], None).await?.remove(&id);
    Ok(Draft { template: domain::offers::template::Template { issued: 0, budget_used: 0, ..template }, skus })
}

pub fn draft_of(caller: &ShopAccess, draft: &TemplateDraft, now: DateTime<Utc>) -> store::Result<Draft> {
    Ok(Draft { template: unsaved_template(caller, draft, "template", None, now)?, skus: draft.listed_skus() })
}

/// Reads a forecast. It is kept for 7 days.
#[service_kit::route(
    tag = "forecasts",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The forecast.", body = Forecast)),
    refusals(forecast_not_found),
    example(id = "$FORECAST"),
)]
#[get("/forecasts/{id}")]
async fn get_forecast(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<ForecastId>,
) -> Result<Json<Forecast>, Problem> {
    Ok(Json(find(&db, &caller, *id).await?))
}

async fn find(db: &Database, caller: &ShopAccess, id: ForecastId) -> store::Result<Forecast> {
    forecasts::find(db, caller.scope(), id).await
}
