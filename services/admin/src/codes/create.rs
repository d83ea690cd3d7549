use actix_web::post;
use actix_web::web::{Data, Path};
use auth::MarketerAccess;
use domain::id::TemplateId;
use domain::input::{ExternalId, PositiveCount, Time};
use domain::offers::code_pattern::{CodeCount, CodeLength, CodePattern};
use domain::offers::code_text::{Code, CodePrefix};
use domain::offers::promo_code::{CodeBatch, PromoCode};
use domain::offers::template::Template;
use domain::{Invalid, Refusal};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::offers::codes;
use store::offers::codes::texts::NewCode;
use store::offers::templates::campaigns;
use store::{Database, Outcome, Txn};
use utoipa::ToSchema;

use crate::audit::Action;
use crate::template_lookup::find_own;

/// Either `code` or `count`.
#[skip_serializing_none]
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCodes {
    /// One code of your own.
    #[serialize_always]
    pub code: Option<Code>,
    /// This many single-use codes.
    #[serialize_always]
    pub count: Option<CodeCount>,
    /// With `code`: how many coupons it may issue.
    pub max_uses: Option<PositiveCount>,
    /// With `code`: the only customer who can use it.
    pub customer_id: Option<ExternalId>,
    /// With `count`: what each code starts with. It has no hyphen.
    pub prefix: Option<CodePrefix>,
    /// With `count`: the random characters after the prefix. 16 when left out.
    pub length: Option<CodeLength>,
    /// From then on, typing the code or the codes gets `code_expired`.
    pub expires_at: Option<Time>,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum CreatedCodes {
    Shared(PromoCode),
    Batch(CodeBatch),
}

/// Creates a shared code, or starts generating single-use ones.
#[service_kit::route(
    tag = "codes",
    params(("id" = Uuid, Path)),
    request_body = NewCodes,
    responses(
        (status = 201, description = "The shared code.", body = PromoCode),
        (status = 202, description = "The single-use codes are being generated.", body = CodeBatch),
    ),
    refusals(codes_and_control_group, template_not_found, template_ended, code_taken),
    example(id = "$TEMPLATE", body = r#"{"count": 10}"#, gives = "BATCH"),
)]
#[post("/templates/{id}/codes")]
pub async fn create_codes(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    body: JsonBody<NewCodes>,
) -> Result<Reply<CreatedCodes>, Problem> {
    create(&db, &caller, *id, &key, &body.0).await.map(Reply)
}

pub async fn create(
    db: &Database,
    caller: &MarketerAccess,
    id: TemplateId,
    key: &IdempotencyKey,
    request: &NewCodes,
) -> Result<Outcome<CreatedCodes>, Problem> {
    let create = |txn| async move { create_in(&txn, caller, &find_own(&txn, caller, id).await?, request).await };
    Ok(db.write_once(caller.idempotency(key, request)?, create).await?)
}

pub async fn create_in(
    txn: &Txn,
    caller: &MarketerAccess,
    template: &Template,
    request: &NewCodes,
) -> store::Result<Outcome<CreatedCodes>> {
    let NewCodes { code, count, max_uses, customer_id, prefix, length, expires_at } = request;
    let expires_at = expires_at.map(Time::get);
    let of_code = [("max_uses", max_uses.is_some()), ("customer_id", customer_id.is_some())];
    let of_count = [("prefix", prefix.is_some()), ("length", length.is_some())];
    let (others, partner) = if code.is_some() { (of_count, "count") } else { (of_code, "code") };
    if let Some((field, _)) = others.into_iter().find(|(_, is_given)| *is_given) {
        return Err(Invalid::new(field, format!("can only be given along with `{partner}`")).into());
    } else if expires_at.is_some_and(|end| end <= txn.now()) {
        return Err(Invalid::new("expires_at", "must be in the future").into());
    } else if campaigns::has_dead_codes(txn, template).await? {
        return Err(Refusal::TemplateEnded.into());
    }
    store::offers::experiments::check_none_runs(txn, template).await?;
    let outcome = match (code.clone(), *count) {
        (Some(code), None) => {
            let (customer_id, max_uses) = (customer_id.clone().map(String::from), max_uses.map(PositiveCount::get));
            let record = codes::manage::insert_chosen(
                txn,
                template,
                NewCode { code, customer_id, max_uses, expires_at, imported: None },
                None,
            )
            .await?;
            Outcome::created(CreatedCodes::Shared(PromoCode::new(record, 0, txn.now())))?
        }
        (None, Some(count)) => {
            let pattern = CodePattern::new(prefix.as_ref(), *length)?;
            Outcome::accepted(CreatedCodes::Batch(
                codes::manage::insert_batch(txn, template.id, count, pattern, expires_at).await?,
            ))?
        }
        _ => return Err(Invalid::new("code", "give either `code` or `count`").into()),
    };
    Action::in_template("codes.created", template.id, template).record(txn, caller, request).await?;
    Ok(outcome)
}
