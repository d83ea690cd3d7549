//! Adding a webhook, watching its attempts, and replaying it.

use actix_web::web::{Data, Path, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::OwnerAccess;
use domain::events::event_log::{EventPattern, NAMES};
use domain::events::webhook::{AttemptOutcome, DisabledBecause, Webhook, WebhookAttempt, WebhookStatus};
use domain::id::WebhookId;
use domain::input::List;
use domain::page::{Limit, Page, PageQuery};
use service_kit::Problem;
use store::{Database, Outcome};
use webhooks::Sender;

use crate::console::form::{Form, text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::{numbers, times, wording};
use crate::events::read_types;
use crate::webhooks::{
    self as use_cases, AttemptQuery, Change, NewWebhook, ReplayRequest, WebhookPatch, WebhookWithSecret,
};

const FIELDS_AT_FAULT: [(&str, &str); 3] = [("url", "url"), ("types", "types"), ("shop_not_found", "shop_id")];

pub fn routes(config: &mut ServiceConfig) {
    config.service((list, create, show, act));
}

#[derive(Template)]
#[template(path = "webhooks/pages/list.html")]
struct ListPage<'a> {
    frame: &'a Frame,
    webhooks: Page<Webhook>,
    created: Option<WebhookWithSecret>,
}

#[derive(Template)]
#[template(path = "webhooks/pages/detail.html")]
struct DetailPage<'a> {
    frame: &'a Frame,
    webhook: Webhook,
    attempts: Page<WebhookAttempt>,
    news: News,
}

/// What can only be shown in the reply to the form that caused it.
#[derive(Default)]
struct News {
    secret: Option<String>,
    test: Option<WebhookAttempt>,
}

#[get("/webhooks")]
async fn list(caller: OwnerAccess, frame: Frame, db: Data<Database>) -> Html {
    list_page(&caller, &frame, &db, None).await
}

#[post("/webhooks")]
async fn create(
    caller: OwnerAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    sender: Data<Sender>,
) -> Html {
    let (key, form) = (frame.idempotency_key(), &mut frame.form);
    let (url, types, shop_id) = (form.required("url", text), types_in(form), form.optional("shop_id", text));
    let content_type = form.id("content_type");
    let created = match url.filter(|_| form.is_valid()) {
        Some(url) => secret_of(
            use_cases::create(&db, &sender, &caller, &key, &NewWebhook { url, types, content_type, shop_id }).await,
            &mut frame,
        ),
        None => None,
    };
    list_page(&caller, &frame, &db, created).await
}

fn types_in<const MAX: usize>(form: &mut Form) -> Option<List<EventPattern, MAX>> {
    form.optional("types", |typed| read_types(typed).map(|types| List(types.into_iter().take(MAX).collect())))
}

fn secret_of(outcome: Result<Outcome<WebhookWithSecret>, Problem>, frame: &mut Frame) -> Option<WebhookWithSecret> {
    let given = frame.form.accept(outcome.and_then(|outcome| Ok(outcome.into_value()?)), &FIELDS_AT_FAULT)?;
    frame.clear_form();
    if given.secret.is_none() {
        frame.form.refusal = Some(
            "That was done already, and a secret is shown only once. If you missed it, make a new secret.".to_owned(),
        );
    }
    Some(given)
}

async fn list_page(caller: &OwnerAccess, frame: &Frame, db: &Database, created: Option<WebhookWithSecret>) -> Html {
    let page = PageQuery { cursor: frame.form.id("cursor"), ..PageQuery::default() };
    let webhooks = use_cases::list(db, caller, page).await?;
    frame.render(ListPage { frame, webhooks, created })
}

#[get("/webhooks/{id}")]
async fn show(caller: OwnerAccess, frame: Frame, db: Data<Database>, id: Path<WebhookId>) -> Html {
    detail_page(&caller, frame, &db, *id, News::default()).await
}

#[post("/webhooks/{id}")]
async fn act(
    caller: OwnerAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    sender: Data<Sender>,
    id: Path<WebhookId>,
) -> Html {
    let (key, zone, id, mut news) = (frame.idempotency_key(), frame.zone, *id, News::default());
    let status = |status| Some(Change::Patch(WebhookPatch { status: Some(status), ..WebhookPatch::default() }));
    let form = &mut frame.form;
    let change = match form.value("action") {
        "enable" => status(WebhookStatus::Enabled),
        "disable" => status(WebhookStatus::Disabled),
        "edit" => {
            catch_up(form, &use_cases::find(&db, &caller, id).await?);
            let url = form.touched("url", |form, name| form.required(name, text));
            Some(Change::Patch(WebhookPatch {
                url,
                types: form.touched("types", |form, _| Some(types_in(form))),
                content_type: form.touched("content_type", |form, name| form.id(name)),
                status: None,
            }))
        }
        "replay" => form
            .required("from", |value| times::read(value, zone))
            .map(|from| Change::Replay(ReplayRequest { from: from.get().to_rfc3339() })),
        "delete" => {
            return use_cases::delete(&db, &caller, id)
                .await
                .map(|()| redirect("/admin/webhooks?done=webhook_deleted"))
                .map_err(Into::into);
        }
        "test" => {
            let typed: Option<String> = form.touched("url", |form, name| form.required(name, text));
            if form.is_valid() {
                let sent = use_cases::send_test(&db, &sender, &caller, id, typed.as_deref()).await;
                news.test = form.accept(sent, &FIELDS_AT_FAULT);
            }
            None
        }
        "rotate" => {
            news.secret =
                secret_of(use_cases::rotate(&db, &caller, id, &key).await, &mut frame).and_then(|given| given.secret);
            None
        }
        _ => return Err(unknown_action()),
    };
    if let Some(change) = change.filter(|_| frame.form.is_valid())
        && let Some(outcome) = (frame.form)
            .accept(use_cases::change(&db, &sender, &caller, id, &Default::default(), &change).await, &FIELDS_AT_FAULT)
    {
        return frame.done(match &change {
            Change::Patch(WebhookPatch { url: None, types: None, content_type: None, status: None }) => "unchanged",
            Change::Patch(_) => "updated",
            Change::Replay(request) if !use_cases::has_events_for(&db, &caller, id, request).await? => {
                "nothing_to_replay"
            }
            Change::Replay(_) if outcome.into_value()?.status == WebhookStatus::Disabled => "replay_waits",
            Change::Replay(_) => "webhook_replayed",
        });
    }
    detail_page(&caller, frame, &db, id, news).await
}

async fn detail_page(caller: &OwnerAccess, mut frame: Frame, db: &Database, id: WebhookId, news: News) -> Html {
    let webhook = use_cases::find(db, caller, id).await?;
    let form = &mut frame.form;
    catch_up(form, &webhook);
    let query = AttemptQuery {
        outcome: form.value("outcome").parse().ok(),
        limit: Limit::default(),
        cursor: form.id("cursor"),
    };
    let attempts = use_cases::list_attempts(db, caller, id, query).await?;
    frame.render(DetailPage { frame: &frame, webhook, attempts, news })
}

fn catch_up(form: &mut Form, webhook: &Webhook) {
    form.catch_up("url", &webhook.url);
    form.catch_up("types", &types_of(webhook));
    form.catch_up("content_type", webhook.content_type.as_ref());
}

fn types_of(webhook: &Webhook) -> String {
    webhook.types.iter().flatten().map(EventPattern::as_str).collect::<Vec<_>>().join(", ")
}

fn state(webhook: &Webhook) -> &'static str {
    if webhook.status == WebhookStatus::Enabled && webhook.failing_since.is_some() {
        "failing"
    } else if webhook.status == WebhookStatus::Enabled {
        "enabled"
    } else {
        "disabled"
    }
}
