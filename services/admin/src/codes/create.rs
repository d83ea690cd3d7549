use actix_web::post;
use actix_web::web::{Data, Path};
use auth::ShopAccess;
use domain::Refusal;
use domain::code::{Code, CodeCount};
use domain::id::TemplateId;
use domain::promo_code::{CodeBatch, PromoCode};
use domain::template::{Template, TemplateStatus};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::{Database, Outcome, Txn, codes, templates};
use utoipa::ToSchema;

use crate::audit::Action;
use crate::templates::find_own;

/// Either `code` or `count`.
#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCodes {
    /// One code that any customer may use.
    #[serialize_always]
    pub code: Option<Code>,
    /// This many single-use codes.
    #[serialize_always]
    pub count: Option<CodeCount>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum CreatedCodes {
    Shared(PromoCode),
    Batch(CodeBatch),
}

/// Creates a shared code, or starts generating single-use ones.
#[utoipa::path(tag = "codes", params(("id" = Uuid, Path)), request_body = NewCodes, responses(
    (status = 201, description = "The shared code.", body = PromoCode),
    (status = 202, description = "The single-use codes are being generated.", body = CodeBatch),
))]
#[post("/templates/{id}/codes")]
pub async fn create_codes(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    body: JsonBody<NewCodes>,
) -> Result<Reply<CreatedCodes>, Problem> {
    create(&db, &caller, *id, &key, &body.0).await.map(Reply)
}

pub async fn create(
    db: &Database,
    caller: &ShopAccess,
    id: TemplateId,
    key: &IdempotencyKey,
    request: &NewCodes,
) -> Result<Outcome<CreatedCodes>, Problem> {
    let create = |txn| async move { create_in(&txn, caller, &find_own(&txn, caller, id).await?, request).await };
    Ok(db.write_once(caller.idempotency(key, request)?, create).await?)
}

pub async fn create_in(
    txn: &Txn,
    caller: &ShopAccess,
    template: &Template,
    request: &NewCodes,
) -> store::Result<Outcome<CreatedCodes>> {
    if template.status_at(store::now()) == TemplateStatus::Ended {
        return Err(Refusal::TemplateEnded.into());
    }
    let outcome = match (&request.code, request.count) {
        (Some(code), None) => Outcome::created(CreatedCodes::Shared(share(txn, template, code).await?))?,
        (None, Some(count)) => {
            Outcome::accepted(CreatedCodes::Batch(codes::manage::insert_batch(txn, template.id, count).await?))?
        }
        _ => return Err(domain::Invalid::new("code", "give either `code` or `count`").into()),
    };
    Action::in_template("codes.created", template.id, template).record(txn, caller, request).await?;
    Ok(outcome)
}

async fn share(txn: &Txn, template: &Template, code: &Code) -> store::Result<PromoCode> {
    if let Some(taken) = codes::find(txn, code).await? {
        // The lock keeps the other template's end from being moved later at this very moment.
        if templates::lock(txn, taken.template_id).await?.status_at(store::now()) != TemplateStatus::Ended {
            return Err(Refusal::CodeTaken.into());
        }
        codes::manage::take_over(txn, taken.id).await?;
    }
    Ok(codes::manage::insert_shared(txn, template.id, code).await?.into())
}
