use actix_web::web::{Data, Path};
use actix_web::{patch, post};
use auth::{MarketerAccess, Permission};
use chrono::{DateTime, Utc};
use domain::Refusal;
use domain::id::TemplateId;
use domain::input::PositiveCount;
use domain::money::PositiveAmount;
use domain::offers::template::{MerchantTemplate, Template};
use domain::offers::template_change::{TemplateChange, TemplatePatch};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::body::{JsonBody, NoBody};
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::identity::approval;
use store::offers::{coupons, templates};
use store::platform::cache_marks;
use store::platform::cache_marks::MarkKind;
use store::{Database, Outcome, Txn};
use utoipa::ToSchema;

use super::telling::tell_of;
use crate::template_lookup;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AddStock {
    add: PositiveCount,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AddBudget {
    add: PositiveAmount,
}

/// Changes what may change. Money terms never do.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    request_body = TemplatePatch,
    responses((status = 200, description = "The template.", body = MerchantTemplate)),
    refusals(template_not_found, needs_owner, not_published, template_ended, currency_taken, too_many_automatic),
    example(id = "$TEMPLATE", body = r#"{"name": "Spring sale"}"#),
)]
#[patch("/templates/{id}")]
pub async fn update_template(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    body: JsonBody<TemplatePatch>,
) -> Result<Reply<MerchantTemplate>, Problem> {
    change(&db, &caller, *id, &key, &TemplateChange::Patch(body.0)).await.map(Reply)
}

/// Adds stock. It can be claimed within 2 seconds.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    request_body = AddStock,
    responses((status = 200, description = "The template.", body = MerchantTemplate)),
    refusals(template_not_found, needs_owner, not_published, template_ended),
    example(id = "$TEMPLATE", body = r#"{"add": 500}"#),
)]
#[post("/templates/{id}/stock")]
pub async fn add_stock(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    body: JsonBody<AddStock>,
) -> Result<Reply<MerchantTemplate>, Problem> {
    change(&db, &caller, *id, &key, &TemplateChange::AddStock { add: body.0.add }).await.map(Reply)
}

/// Adds to the budget, even after the end, since coupons outlive their template.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    request_body = AddBudget,
    responses((status = 200, description = "The template.", body = MerchantTemplate)),
    refusals(template_not_found, needs_owner, not_published),
    example(id = "$TEMPLATE", body = r#"{"add": 10000}"#),
)]
#[post("/templates/{id}/budget")]
pub async fn add_budget(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    body: JsonBody<AddBudget>,
) -> Result<Reply<MerchantTemplate>, Problem> {
    change(&db, &caller, *id, &key, &TemplateChange::AddBudget { add: body.0.add }).await.map(Reply)
}

/// Stops new coupons and new holds until the template is resumed. It works after the end too.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The template.", body = MerchantTemplate)),
    refusals(template_not_found, not_published),
    example(id = "$TEMPLATE"),
)]
#[post("/templates/{id}/pause")]
pub async fn pause_template(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<MerchantTemplate>, Problem> {
    change(&db, &caller, *id, &key, &TemplateChange::Pause).await.map(Reply)
}

/// Undoes a pause.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The template.", body = MerchantTemplate)),
    refusals(template_not_found, not_published),
    example(id = "$TEMPLATE"),
)]
#[post("/templates/{id}/resume")]
pub async fn resume_template(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<MerchantTemplate>, Problem> {
    change(&db, &caller, *id, &key, &TemplateChange::Resume).await.map(Reply)
}

/// Stops issuing for good. Issued coupons keep their dates.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The template.", body = MerchantTemplate)),
    refusals(template_not_found, not_published),
    example(id = "$TEMPLATE"),
)]
#[post("/templates/{id}/end")]
pub async fn end_template(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<MerchantTemplate>, Problem> {
    change(&db, &caller, *id, &key, &TemplateChange::End).await.map(Reply)
}

pub async fn change(
    db: &Database,
    caller: &MarketerAccess,
    id: TemplateId,
    key: &IdempotencyKey,
    change: &TemplateChange,
) -> Result<Outcome<MerchantTemplate>, Problem> {
    template_lookup::find_own(db, caller, id).await?;
    let apply = |txn| async move {
        // A start or an end that has just passed is announced before the change that follows it.
        templates::alarms::announce_due(&txn, id).await?;
        let before = templates::lock(&txn, id).await?;
        let now = db.now();
        let after = change.apply(&before, now)?;
        let needs_owner = after.is_wider_than(&before) && !caller.may(Permission::ManageTeam);
        if needs_owner && approval::is_needed(&txn, after.terms.shop_id.as_deref()).await? {
            return Err(Refusal::NeedsOwner.into());
        }
        let (old_end, new_end) = (before.terms.ends_at, after.terms.ends_at);
        if old_end <= now && now < new_end {
            templates::automatic::check_room_for(&txn, &after).await?;
        }
        if old_end < new_end && matches!(change, TemplateChange::Patch(patch) if patch.extend_coupons) {
            coupons::extensions::begin(&txn, &after, old_end).await?;
        }
        if after != before {
            templates::update(&txn, &after).await?;
            pass_on_to_sharers(&txn, &before, &after).await?;
            if old_end != new_end {
                templates::alarms::set_for_end(&txn, &after).await?;
            }
            tell_of(&txn, caller, &after, (change.past_tense(), MarkKind::Changed), change).await?;
        }
        Outcome::done(after.merchant_view(now))
    };
    Ok(db.write_once(caller.idempotency(key, change)?, apply).await?)
}

async fn pass_on_to_sharers(txn: &Txn, before: &Template, after: &Template) -> store::Result<()> {
    let of_stock = Vec::from_iter(after.stock_sharers().filter(|_| after.stock != before.stock));
    let of_budget = Vec::from_iter(after.budget_sharers().filter(|_| after.budget != before.budget));
    for (id, other) in templates::find_many(txn, [&of_stock[..], &of_budget].concat()).await? {
        let stock = if of_stock.contains(&id) { after.stock } else { other.stock };
        let budget = if of_budget.contains(&id) { after.budget } else { other.budget };
        let other = Template { stock, budget, version: other.version + 1, ..other };
        templates::update(txn, &other).await?;
        cache_marks::leave(txn, &other, MarkKind::Changed).await?;
    }
    Ok(())
}

pub async fn has_coupons_to_extend(db: &Database, template: &Template, new_end: DateTime<Utc>) -> store::Result<bool> {
    coupons::extensions::would_extend_any(db, template, new_end).await
}
