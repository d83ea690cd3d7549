use actix_web::post;
use actix_web::web::{Data, Path};
use auth::MarketerAccess;
use domain::Invalid;
use domain::id::TemplateId;
use domain::offers::code_text::Code;
use domain::offers::draft::TemplateDraft;
use domain::offers::template::MerchantTemplate;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::identity::approval;
use store::offers::templates;
use store::platform::cache_marks::MarkKind;
use store::{Database, Outcome, Txn};

use super::lifecycle;
use super::telling::tell_of;
use crate::codes::{self, NewCodes};
use crate::unsaved::MAX_DRAFT_BYTES;
use crate::{shops, template_lookup};

/// Creates a template. It can be looked up as soon as this replies, unless it is a draft, as all are where approval is needed.
#[service_kit::route(
    tag = "templates",
    request_body = TemplateDraft,
    responses((status = 201, description = "The template.", body = MerchantTemplate)),
    refusals(codes_and_control_group, shop_not_found, template_not_found, currency_taken, too_many_versions, too_many_automatic),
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

/// Creates the campaign's next version, in place of this one, which ends when that is published. Its codes, its limits for each
/// customer and its pause go on.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    request_body = TemplateDraft,
    responses((status = 201, description = "The new template.", body = MerchantTemplate)),
    refusals(codes_and_control_group, template_not_found, template_ended, not_published, currency_taken, too_many_versions, too_many_automatic),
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
    let (field, relative) = match (replaces, draft.campaign_of) {
        (Some(_), Some(_)) => return Err(Invalid::new("campaign_of", "must be left out of a replacement").into()),
        (Some(id), None) => ("the template which is replaced", Some(*id)),
        (None, id) => ("its campaign", id),
    };
    let relative = match relative {
        Some(id) => Some(template_lookup::find_own(&txn, caller, id).await?),
        None => None,
    };
    let named_shop = draft.shop_id.clone().map(String::from);
    let shop_id =
        relative.as_ref().map_or_else(|| named_shop.clone().or(caller.shop_id.clone()), |it| it.terms.shop_id.clone());
    if named_shop.is_some() && named_shop != shop_id {
        return Err(Invalid::new("shop_id", format!("must be that of {field}")).into());
    }
    caller.check_owner("shop", shop_id.as_deref())?;
    shops::check_exists(&txn, shop_id.as_deref()).await?;
    let stays_a_draft = draft.draft || approval::is_needed(&txn, shop_id.as_deref()).await?;

    let id = templates::new_id(&txn).await?;
    let campaign_id = relative.map_or(id, |relative| relative.campaign_id);
    let campaign = lifecycle::lock_campaign(&txn, campaign_id, *replaces).await?;
    let mut template =
        lifecycle::written(&txn, caller, draft, (id, shop_id), (campaign_id, &campaign), *replaces).await?;
    campaign.check_place_for(&template, txn.now())?;
    templates::insert(&txn, &template).await?;
    templates::insert_skus(&txn, id, &draft.listed_skus().unwrap_or_default()).await?;
    if !stays_a_draft {
        template = lifecycle::put_live(&txn, caller, campaign, &template).await?;
    }
    tell_of(&txn, caller, &template, ("created", MarkKind::Created), &template).await?;
    if code.is_some() {
        codes::create_in(&txn, caller, &template, &NewCodes { code: code.clone(), ..NewCodes::default() }).await?;
    }
    Outcome::created(template.merchant_view(txn.now()))
}
