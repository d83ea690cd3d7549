//! What can be done to a draft: rewriting it, deleting it, asking for its approval, and publishing it.

use actix_web::web::{Data, Path};
use actix_web::{HttpResponse, delete, post, put};
use auth::{MarketerAccess, Permission};
use domain::id::TemplateId;
use domain::offers::campaign::Campaign;
use domain::offers::draft::TemplateDraft;
use domain::offers::membership::Unpublished;
use domain::offers::template::{MerchantTemplate, Template};
use domain::{Invalid, Refusal};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::{JsonBody, NoBody, OptionalBody};
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::identity::{approval, audit};
use store::offers::templates;
use store::platform::cache_marks::MarkKind;
use store::{Database, Error, Outcome, Txn};
use utoipa::ToSchema;

use super::lifecycle;
use super::telling::tell_of;
use crate::template_lookup;
use crate::unsaved::MAX_DRAFT_BYTES;

/// Rewrites a draft, whole. It keeps its id, its codes, its campaign and what it replaces. A request for approval is void.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    request_body = TemplateDraft,
    responses((status = 200, description = "The draft.", body = MerchantTemplate)),
    refusals(template_not_found, already_published, template_ended, currency_taken),
    example(
        id = "$YOUR_DRAFT",
        body = concat!(
            r#"{"name": "Summer", "currency": "EUR", "discount": {"type": "percent_off", "basis_points": 1000}, "#,
            r#""stock": 1000, "ends_at": "2099-01-01T00:00:00Z"}"#,
        ),
    ),
)]
#[put("/templates/{id}")]
pub async fn rewrite_draft(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    body: JsonBody<TemplateDraft, MAX_DRAFT_BYTES>,
) -> Result<Reply<MerchantTemplate>, Problem> {
    rewrite(&db, &caller, *id, &key, &body.0).await.map(Reply)
}

pub async fn rewrite(
    db: &Database,
    caller: &MarketerAccess,
    id: TemplateId,
    key: &IdempotencyKey,
    body: &TemplateDraft,
) -> Result<Outcome<MerchantTemplate>, Problem> {
    let rewrite = |txn| async move {
        let (campaign, old, plans) = lock(&txn, caller, id).await?;
        let shop_id = old.terms.shop_id.clone();
        if body.shop_id.as_ref().is_some_and(|named| Some(named.as_str()) != shop_id.as_deref()) {
            return Err(Invalid::new("shop_id", "must be that of the draft").into());
        } else if body.campaign_of.is_some_and(|id| campaign.find(id).is_none()) {
            return Err(Invalid::new("campaign_of", "must be a template of the draft's campaign").into());
        }
        let written =
            lifecycle::written(&txn, caller, body, (id, shop_id), (old.campaign_id, &campaign), plans.replaces);
        let draft = Template { version: old.version + 1, created_at: old.created_at, ..written.await? };
        campaign.check_place_for(&draft, txn.now())?;
        templates::update(&txn, &draft).await?;
        templates::delete_skus(&txn, id).await?;
        templates::insert_skus(&txn, id, &body.listed_skus().unwrap_or_default()).await?;
        tell_of(&txn, caller, &draft, ("rewritten", MarkKind::Changed), &draft).await?;
        Outcome::done(draft.merchant_view(txn.now()))
    };
    Ok(db.write_once(caller.idempotency(key, body)?, rewrite).await?)
}

/// Deletes a draft, with its codes.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    responses((status = 204, description = "The draft is deleted.")),
    refusals(template_not_found, already_published, first_of_campaign),
    example(id = "$YOUR_UNWANTED_DRAFT"),
)]
#[delete("/templates/{id}")]
pub async fn delete_draft(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Result<HttpResponse, Problem> {
    delete(&db, &caller, *id).await?;
    Ok(HttpResponse::NoContent().finish())
}

pub async fn delete(db: &Database, caller: &MarketerAccess, id: TemplateId) -> store::Result<()> {
    let delete = |txn| async move {
        let (campaign, draft, _) = lock(&txn, caller, id).await?;
        if draft.campaign_id == id && campaign.0.len() > 1 {
            return Err(Refusal::FirstOfCampaign.into());
        }
        store::files::imports::delete_all_of(&txn, id).await?;
        store::offers::drafts::delete(&txn, id).await?;
        tell_of(&txn, caller, &draft, ("deleted", MarkKind::Changed), &()).await
    };
    db.write(delete).await
}

/// Says that a draft is ready for an owner to publish.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The draft.", body = MerchantTemplate)),
    refusals(template_not_found, already_published),
    example(id = "$YOUR_DRAFT"),
)]
#[post("/templates/{id}/request-approval")]
pub async fn request_approval(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<MerchantTemplate>, Problem> {
    ask_for_approval(&db, &caller, *id, &key).await.map(Reply)
}

pub async fn ask_for_approval(
    db: &Database,
    caller: &MarketerAccess,
    id: TemplateId,
    key: &IdempotencyKey,
) -> Result<Outcome<MerchantTemplate>, Problem> {
    let ask = |txn: Txn| async move {
        let (_, mut draft, plans) = lock(&txn, caller, id).await?;
        if plans.approval_requested_at.is_none() {
            draft.draft = Some(Box::new(Unpublished { approval_requested_at: Some(txn.now()), ..plans }));
            draft.version += 1;
            templates::update(&txn, &draft).await?;
            tell_of(&txn, caller, &draft, ("approval_requested", MarkKind::Changed), &()).await?;
        }
        Outcome::done(draft.merchant_view(txn.now()))
    };
    Ok(db.write_once(caller.idempotency(key, &())?, ask).await?)
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Publication {
    /// The draft's, as you read it. If it has been rewritten since, nothing is published.
    pub version: Option<i64>,
}

/// Puts a draft live, and ends the template that it replaces. Where approval is needed, only an owner or an operator key can,
/// and not the one who wrote it.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    request_body = Option<Publication>,
    responses((status = 200, description = "The template.", body = MerchantTemplate)),
    refusals(
        template_not_found, needs_owner, own_draft, already_published, version_changed, template_ended, currency_taken,
        too_many_automatic, codes_and_control_group,
    ),
    example(id = "$YOUR_DRAFT", body = "{}"),
)]
#[post("/templates/{id}/publish")]
pub async fn publish_draft(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    body: OptionalBody<Publication>,
) -> Result<Reply<MerchantTemplate>, Problem> {
    publish(&db, &caller, *id, &key, &body.0).await.map(Reply)
}

pub async fn publish(
    db: &Database,
    caller: &MarketerAccess,
    id: TemplateId,
    key: &IdempotencyKey,
    publication: &Publication,
) -> Result<Outcome<MerchantTemplate>, Problem> {
    let publish = |txn: Txn| async move {
        let (campaign, mut draft, plans) = lock(&txn, caller, id).await?;
        check_may_publish(&txn, caller, &draft, &plans).await?;
        if publication.version.is_some_and(|version| version != draft.version) {
            return Err(Refusal::VersionChanged.into());
        }
        draft.version += 1;
        if txn.now() < draft.terms.ends_at {
            draft.terms.starts_at = draft.terms.starts_at.max(txn.now());
        }
        let template = lifecycle::put_live(&txn, caller, campaign, &draft).await?;
        tell_of(&txn, caller, &template, ("published", MarkKind::Created), &template).await?;
        Outcome::done(template.merchant_view(txn.now()))
    };
    Ok(db.write_once(caller.idempotency(key, publication)?, publish).await?)
}

pub async fn check_may_publish(
    sql: &impl store::Reader,
    caller: &auth::Caller,
    draft: &Template,
    plans: &Unpublished,
) -> store::Result<()> {
    if !approval::is_needed(sql, draft.terms.shop_id.as_deref()).await? {
        Ok(())
    } else if !caller.may(Permission::ManageTeam) {
        Err(Refusal::NeedsOwner.into())
    } else if audit::maker_behind(sql, caller.id()).await? == plans.written_by {
        Err(Refusal::OwnDraft.into())
    } else {
        Ok(())
    }
}

async fn lock(txn: &Txn, caller: &MarketerAccess, id: TemplateId) -> store::Result<(Campaign, Template, Unpublished)> {
    let seen = template_lookup::find_own(txn, caller, id).await?;
    let campaign = lifecycle::lock_campaign(txn, seen.campaign_id, seen.draft.and_then(|draft| draft.replaces)).await?;
    let draft = campaign.find(id).ok_or(Error::NotFound("template"))?.clone();
    let plans = *draft.draft.clone().ok_or(Refusal::AlreadyPublished)?;
    Ok((campaign, draft, plans))
}
