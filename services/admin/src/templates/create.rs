use actix_web::post;
use actix_web::web::{Data, Path};
use auth::MarketerAccess;
use domain::id::TemplateId;
use domain::offers::code_text::Code;
use domain::offers::draft::TemplateDraft;
use domain::offers::template::{MerchantTemplate, Template};
use domain::{Invalid, Refusal};
use serde_json::json;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::offers::templates;
use store::platform::cache_marks::MarkKind;
use store::{Database, Outcome, Txn};

use super::publish::publish;
use crate::codes::{self, NewCodes};
use crate::drafts::MAX_DRAFT_BYTES;
use crate::{shops, template_lookup};

/// Creates a template. It can be looked up as soon as this replies.
#[service_kit::route(
    tag = "templates",
    request_body = TemplateDraft,
    responses((status = 201, description = "The template.", body = MerchantTemplate)),
    refusals(shop_not_found, too_many_automatic),
    example(
        body = concat!(
            r#"{"shop_id": "$SHOP", "name": "Spring", "currency": "EUR", "discount": {"type": "percent_off", "#,
            r#""basis_points": 1500}, "claimable": true, "stock": 1000, "budget": 500000, "#,
            r#""ends_at": "2099-01-01T00:00:00Z"}"#,
        ),
        gives = "TEMPLATE",
    ),
)]
#[post("/templates")]
pub async fn create_template(
    caller: MarketerAccess,
    db: Data<Database>,
    key: IdempotencyKey,
    body: JsonBody<TemplateDraft, MAX_DRAFT_BYTES>,
) -> Result<Reply<MerchantTemplate>, Problem> {
    create(&db, &caller, &key, Creation { draft: body.0, replaces: None, code: None }).await.map(Reply)
}

/// Creates a template in place of this one, which ends. Its shared codes go to the new one, all in one step.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    request_body = TemplateDraft,
    responses((status = 201, description = "The new template.", body = MerchantTemplate)),
    refusals(template_not_found, template_ended, too_many_automatic),
    example(
        id = "$TEMPLATE",
        body = concat!(
            r#"{"name": "Spring", "currency": "EUR", "discount": {"type": "percent_off", "basis_points": 2000}, "#,
            r#""stock": 1000, "ends_at": "2099-01-01T00:00:00Z"}"#,
        ),
    ),
)]
#[post("/templates/{id}/replace")]
pub async fn replace_template(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    body: JsonBody<TemplateDraft, MAX_DRAFT_BYTES>,
) -> Result<Reply<MerchantTemplate>, Problem> {
    create(&db, &caller, &key, Creation { draft: body.0, replaces: Some(*id), code: None }).await.map(Reply)
}

pub struct Creation {
    pub draft: TemplateDraft,
    pub replaces: Option<TemplateId>,
    /// A shared code to create along with it.
    pub code: Option<Code>,
}

pub async fn create(
    db: &Database,
    caller: &MarketerAccess,
    key: &IdempotencyKey,
    creation: Creation,
) -> Result<Outcome<MerchantTemplate>, Problem> {
    let (creation, hashed) = (&creation, creation.draft.as_hashed());
    let idempotency = match &creation.code {
        Some(code) => caller.idempotency(key, &(&hashed, code))?,
        None => caller.idempotency(key, &hashed)?,
    };
    Ok(db.write_once(idempotency, |txn| insert(txn, caller, creation)).await?)
}

async fn insert(txn: Txn, caller: &MarketerAccess, creation: &Creation) -> store::Result<Outcome<MerchantTemplate>> {
    let Creation { draft, replaces, code } = creation;
    let named_shop = draft.shop_id.clone().map(String::from);
    let shop_id = match replaces {
        Some(id) => template_lookup::find_own(&txn, caller, *id).await?.terms.shop_id,
        None => named_shop.clone().or_else(|| caller.shop_id.clone()),
    };
    if named_shop.is_some() && named_shop != shop_id {
        return Err(Invalid::new("shop_id", "must be that of the template which is replaced").into());
    }
    caller.check_owner("shop", shop_id.as_deref())?;
    shops::check_exists(&txn, shop_id.as_deref()).await?;

    let template = draft.build(templates::new_id(&txn).await?, shop_id, txn.now())?;
    if let Some(id) = replaces {
        templates::alarms::announce_due(&txn, *id).await?;
        end_replaced(&txn, caller, *id, template.id).await?;
    }
    templates::automatic::check_room_for(&txn, &template).await?;
    templates::insert(&txn, &template).await?;
    templates::alarms::set_for_both(&txn, &template).await?;
    templates::insert_skus(&txn, template.id, &draft.listed_skus().unwrap_or_default()).await?;
    publish(&txn, caller, &template, ("created", MarkKind::Created), &template).await?;
    if let Some(id) = replaces {
        store::offers::codes::manage::hand_over_shared(&txn, *id, template.id).await?;
    }
    if code.is_some() {
        codes::create_in(&txn, caller, &template, &NewCodes { code: code.clone(), ..NewCodes::default() }).await?;
    }
    Outcome::created(template.merchant_view(txn.now()))
}

/// Only one that has not been ended by hand can be replaced, so that two people cannot each replace it.
async fn end_replaced(txn: &Txn, caller: &MarketerAccess, id: TemplateId, successor: TemplateId) -> store::Result<()> {
    let old = templates::lock(txn, id).await?;
    if old.ended_at.is_some() {
        return Err(Refusal::TemplateEnded.into());
    }
    let ended = Template { ended_at: Some(txn.now().min(old.terms.ends_at)), version: old.version + 1, ..old };
    templates::update(txn, &ended).await?;
    publish(txn, caller, &ended, ("ended", MarkKind::Changed), &json!({"replaced_by": successor})).await
}
