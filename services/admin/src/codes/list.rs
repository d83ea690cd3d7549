use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::web::{Data, Path};
use actix_web::{HttpRequest, HttpResponse, get};
use auth::ShopAccess;
use domain::code::Code;
use domain::template::Template;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryTrait, Select};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell, wants_csv};
use domain::page::{Limit, Page};
use service_kit::http::query::Query;
use store::tables::code::{Column, Entity, Model};
use store::tables::code_batch;
use store::{Database, codes, sql};
use utoipa::IntoParams;
use uuid::Uuid;

use super::PromoCode;

/// How many of the template's codes were still to be generated when the reply began.
const CODES_PENDING: HeaderName = HeaderName::from_static("couponry-codes-pending");

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CodeQuery {
    #[param(value_type = Option<String>)]
    pub code: Option<Code>,
    pub batch_id: Option<Uuid>,
    #[serde(default)]
    pub limit: Limit,
    pub cursor: Option<Uuid>,
}

/// Lists a template's codes, newest first. With `Accept: text/csv` it streams all that match.
///
/// The header `Couponry-Codes-Pending` says how many are still to be generated.
#[utoipa::path(tag = "codes", params(CodeQuery), responses(
    (status = 200, description = "A page, or the file.", content((Page<PromoCode> = "application/json"), (String = "text/csv"))),
))]
#[get("/templates/{id}/codes")]
pub async fn list_codes(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<Uuid>,
    request: HttpRequest,
    query: Query<CodeQuery>,
) -> Result<HttpResponse, Problem> {
    let codes = TemplateCodes::find(&db, &caller, *id, query.0).await?;
    let mut reply =
        if wants_csv(&request) { codes.export(&db).await? } else { HttpResponse::Ok().json(codes.page(&db).await?) };
    reply.headers_mut().insert(CODES_PENDING, HeaderValue::from(codes.pending));
    Ok(reply)
}

/// The codes of one template that match a query.
pub struct TemplateCodes {
    pub template: Template,
    /// How many are still to be generated.
    pub pending: i64,
    matching: Select<Entity>,
    query: CodeQuery,
}

impl TemplateCodes {
    pub async fn find(db: &Database, caller: &ShopAccess, id: Uuid, query: CodeQuery) -> store::Result<Self> {
        let template = crate::templates::find_own(db, caller, id).await?;
        let mut matching = Entity::find()
            .filter(Column::TemplateId.eq(id))
            .apply_if(query.batch_id, |select, batch| select.filter(Column::BatchId.eq(batch)));
        if let Some(code) = &query.code {
            matching = matching.filter(Column::Id.is_in(codes::ids_ever_spelt(db, code).await?));
        }
        Ok(Self { template, pending: pending(db, id).await?, matching, query })
    }

    pub async fn page(&self, db: &Database) -> store::Result<Page<PromoCode>> {
        let rows =
            sql::newest_first(db, self.matching.clone(), Column::Id, self.query.cursor, self.query.limit).await?;
        Ok(rows.map(PromoCode::from))
    }

    pub async fn export(&self, db: &Database) -> Result<HttpResponse, Problem> {
        let (db, matching) = (db.clone(), self.matching.clone());
        let pages = async move |cursor| {
            let page = sql::newest_first(&db, matching.clone(), Column::Id, cursor, Limit::EXPORT).await?;
            Ok(page.for_export(|row| row.id, csv_row))
        };
        let file_name = format!("codes-{}.csv", self.template.id);
        stream_csv(&file_name, ["code", "status", "used_by", "id"], self.query.cursor, pages).await
    }
}

async fn pending(db: &Database, template_id: Uuid) -> store::Result<i64> {
    let unfinished = code_batch::Entity::find().filter(Expr::cust("generated < requested"));
    let batches = unfinished.filter(code_batch::Column::TemplateId.eq(template_id)).all(db).await?;
    Ok(batches.iter().map(|batch| batch.requested - batch.generated).sum())
}

fn csv_row(row: Model) -> [String; 4] {
    let code = PromoCode::from(row);
    [
        text_cell(&code.code),
        code.status.as_ref().to_owned(),
        text_cell(&code.used_by.unwrap_or_default()),
        code.id.to_string(),
    ]
}
