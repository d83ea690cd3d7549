//! Automations, and their rewards.

pub mod pages;
mod recipe;
mod rewards;

use actix_web::web::{Data, Json, Path};
use actix_web::{get, post};
use auth::{MarketerAccess, ShopAccess};
use domain::automations::automation::{Automation, AutomationStatus, NewAutomation};
use domain::id::{AutomationId, TemplateId};
use domain::offers::template::Template;
use domain::page::{Page, PageQuery};
use service_kit::Problem;
use service_kit::http::body::{JsonBody, NoBody};
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::openapi::Routes;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use store::automations::manage;
use store::offers::templates;
use store::{Database, Outcome, Txn};

use crate::audit::Action;
use crate::template_lookup;

pub fn routes(routes: &mut Routes) {
    routes.service(create_automation).service(list_automations).service(get_automation);
    routes.service(pause_automation).service(resume_automation).service(end_automation);
    routes.service(rewards::list_rewards).service(rewards::retry_rewards).service(rewards::get_automation_results);
}

/// Creates an automation, which grants a coupon when something happens. It begins with what happens from now on.
#[service_kit::route(
    tag = "automations",
    request_body = NewAutomation,
    responses((status = 201, description = "The automation.", body = Automation)),
    refusals(template_not_found, too_many_automations),
    example(
        body = r#"{"name": "Come back", "template_id": "$TEMPLATE", "delay_seconds": 259200, "trigger": {"type": "order"}}"#,
        gives = "AUTOMATION",
    ),
)]
#[post("/automations")]
async fn create_automation(
    caller: MarketerAccess,
    db: Data<Database>,
    key: IdempotencyKey,
    body: JsonBody<NewAutomation>,
) -> Result<Reply<Automation>, Problem> {
    create(&db, &caller, &key, &body.0).await.map(Reply)
}

async fn create(
    db: &Database,
    caller: &MarketerAccess,
    key: &IdempotencyKey,
    request: &NewAutomation,
) -> Result<Outcome<Automation>, Problem> {
    let create = |txn: Txn| async move {
        let template = latest(&txn, caller, request.template_id).await?;
        let for_friends = match request.trigger.friend_template_id {
            Some(id) => Some(latest(&txn, caller, id).await?),
            None => None,
        };
        request.check(&template, for_friends.as_ref(), txn.now())?;
        let automation = manage::insert(&txn, request, &template).await?;
        Action::in_template("automation.created", automation.id, &template).record(&txn, caller, request).await?;
        Outcome::created(automation)
    };
    Ok(db.write_once(caller.idempotency(key, request)?, create).await?)
}

async fn latest(txn: &Txn, caller: &ShopAccess, id: TemplateId) -> store::Result<Template> {
    templates::latest_version(txn, template_lookup::find_own(txn, caller, id).await?.id).await
}

/// Lists automations, newest first.
#[service_kit::route(tag = "automations", params(PageQuery), responses((status = 200, description = "A page.", body = Page<Automation>)))]
#[get("/automations")]
async fn list_automations(
    caller: ShopAccess,
    db: Data<Database>,
    page: Query<PageQuery>,
) -> Result<Json<Page<Automation>>, Problem> {
    Ok(Json(manage::list(&**db, caller.scope(), page.0.cursor, page.0.limit).await?))
}

/// Reads an automation.
#[service_kit::route(
    tag = "automations",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The automation.", body = Automation)),
    refusals(automation_not_found),
    example(id = "$AUTOMATION"),
)]
#[get("/automations/{id}")]
async fn get_automation(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<AutomationId>,
) -> Result<Json<Automation>, Problem> {
    Ok(Json(manage::find(&**db, caller.scope(), *id).await?))
}

/// Pauses an automation. Orders and events then fire nothing, and pending rewards wait.
#[service_kit::route(
    tag = "automations",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The automation.", body = Automation)),
    refusals(automation_not_found, automation_ended),
    example(id = "$AUTOMATION"),
)]
#[post("/automations/{id}/pause")]
async fn pause_automation(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<AutomationId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<Automation>, Problem> {
    move_to(&db, &caller, *id, &key, AutomationStatus::Paused).await.map(Reply)
}

/// Ends a pause.
#[service_kit::route(
    tag = "automations",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The automation.", body = Automation)),
    refusals(automation_not_found, automation_ended),
    example(id = "$AUTOMATION"),
)]
#[post("/automations/{id}/resume")]
async fn resume_automation(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<AutomationId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<Automation>, Problem> {
    move_to(&db, &caller, *id, &key, AutomationStatus::Active).await.map(Reply)
}

/// Ends an automation for good, and cancels its pending rewards. Coupons that it has granted stay.
#[service_kit::route(
    tag = "automations",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The automation.", body = Automation)),
    refusals(automation_not_found),
    example(id = "$AUTOMATION"),
)]
#[post("/automations/{id}/end")]
async fn end_automation(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<AutomationId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<Automation>, Problem> {
    move_to(&db, &caller, *id, &key, AutomationStatus::Ended).await.map(Reply)
}

async fn move_to(
    db: &Database,
    caller: &MarketerAccess,
    id: AutomationId,
    key: &IdempotencyKey,
    status: AutomationStatus,
) -> Result<Outcome<Automation>, Problem> {
    let change = |txn: Txn| async move {
        let (automation, change) = manage::move_to(&txn, caller.scope(), id, status).await?;
        if let Some(name) = change {
            Action::new(name, id, automation.shop_id.as_deref()).record(&txn, caller, &()).await?;
        }
        Outcome::done(automation)
    };
    Ok(db.write_once(caller.idempotency(key, &())?, change).await?)
}
