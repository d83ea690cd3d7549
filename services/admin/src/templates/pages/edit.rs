//! Editing a template.

use actix_web::web::{Data, Path};
use actix_web::{get, post};
use askama::Template;
use auth::MarketerAccess;
use domain::id::TemplateId;
use domain::offers::template::MerchantTemplate;
use domain::offers::template_change::{TemplateChange, TemplatePatch};
use domain::offers::wording::for_merchants;
use domain::time_zone::TimeZone;
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;

use super::draft;
use crate::console::form::{Form, text};
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::{times, wording};
use crate::{template_lookup, templates};

const FIELDS: [&str; 7] = ["for_support", "name", "description", "ends_at", "no_end", "claimable", "pinned"];

#[derive(Template)]
#[template(path = "templates/pages/edit.html")]
struct EditPage<'a> {
    frame: &'a Frame,
    shown: MerchantTemplate,
}

#[get("/templates/{id}/edit")]
pub async fn show(caller: MarketerAccess, mut frame: Frame, db: Data<Database>, id: Path<TemplateId>) -> Html {
    let shown = template_lookup::find_own(&**db, &caller, *id).await?.merchant_view(db.now());
    if shown.template.draft.is_some() {
        return Ok(redirect(&format!("/admin/templates/new?rewrite={id}")));
    }
    catch_up(&mut frame, &shown);
    if !frame.was_interrupted {
        frame.form.tick("extend_coupons", true);
    }
    frame.render(EditPage { frame: &frame, shown })
}

#[post("/templates/{id}/edit")]
pub async fn save(
    caller: MarketerAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Html {
    let shown = template_lookup::find_own(&**db, &caller, *id).await?.merchant_view(db.now());
    let was_touched = FIELDS.iter().any(|name| frame.form.is_touched(name));
    let zone = catch_up(&mut frame, &shown);
    let mut patch = read_touched(&mut frame.form, zone);
    patch.extend_coupons =
        frame.form.has("extend_coupons") && patch.ends_at.is_some_and(|end| end.get() > shown.template.terms.ends_at);
    let done = match patch.ends_at.filter(|_| patch.extend_coupons) {
        Some(end) if templates::has_coupons_to_extend(&db, &shown.template, end.get()).await? => "extended",
        Some(_) => "none_extended",
        None if was_touched => "updated",
        None => "unchanged",
    };
    let change = TemplateChange::Patch(patch);
    if frame.form.is_valid() {
        let saved = templates::change(&db, &caller, *id, &IdempotencyKey::default(), &change).await;
        if frame.form.accept(saved, &[("ends_at", "ends_at")]).is_some() {
            return Ok(redirect(&format!("/admin/templates/{id}?done={done}")));
        }
    }
    frame.render(EditPage { frame: &frame, shown })
}

/// Gives the zone that the form's times are in.
fn catch_up(frame: &mut Frame, shown: &MerchantTemplate) -> TimeZone {
    let (form, template, terms) = (&mut frame.form, &shown.template, &shown.template.terms);
    let zone = times::read_zone(form.value("time_zone")).unwrap_or(frame.zone);
    form.set("time_zone", zone.name());
    let ends_at = if terms.has_end() { times::for_field(terms.ends_at, zone) } else { String::new() };
    form.catch_up("name", &terms.name);
    form.catch_up("description", &terms.description);
    form.catch_up_showing("ends_at", &ends_at, &wording::end(template, zone));
    form.catch_up_tick("no_end", !terms.has_end());
    form.catch_up_tick("claimable", terms.claimable);
    form.catch_up_tick("pinned", template.pinned);
    form.catch_up_tick("for_support", template.for_support);
    zone
}

fn read_touched(form: &mut Form, zone: TimeZone) -> TemplatePatch {
    let has_new_end = form.is_touched("ends_at") || form.is_touched("no_end");
    TemplatePatch {
        name: form.touched("name", |form, name| form.required(name, text)),
        description: form.touched("description", |form, name| form.optional(name, text).or(text("").ok())),
        claimable: form.touched("claimable", |form, name| Some(form.has(name))),
        pinned: form.touched("pinned", |form, name| Some(form.has(name))),
        for_support: form.touched("for_support", |form, name| Some(form.has(name))),
        ends_at: has_new_end.then(|| draft::read_end(form, zone)).flatten(),
        ..TemplatePatch::default()
    }
}
