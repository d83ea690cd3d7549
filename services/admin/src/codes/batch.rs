use actix_web::web::{Data, Json, Path};
use actix_web::{get, post};
use auth::{MarketerAccess, ReportAccess, ShopAccess};
use domain::id::{CodeBatchId, TemplateId};
use domain::offers::promo_code::CodeBatch;
use domain::offers::template::Template;
use domain::page::{Limit, Page, PageQuery};
use serde_json::json;
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use store::offers::codes;
use store::{Database, Error, Outcome, Reader};

use crate::audit::Action;
use crate::template_lookup::{find_own, find_owning};

const RESOURCE: &str = "code_batch";

/// Reads how far the generating of single-use codes has come.
#[service_kit::route(
    tag = "codes",
    responses((status = 200, description = "The batch.", body = CodeBatch)),
    refusals(code_batch_not_found),
    example(id = "$BATCH"),
)]
#[get("/code-batches/{id}")]
pub async fn get_code_batch(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<String>,
) -> Result<Json<CodeBatch>, Problem> {
    Ok(Json(find(&**db, &caller, parse(&id)?).await?.0))
}

/// Stops the generating of a batch. The codes that it has so far still work.
#[service_kit::route(
    tag = "codes",
    responses((status = 200, description = "The batch.", body = CodeBatch)),
    refusals(code_batch_not_found),
    example(id = "$BATCH"),
)]
#[post("/code-batches/{id}/cancel")]
pub async fn cancel_code_batch(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<String>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<CodeBatch>, Problem> {
    cancel(&db, &caller, parse(&id)?, &key).await.map(Reply)
}

pub async fn cancel(
    db: &Database,
    caller: &ShopAccess,
    id: CodeBatchId,
    key: &IdempotencyKey,
) -> Result<Outcome<CodeBatch>, Problem> {
    let cancel = |txn| async move {
        let (batch, template) = find(&txn, caller, id).await?;
        if codes::generate::cancel(&txn, id).await? {
            let action = Action::in_template("code_batch.cancelled", id, &template);
            action.record(&txn, caller, &json!({"count": batch.count})).await?;
        }
        Outcome::done(find(&txn, caller, id).await?.0)
    };
    Ok(db.write_once(caller.idempotency(key, &())?, cancel).await?)
}

/// Lists a template's batches of single-use codes, newest first.
#[service_kit::route(
    tag = "codes",
    params(PageQuery, ("id" = Uuid, Path)),
    responses((status = 200, description = "A page.", body = Page<CodeBatch>)),
    refusals(template_not_found),
    example(id = "$TEMPLATE"),
)]
#[get("/templates/{id}/code-batches")]
pub async fn list_code_batches(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    page: Query<PageQuery>,
) -> Result<Json<Page<CodeBatch>>, Problem> {
    let template = find_own(&**db, &caller, *id).await?;
    Ok(Json(list(&db, &template, page.0.cursor.map(CodeBatchId), page.0.limit).await?))
}

pub async fn list(
    db: &Database,
    template: &Template,
    cursor: Option<CodeBatchId>,
    limit: Limit,
) -> store::Result<Page<CodeBatch>> {
    codes::manage::list_batches(db, &template.code_owners(), cursor, limit).await
}

pub async fn find_in(db: &Database, template: &Template, id: CodeBatchId) -> store::Result<CodeBatch> {
    let batch = codes::manage::find_batch(db, id).await?;
    batch.filter(|batch| template.code_owners().contains(&batch.template_id)).ok_or(Error::NotFound(RESOURCE))
}

/// How many single-use codes the template's batches have asked for.
pub async fn count_requested(db: &Database, template: &Template) -> store::Result<i64> {
    codes::manage::count_requested(db, &template.code_owners()).await
}

/// The refusal of a malformed path takes its code from the path, and would say `code-batche`.
fn parse(id: &str) -> store::Result<CodeBatchId> {
    id.parse().map_err(|_| Error::NotFound(RESOURCE))
}

async fn find(sql: &impl Reader, caller: &ShopAccess, id: CodeBatchId) -> store::Result<(CodeBatch, Template)> {
    let batch = codes::manage::find_batch(sql, id).await?.ok_or(Error::NotFound(RESOURCE))?;
    let template = find_owning(sql, caller, RESOURCE, batch.template_id).await?;
    Ok((batch, template))
}
