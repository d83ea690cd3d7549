use actix_web::post;
use actix_web::web::Data;
use auth::ShopAccess;
use domain::draft::TemplateDraft;
use domain::template::MerchantTemplate;
use service_kit::Problem;
use service_kit::http::body::{JsonBody, MIB};
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::cache_marks::MarkKind;
use store::{Database, Outcome, Txn, templates};

use crate::shops;

/// Room for 50,000 SKUs of 128 characters.
const MAX_BODY_BYTES: usize = 8 * MIB;

/// Creates a template. It can be looked up as soon as this replies.
#[utoipa::path(tag = "templates", request_body = TemplateDraft, responses(
    (status = 201, description = "The template.", body = MerchantTemplate),
))]
#[post("/templates")]
pub async fn create_template(
    caller: ShopAccess,
    db: Data<Database>,
    key: IdempotencyKey,
    body: JsonBody<TemplateDraft, MAX_BODY_BYTES>,
) -> Result<Reply<MerchantTemplate>, Problem> {
    create(&db, &caller, &key, &body.0).await.map(Reply)
}

pub async fn create(
    db: &Database,
    caller: &ShopAccess,
    key: &IdempotencyKey,
    draft: &TemplateDraft,
) -> Result<Outcome<MerchantTemplate>, Problem> {
    Ok(db.write_once(caller.idempotency(key, draft)?, |txn| insert(txn, caller, draft)).await?)
}

async fn insert(txn: Txn, caller: &ShopAccess, draft: &TemplateDraft) -> store::Result<Outcome<MerchantTemplate>> {
    let shop_id = draft.shop_id.clone().map(String::from).or_else(|| caller.shop_id.clone());
    caller.check_owner("shop", shop_id.as_deref())?;
    shops::check_exists(&txn, shop_id.as_deref()).await?;

    let template = draft.build(templates::new_id(&txn).await?, shop_id, store::now())?;
    templates::insert(&txn, &template).await?;
    templates::insert_skus(&txn, template.id, draft.distinct_skus()).await?;
    super::publish(&txn, caller, &template, ("created", MarkKind::Created), &template).await?;
    Outcome::created(template.merchant_view(store::now()))
}
