use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::ShopAccess;
use domain::id::{CodeBatchId, TemplateId};
use domain::page::{Page, PageQuery};
use domain::promo_code::CodeBatch;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::{Database, Error, codes};

use crate::templates::{find_own, find_owning};

const RESOURCE: &str = "code_batch";

/// Reads how far the generating of single-use codes has come.
#[utoipa::path(tag = "codes", responses((status = 200, description = "The batch.", body = CodeBatch)))]
#[get("/code-batches/{id}")]
pub async fn get_code_batch(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<String>,
) -> Result<Json<CodeBatch>, Problem> {
    // Parsed here, because the refusal of a malformed path takes its code from the path, and would say `code-batche`.
    let id = id.parse().map_err(|_| Error::NotFound(RESOURCE))?;
    Ok(Json(find(&db, &caller, id).await?))
}

/// Lists a template's batches of single-use codes, newest first.
#[utoipa::path(tag = "codes", params(PageQuery, ("id" = Uuid, Path)), responses(
    (status = 200, description = "A page.", body = Page<CodeBatch>),
))]
#[get("/templates/{id}/code-batches")]
pub async fn list_code_batches(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    page: Query<PageQuery>,
) -> Result<Json<Page<CodeBatch>>, Problem> {
    find_own(&**db, &caller, *id).await?;
    Ok(Json(codes::manage::list_batches(&**db, *id, page.0.cursor.map(CodeBatchId), page.0.limit).await?))
}

async fn find(db: &Database, caller: &ShopAccess, id: CodeBatchId) -> store::Result<CodeBatch> {
    let batch = codes::manage::find_batch(db, id).await?.ok_or(Error::NotFound(RESOURCE))?;
    find_owning(db, caller, RESOURCE, batch.template_id).await?;
    Ok(batch)
}
