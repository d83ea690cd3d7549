use actix_web::web::{Data, Path};
use actix_web::{get, post};
use askama::Template;
use auth::{MarketerAccess, ShopAccess, SupportAccess};
use domain::id::TemplateId;
use domain::offers::template::{MerchantTemplate, TemplateStatus};
use domain::offers::template_change::{TemplateChange, TemplatePatch};
use domain::offers::wording::for_merchants;
use domain::page::{Limit, Page};
use domain::reporting::stats::TemplateStats;
use service_kit::Problem;
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;

use crate::campaigns::{self, Campaign};
use crate::console::chart::Chart;
use crate::console::form::{text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::numbers::{self, read_count, read_money};
use crate::console::wording;
use crate::template_lookup;
use crate::templates::drafts::{self, Publication};
use crate::templates::{self, Grant};

#[derive(Template)]
#[template(path = "templates/pages/overview.html")]
struct OverviewPage<'a> {
    frame: &'a Frame,
    shown: MerchantTemplate,
    stats: TemplateStats,
    chart: Option<Chart>,
    campaign: Option<Campaign>,
    /// Why the reader cannot publish this draft.
    obstacle_to_publishing: Option<String>,
    skus: Page<domain::offers::skus::ListedSku>,
}

#[get("/templates/{id}")]
pub async fn show(caller: ShopAccess, frame: Frame, db: Data<Database>, id: Path<TemplateId>) -> Html {
    page(&caller, &frame, &db, *id).await
}

#[post("/templates/{id}")]
pub async fn act(
    as_marketer: Result<MarketerAccess, Problem>,
    as_support: Result<SupportAccess, Problem>,
    submitted: Result<Submitted, Problem>,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Html {
    let (caller, Submitted(mut frame)) = match submitted {
        Ok(Submitted(frame)) if frame.form.is("action", "grant") => return grant(&as_support?, frame, &db, *id).await,
        submitted => (as_marketer?, submitted?),
    };
    let currency = template_lookup::find_own(&**db, &caller, *id).await?.terms.currency;
    // Only what adds something needs a key. With one, a page that is used twice would pause only the first time.
    let (form_key, no_key) = (frame.idempotency_key(), IdempotencyKey::default());
    let form = &mut frame.form;
    let (change, key, field) = match form.value("action") {
        action @ ("publish" | "request_approval" | "delete") => {
            let (action, version) = (action.to_owned(), form.id("version"));
            let outcome = match action.as_str() {
                "publish" => {
                    drafts::publish(&db, &caller, *id, &form_key, &Publication { version }).await.map(|_| "published")
                }
                "delete" => drafts::delete(&db, &caller, *id).await.map(|()| "draft_deleted").map_err(Problem::from),
                _ => drafts::ask_for_approval(&db, &caller, *id, &no_key).await.map(|_| "approval_requested"),
            };
            match form.accept(outcome, &[]) {
                Some(done) if action == "delete" => return Ok(redirect(&format!("/admin/templates?done={done}"))),
                Some(done) => return frame.done(done),
                None => (None, no_key, ""),
            }
        }
        "pause" => (Some(TemplateChange::Pause), no_key, ""),
        "resume" => (Some(TemplateChange::Resume), no_key, ""),
        "end" => (Some(TemplateChange::End), no_key, ""),
        "stock" => (form.required("stock", read_count).map(|add| TemplateChange::AddStock { add }), form_key, "stock"),
        "budget" => {
            let add = form.required("budget", |value| read_money(value, &currency));
            (add.map(|add| TemplateChange::AddBudget { add }), form_key, "budget")
        }
        action @ ("archive" | "unarchive") => {
            let (archived, done) = if action == "archive" { (true, "archived") } else { (false, "unarchived") };
            let patch = TemplateChange::Patch(TemplatePatch { archived: Some(archived), ..TemplatePatch::default() });
            if form.accept(templates::change(&db, &caller, *id, &no_key, &patch).await, &[]).is_some() {
                return frame.done(done);
            }
            (None, no_key, "")
        }
        _ => return Err(unknown_action()),
    };
    if let Some(change) = change
        && form.accept(templates::change(&db, &caller, *id, &key, &change).await, &[("add", field)]).is_some()
    {
        return frame.done(change.past_tense());
    }
    page(&caller, &frame, &db, *id).await
}

async fn grant(caller: &SupportAccess, mut frame: Frame, db: &Database, id: TemplateId) -> Html {
    let reason = frame.form.optional("reason", text);
    if let Some(customer_id) = frame.form.required("customer_id", text) {
        let granted =
            templates::grant(db, caller, id, &frame.idempotency_key(), &Grant::new(customer_id, reason)).await;
        if frame.form.accept(granted, &[("customer_limit_reached", "customer_id"), ("reason", "reason")]).is_some() {
            return frame.done("granted");
        }
    }
    page(caller, &frame, db, id).await
}

async fn page(caller: &ShopAccess, frame: &Frame, db: &Database, id: TemplateId) -> Html {
    let (template, now) = (template_lookup::find_own(db, caller, id).await?, db.now());
    let stats = templates::stats(db, &template, frame.zone).await?;
    let skus = templates::sku_page(db, &template, None, Limit::default()).await?;
    let campaign = campaigns::to_show(db, caller, &template).await?;
    let obstacle_to_publishing = match &template.draft {
        Some(plans) => {
            drafts::check_may_publish(db, caller, &template, plans).await.err().map(|error| error.to_string())
        }
        None => None,
    };
    let shown = template.merchant_view(now);
    let today = Some(frame.zone.local(now).date_naive()).filter(|_| shown.status != TemplateStatus::Ended);
    let chart = Chart::of_coupons(&stats.days, frame.zone, today);
    frame.render(OverviewPage { frame, shown, stats, chart, campaign, obstacle_to_publishing, skus })
}
