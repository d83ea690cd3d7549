//! The recipes and the list, the form, and one automation with its rewards.

use actix_web::web::{Data, Path, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::{MarketerAccess, ReportAccess};
use domain::automations::automation::{Automation, AutomationResults, AutomationStatus};
use domain::automations::reward::Reward;
use domain::automations::wording::sentence;
use domain::id::AutomationId;
use domain::offers::template::MerchantTemplate;
use domain::page::{Limit, Page};
use store::Database;
use store::automations::{manage, rewards};
use store::offers::templates;

use super::recipe::{self, RECIPES, Recipe};
use super::rewards::RetryRequest;
use crate::console::form::unknown_action;
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::numbers;
use crate::template_lookup;

pub fn routes(config: &mut ServiceConfig) {
    config.service((list, start, create, show, act));
}

#[derive(Template)]
#[template(path = "automations/pages/list.html")]
struct ListPage<'a> {
    frame: &'a Frame,
    automations: Page<(Automation, String)>,
}

#[derive(Template)]
#[template(path = "automations/pages/new.html")]
struct NewPage<'a> {
    frame: &'a Frame,
    recipe: &'a Recipe,
    choices: Vec<MerchantTemplate>,
}

#[derive(Template)]
#[template(path = "automations/pages/detail.html")]
struct DetailPage<'a> {
    frame: &'a Frame,
    automation: Automation,
    sentence: String,
    template: domain::offers::template::Template,
    results: AutomationResults,
    rewards: Page<Reward>,
}

#[get("/automations")]
async fn list(caller: ReportAccess, frame: Frame, db: Data<Database>) -> Html {
    let all = manage::list(&**db, caller.scope(), frame.form.id("cursor"), Limit::default()).await?;
    let templates = templates::find_many(&**db, all.data.iter().map(|it| it.template_id).collect()).await?;
    let automations = all.map(|it| {
        let words = sentence(&it, templates.get(&it.template_id).map_or("", |template| &template.terms.name));
        (it, words)
    });
    frame.render(ListPage { frame: &frame, automations })
}

fn recipe_in(frame: &Frame) -> &'static Recipe {
    RECIPES.iter().find(|recipe| frame.form.is("recipe", recipe.key)).unwrap_or(&RECIPES[0])
}

#[get("/automations/new")]
async fn start(caller: MarketerAccess, mut frame: Frame, db: Data<Database>) -> Html {
    let recipe = recipe_in(&frame);
    recipe.values.iter().chain([&("name", recipe.title)]).for_each(|(name, value)| frame.form.set(name, *value));
    form_page(&caller, &frame, &db).await
}

async fn form_page(caller: &MarketerAccess, frame: &Frame, db: &Database) -> Html {
    let choices = template_lookup::with_coupons(db, caller, Limit::MAX).await?;
    frame.render(NewPage { frame, recipe: recipe_in(frame), choices })
}

#[post("/automations/new")]
async fn create(caller: MarketerAccess, Submitted(mut frame): Submitted, db: Data<Database>) -> Html {
    let (recipe, key, form) = (recipe_in(&frame), frame.idempotency_key(), &mut frame.form);
    if let Some(id) = form.required("template_id", recipe::read_template)
        && let Some(template) = form.accept(template_lookup::find_own(&**db, &caller, id).await, &[])
        && let Some(request) = recipe.read(form, &template.terms.currency)
        && let Some(made) = form.accept(super::create(&db, &caller, &key, &request).await, &recipe::FIELDS)
    {
        return Ok(redirect(&format!("/admin/automations/{}?done=automation_created", made.into_value()?.id)));
    }
    form_page(&caller, &frame, &db).await
}

#[get("/automations/{id}")]
async fn show(caller: ReportAccess, frame: Frame, db: Data<Database>, id: Path<AutomationId>) -> Html {
    let automation = manage::find(&**db, caller.scope(), *id).await?;
    let (template, results) =
        (templates::latest_version(&**db, automation.template_id).await?, rewards::results(&**db, *id).await?);
    let rewards = rewards::list(&**db, *id, frame.form.id("status"), frame.form.id("cursor"), Limit::default()).await?;
    frame.render(DetailPage {
        frame: &frame,
        sentence: sentence(&automation, &template.terms.name),
        automation,
        template,
        results,
        rewards,
    })
}

#[post("/automations/{id}")]
async fn act(caller: MarketerAccess, Submitted(frame): Submitted, db: Data<Database>, id: Path<AutomationId>) -> Html {
    let (key, request) = (frame.idempotency_key(), RetryRequest { reward_id: frame.form.id("reward_id") });
    let (status, done) = match frame.form.value("action") {
        "pause" => (AutomationStatus::Paused, "automation_paused"),
        "resume" => (AutomationStatus::Active, "automation_resumed"),
        "end" => (AutomationStatus::Ended, "automation_ended"),
        "retry" => {
            return super::rewards::retry(&db, &caller, *id, &key, &request).await.and_then(|_| frame.done("retried"));
        }
        _ => return Err(unknown_action()),
    };
    super::move_to(&db, &caller, *id, &key, status).await?;
    frame.done(done)
}
