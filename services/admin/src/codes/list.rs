use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::web::{Data, Path};
use actix_web::{HttpRequest, HttpResponse, get};
use auth::ShopAccess;
use domain::code::Code;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryTrait};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell, wants_csv};
use service_kit::http::page::{Limit, Page};
use service_kit::http::query::Query;
use store::tables::code::{Column, Entity, Model};
use store::tables::code_batch;
use store::{Database, codes, sql};
use utoipa::IntoParams;
use uuid::Uuid;

use super::PromoCode;

/// How many of the template's codes were still to be generated when the reply began.
const CODES_PENDING: HeaderName = HeaderName::from_static("couponry-codes-pending");

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct CodeQuery {
    #[param(value_type = Option<String>)]
    code: Option<Code>,
    batch_id: Option<Uuid>,
    #[serde(default)]
    limit: Limit,
    cursor: Option<Uuid>,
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
    let (id, query) = (crate::templates::find_own(&**db, &caller, *id).await?.id, query.0);
    let pending = pending(&db, id).await?;
    let mut select = Entity::find()
        .filter(Column::TemplateId.eq(id))
        .apply_if(query.batch_id, |select, batch| select.filter(Column::BatchId.eq(batch)));
    if let Some(code) = &query.code {
        select = select.filter(Column::Id.is_in(codes::ids_ever_spelt(&**db, code).await?));
    }

    let mut reply = if wants_csv(&request) {
        let pages = async move |cursor| {
            let page = sql::newest_first(&**db, select.clone(), Column::Id, cursor, Limit::EXPORT).await?;
            Ok(page.for_export(|row| row.id, csv_row))
        };
        stream_csv(&format!("codes-{id}.csv"), ["code", "status", "used_by", "id"], query.cursor, pages).await?
    } else {
        let page = sql::newest_first(&**db, select, Column::Id, query.cursor, query.limit).await?;
        HttpResponse::Ok().json(page.map(PromoCode::from))
    };
    reply.headers_mut().insert(CODES_PENDING, HeaderValue::from(pending));
    Ok(reply)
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
