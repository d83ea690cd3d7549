use actix_web::post;
use actix_web::web::Data;
use auth::ShopAccess;
use domain::draft::TemplateDraft;
use domain::template::MerchantTemplate;
use service_kit::Problem;
use service_kit::http::body::{JsonBody, MIB};
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use store::cache_marks::MarkKind;
use store::tables::template_sku;
use store::{Database, Txn, sql, templates};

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
) -> Result<Reply, Problem> {
    create(&db, &caller, &key, &body.0).await
}

pub async fn create(
    db: &Database,
    caller: &ShopAccess,
    key: &IdempotencyKey,
    draft: &TemplateDraft,
) -> Result<Reply, Problem> {
    Ok(db.write_once(caller.idempotency(key, draft)?, |txn| insert(txn, caller, draft)).await?)
}

async fn insert(txn: Txn, caller: &ShopAccess, draft: &TemplateDraft) -> store::Result<Reply> {
    let shop_id = draft.shop_id.clone().map(String::from).or_else(|| caller.shop_id.clone());
    caller.check_owner("shop", shop_id.as_deref())?;
    shops::check_exists(&txn, shop_id.as_deref()).await?;

    let template = draft.build(templates::new_id(&txn).await?, shop_id, store::now())?;
    templates::insert(&txn, &template).await?;
    let skus = draft
        .distinct_skus()
        .into_iter()
        .map(|sku| template_sku::Model { template_id: template.id, sku: sku.to_string() });
    sql::insert(&txn, skus.collect::<Vec<_>>()).await?;
    super::publish(&txn, caller, &template, ("created", MarkKind::Created), &template).await?;
    Ok(Reply::created(&template.merchant_view(store::now()))?)
}
