//! The form for a template's terms: from nothing, or from another that it duplicates, replaces or joins, or from its own draft.

use actix_web::web::{Data, Query};
use actix_web::{HttpResponse, get, post};
use askama::Template;
use auth::{MarketerAccess, ShopAccess};
use chrono::{DateTime, Utc};
use domain::id::TemplateId;
use domain::identity::shop::Shop;
use domain::offers::discount::MAX_TIERS;
use domain::offers::draft::TemplateDraft;
use domain::offers::schedule::Day;
use domain::offers::sets::MAX_PARTS;
use domain::offers::terms::OWN_GROUP_PREFIX;
use domain::offers::wording::{for_merchants, phrases};
use domain::page::{Limit, PageQuery};
use domain::reporting::forecast::Forecast;
use serde::Deserialize;
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;
use uuid::Uuid;

use super::prefill::{self, Purpose, Source};
use super::{draft, offer_fields, recipe, set_fields};
use crate::codes::{CodeQuery, TemplateCodes};
use crate::console::form::{Form, text};
use crate::console::frame::{Frame, Html, ONCE, Submitted, redirect};
use crate::console::{numbers, times, wording};
use crate::forecasts::panel as forecast_panel;
use crate::templates::{self, Creation};
use crate::trials::pages::{self as trial, TrialPanel};
use crate::{shops, template_lookup};

#[derive(Template)]
#[template(path = "templates/pages/new.html")]
struct NewPage<'a> {
    frame: &'a Frame,
    preview: String,
    shops: Vec<Shop>,
    source: Option<Source>,
    trial: TrialPanel,
    forecast: Option<Forecast>,
}

/// What the draft was tried on, short of saving it.
#[derive(Default)]
struct Tried {
    priced: Option<trial::Priced>,
    forecast: Option<Forecast>,
}

impl NewPage<'_> {
    fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.frame.form.has(name) || self.frame.form.error(name).is_some())
    }

    fn has_schedule(&self) -> bool {
        self.has_any(&["from", "to"]) || Day::ALL.iter().any(|day| self.frame.form.has(&draft::day_field(day)))
    }

    /// Each tier's number, and its two fields.
    fn tiers(&self) -> Vec<(usize, [String; 2])> {
        (1..=MAX_TIERS).map(|number| (number, offer_fields::tier_fields(number))).collect()
    }

    fn has_many_tiers(&self) -> bool {
        self.tiers().iter().skip(3).any(|(_, [spend, discount])| self.has_any(&[spend, discount]))
    }

    /// Each part's number, and its three fields.
    fn parts(&self) -> Vec<(usize, [String; 3])> {
        (1..=MAX_PARTS).map(|number| (number, set_fields::part_fields(number))).collect()
    }

    fn has_many_parts(&self) -> bool {
        self.parts().iter().skip(3).any(|(_, [tags, skus, quantity])| self.has_any(&[tags, skus, quantity]))
    }

    fn is_replacing(&self) -> bool {
        self.replaced().is_some()
    }

    fn replaced(&self) -> Option<&domain::offers::template::Template> {
        self.source.as_ref()?.replaced.as_ref()
    }

    fn is_rewriting(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.purpose == Purpose::Rewrite)
    }

    fn title(&self) -> String {
        let Some(Source { template, purpose, .. }) = &self.source else { return "Create a template".to_owned() };
        let verb = match purpose {
            Purpose::Duplicate => "Duplicate",
            Purpose::Replace => "Replace",
            Purpose::Rewrite => "Rewrite the draft",
            Purpose::AddCurrency => "Add a currency to",
        };
        format!("{verb} “{}”", template.terms.name)
    }
}

/// It stays in the address, to which the form is sent.
#[derive(Clone, Copy, Deserialize)]
pub struct Origin {
    duplicate: Option<TemplateId>,
    replace: Option<TemplateId>,
    rewrite: Option<TemplateId>,
    add_currency: Option<TemplateId>,
}

impl Origin {
    async fn source(self, caller: &ShopAccess, db: &Database) -> store::Result<Option<Source>> {
        let ids = [self.replace, self.rewrite, self.add_currency, self.duplicate];
        let purposes = [Purpose::Replace, Purpose::Rewrite, Purpose::AddCurrency, Purpose::Duplicate];
        let Some((id, purpose)) = ids.into_iter().zip(purposes).find_map(|(id, purpose)| Some((id?, purpose))) else {
            return Ok(None);
        };
        let codes = TemplateCodes::find(db, caller, id, CodeQuery::default()).await?;
        let has_codes = !codes.page(None, Limit::default()).await?.data.is_empty();
        let skus = templates::all_skus(db, &codes.template).await?;
        let replaced = match (purpose, codes.template.draft.as_ref().and_then(|draft| draft.replaces)) {
            (Purpose::Replace, _) => Some(codes.template.clone()),
            (Purpose::Rewrite, Some(id)) => Some(template_lookup::find_own(db, caller, id).await?),
            _ => None,
        };
        Ok(Some(Source { template: codes.template, skus, has_codes, purpose, replaced }))
    }
}

#[get("/templates/new")]
pub async fn show(caller: MarketerAccess, mut frame: Frame, db: Data<Database>, origin: Query<Origin>) -> Html {
    let source = origin.source(&caller, &db).await?;
    if frame.was_interrupted {
        name_own_group(&mut frame);
        return page(&caller, &frame, &db, source, Tried::default()).await;
    }
    // With its key in the address, the form is the same one when Back leads to it again.
    let keyed = frame.link_with(ONCE, &frame.once);
    if frame.address() != keyed {
        return Ok(redirect(&keyed));
    }
    match &source {
        Some(source) => source.fill(&mut frame.form, frame.zone, frame.now),
        None => prefill::defaults(&mut frame.form, &template_lookup::usual_currency(&db, &caller).await?, frame.zone),
    }
    page(&caller, &frame, &db, source, Tried::default()).await
}

/// It comes from the form's key, so that a form which is sent twice asks for the same template.
fn name_own_group(frame: &mut Frame) {
    let unique = String::from_iter(frame.once.chars().filter(char::is_ascii_hexdigit).take(12));
    frame.form.set(draft::OWN_GROUP, format!("{OWN_GROUP_PREFIX}{unique}"));
}

#[post("/templates/new")]
pub async fn create(
    caller: MarketerAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    origin: Query<Origin>,
) -> Html {
    name_own_group(&mut frame);
    // What was typed must not be lost for want of it.
    let source = frame.form.accept(origin.source(&caller, &db).await, &[]).flatten();
    if let Some(id) = frame.form.id("forecast_id") {
        let forecast = frame.form.accept(forecast_panel::wait_for(&caller, &db, id).await, &[]);
        return page(&caller, &frame, &db, source, Tried { forecast, priced: None }).await;
    }
    if matches!(frame.form.value("action"), "try" | "forecast") {
        let replaced_id = source.as_ref().and_then(|source| source.replaced.as_ref()).map(|old| old.id);
        let ((draft, errors), mut tried) = (read_unfinished(&caller, &frame.form, frame.now), Tried::default());
        frame.form.adopt_errors(errors);
        match draft {
            Some((draft, _)) if frame.form.is("action", "try") => {
                tried.priced = trial::run(&caller, &mut frame, &db, Some(draft), replaced_id).await;
            }
            Some((draft, _)) => tried.forecast = forecast_panel::start(&caller, &mut frame, &db, draft).await,
            None => {}
        }
        return page(&caller, &frame, &db, source, tried).await;
    }
    match submit(&caller, &mut frame, &db, source.as_ref()).await? {
        Some(address) => Ok(redirect(&address)),
        None => page(&caller, &frame, &db, source, Tried::default()).await,
    }
}

/// Gives the address to go on to, or leaves in the form why nothing was created.
async fn submit(
    caller: &MarketerAccess,
    frame: &mut Frame,
    db: &Database,
    source: Option<&Source>,
) -> store::Result<Option<String>> {
    let form = &mut frame.form;
    let code = (recipe::delivery(form) == "code").then(|| form.optional("code", text)).flatten();
    let Some((mut draft, template)) = read(caller, form, source.and_then(|it| it.replaced.as_ref()), db.now()) else {
        return Ok(None);
    };
    let mut warnings = draft::warnings(&draft, &template);
    let by_itself = TemplateDraft { stock: None, budget: None, ..draft.clone() };
    warnings.extend(forecast_panel::warning_from_sample(caller, db, &by_itself).await);
    if !form.passes_warnings(warnings) {
        return Ok(None);
    }
    draft.metadata = source.map(|source| source.template.metadata.clone()).unwrap_or_default();
    let source_for = |purpose| source.filter(|source| source.purpose == purpose).map(|source| source.template.id);
    let replaces = source_for(Purpose::Replace);
    draft.campaign_of = source_for(Purpose::AddCurrency);
    if let Some(id) = source_for(Purpose::Rewrite) {
        let rewritten = templates::drafts::rewrite(db, caller, id, &IdempotencyKey::default(), &draft).await;
        return Ok(form
            .accept(rewritten, &draft::FIELDS_AT_FAULT)
            .map(|_| format!("/admin/templates/{id}?done=rewritten")));
    }
    let tab = match recipe::delivery(form) {
        "code" => "/codes",
        "list" if replaces.is_none() => "/distributions",
        _ => "",
    };
    let key = IdempotencyKey::new(format!("{} {}", frame.once, frame.path()).into_bytes(), frame.path());
    let created = templates::create(db, caller, &key, Creation { draft, replaces, code }).await;
    if created.as_ref().is_err_and(|problem| problem.code() == "idempotency_key_reused") {
        let advice = "You have created a template from this form already. To make a second one, send it again.";
        (frame.form.refusal, frame.once) = (Some(advice.to_owned()), Uuid::new_v4().to_string());
        return Ok(None);
    }
    let Some(outcome) = frame.form.accept(created, &draft::FIELDS_AT_FAULT) else { return Ok(None) };
    let (is_repeat, template) = (outcome.is_repeat(), outcome.into_value()?.template);
    let (tab, done) = match replaces {
        _ if is_repeat => (tab, "created_before"),
        _ if template.draft.is_some() => ("", "drafted"),
        Some(_) => (tab, "replaced"),
        None => (tab, "created"),
    };
    Ok(Some(format!("/admin/templates/{}{tab}?done={done}", template.id)))
}

/// The script asks for this as the form is filled in, so that the sentence is made from the very reading that counts.
#[post("/templates/new/preview")]
pub async fn preview(caller: MarketerAccess, Submitted(mut frame): Submitted) -> Html {
    name_own_group(&mut frame);
    Ok(HttpResponse::Ok().content_type("text/plain; charset=utf-8").body(describe(&caller, &frame)))
}

async fn page(
    caller: &ShopAccess,
    frame: &Frame,
    db: &Database,
    source: Option<Source>,
    Tried { priced, forecast }: Tried,
) -> Html {
    // They are only suggestions, and what was typed must not be lost for want of them.
    let shops = shops::list(db, caller, PageQuery { limit: Limit::MAX, cursor: None }).await;
    let shops = shops.map(|page| page.data).unwrap_or_default();
    let trial = TrialPanel::new(caller, frame, db, priced).await;
    frame.render(NewPage { frame, preview: describe(caller, frame), shops, source, trial, forecast })
}

fn describe(caller: &ShopAccess, frame: &Frame) -> String {
    let (read, form) = read_unfinished(caller, &frame.form, frame.now);
    let Some((draft, template)) = read else {
        let mistake = form.errors().find(|(name, _)| form.has(name));
        return mistake.map_or("Fill in the offer to see how it reads.", |(_, error)| error).to_owned();
    };
    let zone = times::read_zone(form.value("time_zone")).unwrap_or(frame.zone);
    let mut sentences = vec![for_merchants::sentence(&template.terms)];
    sentences.extend(
        (frame.form.has("ends_at") || frame.form.has("no_end")).then(|| wording::validity(&template.terms, zone)),
    );
    sentences.extend(draft::warnings(&draft, &template));
    sentences.join(" ")
}

/// The draft, and the template that it would be.
type Read = (TemplateDraft, domain::offers::template::Template);

fn read(
    caller: &ShopAccess,
    form: &mut Form,
    replaced: Option<&domain::offers::template::Template>,
    now: DateTime<Utc>,
) -> Option<Read> {
    let draft = draft::read(form, now)?;
    let shop_id = caller.shop_id.clone().or(draft.shop_id.clone().map(String::from));
    let built = draft.build(Uuid::nil().into(), shop_id, replaced, now).map_err(store::Error::from);
    form.accept(built, &draft::FIELDS_AT_FAULT).map(|template| (draft, template))
}

/// For the sentence and for a trial, which can do without a name, a stock, an end and a delivery.
fn read_unfinished(caller: &ShopAccess, typed: &Form, now: DateTime<Utc>) -> (Option<Read>, Form) {
    let mut form = typed.values_only();
    // Their fields hold what was left when the form was opened.
    ["keep_stock", "keep_budget"].into_iter().for_each(|name| form.tick(name, false));
    for (needed, name, value) in [
        ("name", "name", "This offer"),
        ("stock", "unlimited", "on"),
        ("ends_at", "no_end", "on"),
        ("delivery", "delivery", "list"),
    ] {
        if !form.has(needed) {
            form.set(name, value);
        }
    }
    (read(caller, &mut form, None, now), form)
}

fn is_duplicate(source: &Source) -> bool {
    source.purpose == Purpose::Duplicate
}

/// For each of some effects in percent, with a control group of 10% and of 50%.
fn buyers_needed() -> [(u8, [String; 2]); 3] {
    use domain::reporting::uplift::{USUAL_UNEVENNESS, buyers_needed};
    let with = |effect: u8, share| {
        crate::console::numbers::count(buyers_needed(f64::from(effect) / 100.0, share, USUAL_UNEVENNESS))
    };
    [5, 10, 25].map(|effect| (effect, [with(effect, 0.1), with(effect, 0.5)]))
}
