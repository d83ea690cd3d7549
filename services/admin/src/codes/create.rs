use actix_web::web::{Data, Json, Path};
use actix_web::{get, post};
use auth::ShopAccess;
use chrono::{DateTime, Utc};
use domain::Refusal;
use domain::code::{Code, CodeCount};
use domain::template::{Template, TemplateStatus};
use sea_orm::EntityTrait;
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use store::tables::{code, code_batch};
use store::{Database, Error, Txn, codes, sql, templates};
use utoipa::ToSchema;
use uuid::Uuid;

use super::PromoCode;
use crate::audit::Action;
use crate::templates::{find_own, find_owning};

/// Either `code` or `count`.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCodes {
    /// One code that any customer may use.
    pub code: Option<Code>,
    /// This many single-use codes.
    pub count: Option<CodeCount>,
}

#[derive(Serialize, ToSchema)]
struct CodeBatch {
    id: Uuid,
    template_id: Uuid,
    status: BatchStatus,
    count: i64,
    generated: i64,
    created_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum BatchStatus {
    Running,
    Completed,
}

impl From<code_batch::Model> for CodeBatch {
    fn from(row: code_batch::Model) -> Self {
        Self {
            id: row.id,
            template_id: row.template_id,
            status: if row.generated < row.requested { BatchStatus::Running } else { BatchStatus::Completed },
            count: row.requested,
            generated: row.generated,
            created_at: row.created_at,
        }
    }
}

/// Creates a shared code, or starts generating single-use ones.
#[utoipa::path(tag = "codes", request_body = NewCodes, responses(
    (status = 201, description = "The shared code.", body = PromoCode),
    (status = 202, description = "The single-use codes are being generated.", body = CodeBatch),
))]
#[post("/templates/{id}/codes")]
pub async fn create_codes(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<Uuid>,
    key: IdempotencyKey,
    body: JsonBody<NewCodes>,
) -> Result<Reply, Problem> {
    create(&db, &caller, *id, &key, &body.0).await
}

pub async fn create(
    db: &Database,
    caller: &ShopAccess,
    id: Uuid,
    key: &IdempotencyKey,
    request: &NewCodes,
) -> Result<Reply, Problem> {
    let create = |txn| async move {
        let template = find_own(&txn, caller, id).await?;
        if template.status_at(store::now()) == TemplateStatus::Ended {
            return Err(Refusal::TemplateEnded.into());
        }
        let reply = match (&request.code, request.count) {
            (Some(code), None) => Reply::created(&share(&txn, &template, code).await?)?,
            (None, Some(count)) => Reply::accepted(&start_batch(&txn, &template, count).await?)?,
            _ => return Err(domain::Invalid::new("code", "give either `code` or `count`").into()),
        };
        Action::in_template("codes.created", id, &template).record(&txn, caller, request).await?;
        Ok(reply)
    };
    Ok(db.write_once(caller.idempotency(key, request)?, create).await?)
}

async fn share(txn: &Txn, template: &Template, code: &Code) -> store::Result<PromoCode> {
    if let Some(taken) = codes::find(txn, code).await? {
        // The lock keeps the other template's end from being moved later at this very moment.
        if templates::lock(txn, taken.template_id).await?.status_at(store::now()) != TemplateStatus::Ended {
            return Err(Refusal::CodeTaken.into());
        }
        super::retire(txn, taken.id).await?;
    }
    let row = code::Model {
        id: Uuid::now_v7(),
        template_id: template.id,
        code: code.as_str().to_owned(),
        batch_id: None,
        used_by: None,
        is_current: true,
        created_at: store::now(),
    };
    sql::insert(txn, [row.clone()]).await?;
    Ok(row.into())
}

async fn start_batch(txn: &Txn, template: &Template, count: CodeCount) -> store::Result<CodeBatch> {
    let (id, created_at) = (Uuid::now_v7(), store::now());
    let row = code_batch::Model { id, template_id: template.id, requested: count.get(), generated: 0, created_at };
    sql::insert(txn, [row.clone()]).await?;
    Ok(row.into())
}

/// Reads how far the generating of single-use codes has come.
#[utoipa::path(tag = "codes", responses((status = 200, description = "The batch.", body = CodeBatch)))]
#[get("/code-batches/{id}")]
pub async fn get_code_batch(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<String>,
) -> Result<Json<CodeBatch>, Problem> {
    let not_found = Error::NotFound("code_batch");
    let id = Uuid::try_parse(&id).map_err(|_| not_found.clone())?;
    let batch = code_batch::Entity::find_by_id(id).one(&**db).await.map_err(Error::from)?.ok_or(not_found)?;
    find_owning(&**db, &caller, "code_batch", batch.template_id).await?;
    Ok(Json(batch.into()))
}
