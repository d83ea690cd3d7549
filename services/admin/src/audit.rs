//! The audit trail: who changed what, recorded in the transaction of the change.

use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, get};
use auth::{Caller, ShopAccess};
use chrono::{DateTime, SecondsFormat, Utc};
use domain::input::{ExternalId, Time};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryTrait};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell, wants_csv};
use service_kit::http::page::{Limit, Page};
use service_kit::http::query::Query;
use store::tables::audit_record::{Column, Entity, Model};
use store::{Database, Txn, sql};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

/// A change to one resource.
pub struct Action<'a> {
    name: &'a str,
    resource_id: String,
    shop_id: Option<&'a str>,
}

impl<'a> Action<'a> {
    pub fn new(name: &'a str, resource_id: impl ToString, shop_id: Option<&'a str>) -> Self {
        Self { name, resource_id: resource_id.to_string(), shop_id }
    }

    pub async fn record(self, txn: &Txn, caller: &Caller, details: &impl Serialize) -> store::Result<()> {
        let details = Some(serde_json::to_string(details)?).filter(|json| json != "null");
        let row = Model {
            id: Uuid::now_v7(),
            key_id: caller.key_id,
            role: caller.role.as_ref().to_owned(),
            shop_id: self.shop_id.map(String::from),
            action: self.name.to_owned(),
            resource_id: self.resource_id,
            details: details.unwrap_or_else(|| "{}".to_owned()),
            created_at: store::now(),
        };
        Ok(sql::insert(txn, [row]).await?)
    }
}

#[derive(Serialize, ToSchema)]
struct AuditRecord {
    id: Uuid,
    /// `<resource>.<past tense>`, such as `template.paused`.
    action: String,
    resource_id: String,
    /// The shop whose resource changed.
    shop_id: Option<String>,
    /// The key that made the change.
    key_id: Uuid,
    role: String,
    /// What was asked for.
    #[schema(value_type = Object)]
    details: serde_json::Value,
    created_at: DateTime<Utc>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct AuditQuery {
    #[param(value_type = Option<String>)]
    resource_id: Option<ExternalId>,
    #[param(value_type = Option<DateTime<Utc>>)]
    from: Option<Time>,
    /// Exclusive.
    #[param(value_type = Option<DateTime<Utc>>)]
    to: Option<Time>,
    #[serde(default)]
    limit: Limit,
    cursor: Option<Uuid>,
}

/// Lists changes, newest first. With `Accept: text/csv` it streams all that match.
#[utoipa::path(tag = "audit", params(AuditQuery), responses(
    (status = 200, description = "A page, or the file.", content((Page<AuditRecord> = "application/json"), (String = "text/csv"))),
))]
#[get("/audit")]
pub async fn list_audit_records(
    caller: ShopAccess,
    db: Data<Database>,
    request: HttpRequest,
    query: Query<AuditQuery>,
) -> Result<HttpResponse, Problem> {
    let query = query.0;
    let records = caller
        .own(Entity::find(), Column::ShopId)
        .apply_if(query.resource_id, |select, id| select.filter(Column::ResourceId.eq(id.as_str())))
        .apply_if(query.from, |select, from| select.filter(Column::CreatedAt.gte(from.get())))
        .apply_if(query.to, |select, to| select.filter(Column::CreatedAt.lt(to.get())));
    if wants_csv(&request) {
        let header = ["id", "created_at", "action", "resource_id", "shop_id", "key_id", "role", "details"];
        let pages = async move |cursor| {
            let page = sql::newest_first(&**db, records.clone(), Column::Id, cursor, Limit::EXPORT).await?;
            Ok(page.for_export(|row| row.id, csv_row))
        };
        return stream_csv("audit.csv", header, query.cursor, pages).await;
    }
    let page = sql::newest_first(&**db, records, Column::Id, query.cursor, query.limit).await?;
    Ok(HttpResponse::Ok().json(page.try_map(view)?))
}

fn view(row: Model) -> store::Result<AuditRecord> {
    Ok(AuditRecord {
        id: row.id,
        action: row.action,
        resource_id: row.resource_id,
        shop_id: row.shop_id,
        key_id: row.key_id,
        role: row.role,
        details: serde_json::from_str(&row.details)?,
        created_at: row.created_at,
    })
}

fn csv_row(row: Model) -> [String; 8] {
    [
        row.id.to_string(),
        row.created_at.to_rfc3339_opts(SecondsFormat::Micros, true),
        row.action,
        text_cell(&row.resource_id),
        text_cell(&row.shop_id.unwrap_or_default()),
        row.key_id.to_string(),
        row.role,
        row.details,
    ]
}
