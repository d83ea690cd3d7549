//! The audit trail: who changed what, recorded in the transaction of the change.

use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, get};
use auth::{Caller, ShopAccess};
use chrono::{DateTime, SecondsFormat, Utc};
use domain::input::{ExternalId, Time};
use domain::template::Template;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryTrait, Select};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell, wants_csv};
use domain::page::{Limit, Page};
use service_kit::http::query::Query;
use store::tables::audit_record::{Column, Entity, Model};
use store::tables::distribution;
use store::{Database, Txn, sql};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

/// A change to one resource.
pub struct Action<'a> {
    name: &'a str,
    resource_id: String,
    shop_id: Option<&'a str>,
    template_id: Option<Uuid>,
}

impl<'a> Action<'a> {
    pub fn new(name: &'a str, resource_id: impl ToString, shop_id: Option<&'a str>) -> Self {
        Self { name, resource_id: resource_id.to_string(), shop_id, template_id: None }
    }

    /// A change to a template, or to one of its coupons or codes.
    pub fn in_template(name: &'a str, resource_id: Uuid, template: &'a Template) -> Self {
        Self { template_id: Some(template.id), ..Self::new(name, resource_id, template.terms.shop_id.as_deref()) }
    }

    pub fn on_distribution(name: &'a str, row: &'a distribution::Model) -> Self {
        Self { template_id: Some(row.template_id), ..Self::new(name, row.id, row.shop_id.as_deref()) }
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
            template_id: self.template_id,
            details: details.unwrap_or_else(|| "{}".to_owned()),
            created_at: store::now(),
        };
        Ok(sql::insert(txn, [row]).await?)
    }
}

#[derive(Serialize, ToSchema)]
pub struct AuditRecord {
    pub id: Uuid,
    /// `<resource>.<past tense>`, such as `template.paused`.
    pub action: String,
    pub resource_id: String,
    /// The template that the resource is, or belongs to.
    pub template_id: Option<Uuid>,
    /// The shop whose resource changed.
    pub shop_id: Option<String>,
    /// The key that made the change.
    pub key_id: Uuid,
    pub role: String,
    /// What was asked for.
    #[schema(value_type = Object)]
    pub details: serde_json::Value,
    pub created_at: DateTime<Utc>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditQuery {
    #[param(value_type = Option<String>)]
    pub resource_id: Option<ExternalId>,
    /// Changes to this template, and to its coupons, codes and distributions.
    pub template_id: Option<Uuid>,
    #[param(value_type = Option<DateTime<Utc>>)]
    pub from: Option<Time>,
    /// Exclusive.
    #[param(value_type = Option<DateTime<Utc>>)]
    pub to: Option<Time>,
    #[serde(default)]
    pub limit: Limit,
    pub cursor: Option<Uuid>,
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
    if !wants_csv(&request) {
        return Ok(HttpResponse::Ok().json(list(&db, &caller, &query).await?));
    }
    let header = ["id", "created_at", "action", "resource_id", "shop_id", "key_id", "role", "details", "template_id"];
    let records = matching(&caller, &query);
    let pages = async move |cursor| {
        let page = sql::newest_first(&**db, records.clone(), Column::Id, cursor, Limit::EXPORT).await?;
        Ok(page.for_export(|row| row.id, csv_row))
    };
    stream_csv("audit.csv", header, query.cursor, pages).await
}

pub async fn list(db: &Database, caller: &ShopAccess, query: &AuditQuery) -> store::Result<Page<AuditRecord>> {
    sql::newest_first(db, matching(caller, query), Column::Id, query.cursor, query.limit).await?.try_map(view)
}

fn matching(caller: &ShopAccess, query: &AuditQuery) -> Select<Entity> {
    caller
        .own(Entity::find(), Column::ShopId)
        .apply_if(query.resource_id.as_ref(), |select, id| select.filter(Column::ResourceId.eq(id.as_str())))
        .apply_if(query.template_id, |select, id| select.filter(Column::TemplateId.eq(id)))
        .apply_if(query.from, |select, from| select.filter(Column::CreatedAt.gte(from.get())))
        .apply_if(query.to, |select, to| select.filter(Column::CreatedAt.lt(to.get())))
}

fn view(row: Model) -> store::Result<AuditRecord> {
    Ok(AuditRecord {
        id: row.id,
        action: row.action,
        resource_id: row.resource_id,
        template_id: row.template_id,
        shop_id: row.shop_id,
        key_id: row.key_id,
        role: row.role,
        details: serde_json::from_str(&row.details)?,
        created_at: row.created_at,
    })
}

fn csv_row(row: Model) -> [String; 9] {
    [
        row.id.to_string(),
        row.created_at.to_rfc3339_opts(SecondsFormat::Micros, true),
        row.action,
        text_cell(&row.resource_id),
        text_cell(&row.shop_id.unwrap_or_default()),
        row.key_id.to_string(),
        row.role,
        row.details,
        row.template_id.map(|id| id.to_string()).unwrap_or_default(),
    ]
}
