//! Reading the audit trail, as pages or as a file.

use std::collections::HashMap;

use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, get};
use auth::ReportAccess;
use chrono::SecondsFormat;
use domain::id::{AuditRecordId, TemplateId};
use domain::identity::audit::AuditRecord;
use domain::input::{ExternalId, Time};
use domain::page::{Limit, Page};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell, wants_csv};
use service_kit::http::query::Query;
use store::files::{distributions, imports};
use store::identity::audit::Filter;
use store::{Database, ShopScope};
use utoipa::IntoParams;

const CSV_HEADER: [&str; 10] = [
    "id",
    "created_at",
    "action",
    "resource_id",
    "shop_id",
    "key_id",
    "role",
    "details",
    "template_id",
    "person_email",
];

#[derive(Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    #[param(value_type = Option<String>)]
    pub resource_id: Option<ExternalId>,
    /// Changes to this template, and to its coupons, codes and distributions.
    #[param(value_type = Option<Uuid>)]
    pub template_id: Option<TemplateId>,
    #[param(value_type = Option<DateTime<Utc>>)]
    pub from: Option<Time>,
    /// Exclusive.
    #[param(value_type = Option<DateTime<Utc>>)]
    pub to: Option<Time>,
    #[serde(default)]
    pub limit: Limit,
    #[param(value_type = Option<Uuid>)]
    pub cursor: Option<AuditRecordId>,
}

/// Lists changes, newest first. With `Accept: text/csv` it streams all that match.
#[service_kit::route(
    tag = "audit",
    params(AuditQuery),
    responses(
        (status = 200, description = "A page, or the file.", content((Page<AuditRecord> = "application/json"), (String = "text/csv"))),
    ),
    example(query = "template_id=$TEMPLATE"),
)]
#[get("/audit")]
pub async fn list_audit_records(
    caller: ReportAccess,
    db: Data<Database>,
    request: HttpRequest,
    query: Query<AuditQuery>,
) -> Result<HttpResponse, Problem> {
    let query = query.0;
    if !wants_csv(&request) {
        return Ok(HttpResponse::Ok().json(list(&db, &caller, &query).await?));
    }
    let first_cursor = query.cursor;
    let pages = async move |cursor| {
        let page = list(&db, &caller, &AuditQuery { cursor, limit: Limit::EXPORT, ..query.clone() }).await?;
        Ok(page.for_export(|record| record.id, csv_row))
    };
    stream_csv("audit.csv", CSV_HEADER, first_cursor, pages).await
}

pub async fn list(db: &Database, caller: &ReportAccess, query: &AuditQuery) -> store::Result<Page<AuditRecord>> {
    let filter = Filter {
        resource_id: query.resource_id.as_ref().map(ExternalId::as_str),
        template_id: query.template_id,
        from: query.from.map(Time::get),
        to: query.to.map(Time::get),
    };
    store::identity::audit::list(db, caller.scope(), filter, query.cursor, query.limit).await
}

fn csv_row(record: AuditRecord) -> [String; 10] {
    [
        record.id.to_string(),
        record.created_at.to_rfc3339_opts(SecondsFormat::Micros, true),
        record.action,
        text_cell(&record.resource_id),
        text_cell(&record.shop_id.unwrap_or_default()),
        record.key_id.to_string(),
        record.role,
        record.details.get().to_owned(),
        record.template_id.map(|id| id.to_string()).unwrap_or_default(),
        text_cell(&record.person.map(|person| person.email).unwrap_or_default()),
    ]
}

/// For each file that the records are about, by its id, how many codes or coupons have come of it so far.
pub async fn yields_of_files(db: &Database, records: &[AuditRecord]) -> store::Result<HashMap<String, i64>> {
    let mut yields = HashMap::new();
    for AuditRecord { action, resource_id, .. } in records {
        let found = match (action.as_str(), resource_id.parse::<uuid::Uuid>()) {
            ("code_import.created" | "code_import.started", Ok(id)) => {
                imports::find(db, id.into()).await.map(|import| import.imported)
            }
            ("distribution.created", Ok(id)) => {
                distributions::find_own(db, ShopScope::Everything, id.into()).await.map(|record| record.granted)
            }
            _ => continue,
        };
        match found {
            Err(store::Error::NotFound(_)) => {}
            found => _ = yields.insert(resource_id.clone(), found?),
        }
    }
    Ok(yields)
}
