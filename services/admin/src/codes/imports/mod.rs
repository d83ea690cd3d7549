//! Importing codes from a file, and following what becomes of it.

mod reading;
mod upload;

use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, get, post};
use auth::{MarketerAccess, ReportAccess, ShopAccess};
use domain::Refusal;
use domain::files::code_import::{CodeImport, CodeRow, CodeRowReason};
use domain::id::{CodeImportId, TemplateId};
use domain::offers::template::Template;
use domain::page::{Limit, Page, PageQuery};
pub use reading::ImportQuery;
use serde_json::json;
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::csv_export::{stream_csv, text_cell};
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::openapi::Routes;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use store::files::imports;
use store::offers::templates::campaigns;
use store::{Database, Outcome, Reader, Txn};
pub use upload::upload;

use super::export;
use super::matching::{CodeQuery, TemplateCodes};
use crate::audit::Action;
use crate::template_lookup;

pub fn routes(routes: &mut Routes) {
    routes
        .service(upload::create_code_import)
        .service(list_code_imports)
        .service(get_code_import)
        .service(get_code_import_report)
        .service(get_imported_codes)
        .service(start_code_import);
}

pub async fn find_own(
    sql: &impl Reader,
    caller: &ShopAccess,
    id: CodeImportId,
) -> store::Result<(CodeImport, Template)> {
    let import = imports::find(sql, id).await?;
    let template = template_lookup::find_owning(sql, caller, "code_import", import.template_id).await?;
    Ok((import, template))
}

/// Lists a template's imports, newest first.
#[service_kit::route(
    tag = "codes",
    params(PageQuery, ("id" = Uuid, Path)),
    responses((status = 200, description = "A page.", body = Page<CodeImport>)),
    refusals(template_not_found),
    example(id = "$TEMPLATE"),
)]
#[get("/templates/{id}/code-imports")]
pub async fn list_code_imports(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    page: Query<PageQuery>,
) -> Result<Json<Page<CodeImport>>, Problem> {
    let template = template_lookup::find_own(&**db, &caller, *id).await?;
    Ok(Json(list(&db, &template, page.0.cursor.map(CodeImportId), page.0.limit).await?))
}

pub async fn list(
    db: &Database,
    template: &Template,
    cursor: Option<CodeImportId>,
    limit: Limit,
) -> store::Result<Page<CodeImport>> {
    imports::list(db, template.code_owners(), cursor, limit).await
}

/// Reads how far an import has come, and what was read from its file.
#[service_kit::route(
    tag = "codes",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The import.", body = CodeImport)),
    refusals(code_import_not_found),
    example(id = "$IMPORT"),
)]
#[get("/code-imports/{id}")]
pub async fn get_code_import(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<CodeImportId>,
) -> Result<Json<CodeImport>, Problem> {
    Ok(Json(find_own(&**db, &caller, *id).await?.0))
}

/// Streams every row that was not imported, so far, as `row,code,reason`.
#[service_kit::route(
    tag = "codes",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The report.", body = String, content_type = "text/csv")),
    refusals(code_import_not_found, report_expired),
    example(id = "$IMPORT"),
)]
#[get("/code-imports/{id}/report")]
pub async fn get_code_import_report(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<CodeImportId>,
) -> Result<HttpResponse, Problem> {
    find_own(&**db, &caller, *id).await?;
    stream_report(db, *id, &format!("code-import-{id}.csv")).await
}

pub async fn stream_report(db: Data<Database>, id: CodeImportId, file_name: &str) -> Result<HttpResponse, Problem> {
    let import = imports::find(&**db, id).await?;
    if import.skipped + import.rejected > 0 && imports::report_page(&**db, id, 0).await?.0.is_empty() {
        return Err(store::Error::from(Refusal::ReportExpired).into());
    }
    let line = |row: CodeRow| Some([row.row.to_string(), text_cell(&row.code), row.reason?.as_ref().to_owned()]);
    let pages = async move |from| {
        let (rows, next) = imports::report_page(&**db, id, from).await?;
        Ok((rows.into_iter().filter_map(line).collect(), next))
    };
    stream_csv(file_name, ["row", "code", "reason"], 0, pages).await
}

/// Streams the codes that an import has made, as they stand now, in the form of the list of codes.
#[service_kit::route(
    tag = "codes",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The codes.", body = String, content_type = "text/csv")),
    refusals(code_import_not_found),
    example(id = "$IMPORT"),
)]
#[get("/code-imports/{id}/codes")]
pub async fn get_imported_codes(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<CodeImportId>,
) -> Result<HttpResponse, Problem> {
    let (import, _) = find_own(&**db, &caller, *id).await?;
    stream_codes(&db, &caller, &import, &format!("codes-{id}.csv")).await
}

pub async fn stream_codes(
    db: &Database,
    caller: &ShopAccess,
    import: &CodeImport,
    file_name: &str,
) -> Result<HttpResponse, Problem> {
    let query = CodeQuery { batch_id: Some(import.id.0.into()), ..CodeQuery::default() };
    let single_use = TemplateCodes::find(db, caller, import.template_id, query).await?;
    let shared = TemplateCodes::find(db, caller, import.template_id, CodeQuery::default()).await?.shared_of(import.id);
    export::stream(file_name, vec![shared, single_use]).await
}

/// The start of the report, with rejected rows first: a file's harmless duplicates must not hide them.
pub async fn first_reported(db: &Database, import: &CodeImport, count: usize) -> store::Result<Vec<CodeRow>> {
    let mut first = imports::report_page(db, import.id, 0).await?.0;
    first.sort_by_key(|row| row.reason.is_some_and(CodeRowReason::is_skip));
    first.truncate(count);
    Ok(first)
}

/// Imports the codes of a dry run, with no second upload.
#[service_kit::route(
    tag = "codes",
    params(("id" = Uuid, Path)),
    responses((status = 202, description = "The import will run.", body = CodeImport)),
    refusals(code_import_not_found, not_startable, template_ended),
    example(id = "$IMPORT"),
)]
#[post("/code-imports/{id}/start")]
pub async fn start_code_import(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<CodeImportId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<CodeImport>, Problem> {
    start(&db, &caller, *id, &key).await.map(Reply)
}

pub async fn start(
    db: &Database,
    caller: &ShopAccess,
    id: CodeImportId,
    key: &IdempotencyKey,
) -> Result<Outcome<CodeImport>, Problem> {
    let start = |txn: Txn| async move {
        let (_, template) = find_own(&txn, caller, id).await?;
        if campaigns::has_dead_codes(&txn, &template).await? {
            return Err(Refusal::TemplateEnded.into());
        }
        let import = imports::start(&txn, id).await?;
        Action::in_template("code_import.started", id, &template)
            .record(&txn, caller, &json!({"rows": import.rows}))
            .await?;
        Outcome::accepted(import)
    };
    Ok(db.write_once(caller.idempotency(key, &())?, start).await?)
}
