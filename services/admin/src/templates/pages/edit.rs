//! Editing a template. The form sends back what each field was when it was shown, so that only the fields which were
//! touched are saved, and a colleague's change to another is kept.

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

const FIELDS: [&str; 6] = ["name", "description", "ends_at", "no_end", "claimable", "pinned"];

#[derive(Template)]
#[template(path = "templates/pages/edit.html")]
struct EditPage<'a> {
    frame: &'a Frame,
    shown: MerchantTemplate,
}

#[get("/templates/{id}/edit")]
pub async fn show(caller: MarketerAccess, mut frame: Frame, db: Data<Database>, id: Path<TemplateId>) -> Html {
    let shown = template_lookup::find_own(&**db, &caller, *id).await?.merchant_view(db.now());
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
    let was_touched = FIELDS.iter().any(|name| is_touched(&frame.form, name));
    let zone = catch_up(&mut frame, &shown);
    let mut patch = read_touched(&mut frame.form, zone);
    patch.extend_coupons =
        frame.form.has("extend_coupons") && patch.ends_at.is_some_and(|end| end.get() > shown.template.terms.ends_at);
    let done = match was_touched {
        _ if patch.extend_coupons => "extended",
        true => "updated",
        false => "unchanged",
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

/// Brings the form up to the template as it is now. A touched field keeps what was typed, and gets an error if somebody
/// else has changed it too. Gives the zone that the form's times are in.
fn catch_up(frame: &mut Frame, shown: &MerchantTemplate) -> TimeZone {
    let (form, template) = (&mut frame.form, &shown.template);
    let zone = times::read_zone(form.value("time_zone")).unwrap_or(frame.zone);
    form.set("time_zone", zone.name());
    let ticked = |is_ticked: bool| if is_ticked { "on" } else { "" };
    let terms = &template.terms;
    let ends_at = if terms.has_end() { times::for_field(terms.ends_at, zone) } else { String::new() };
    let values: [&str; 6] = [
        &terms.name,
        &terms.description,
        &ends_at,
        ticked(!terms.has_end()),
        ticked(terms.claimable),
        ticked(template.pinned),
    ];
    for (name, current) in FIELDS.into_iter().zip(values) {
        if !is_touched(form, name) {
            form.set(name, current);
        } else if ![form.value(name), form.value(&was(name))].iter().any(|known| is_same(known, current)) {
            let theirs = if name == "ends_at" { wording::end(template, zone) } else { format!("“{current}”") };
            form.fail(
                name,
                format!("Somebody changed this to {theirs} after you opened the page. Save again to replace it."),
            );
        }
        form.set(&was(name), current);
    }
    zone
}

fn read_touched(form: &mut Form, zone: TimeZone) -> TemplatePatch {
    let [name, description, ends_at, no_end, claimable, pinned] = FIELDS.map(|name| is_touched(form, name));
    TemplatePatch {
        name: name.then(|| form.required("name", text)).flatten(),
        description: description.then(|| form.optional("description", text).or(text("").ok())).flatten(),
        claimable: claimable.then(|| form.has("claimable")),
        pinned: pinned.then(|| form.has("pinned")),
        ends_at: (ends_at || no_end).then(|| draft::read_end(form, zone)).flatten(),
        ..TemplatePatch::default()
    }
}

fn was(name: &str) -> String {
    format!("was_{name}")
}

fn is_touched(form: &Form, name: &str) -> bool {
    form.was_sent(&was(name)) && !is_same(form.value(name), form.value(&was(name)))
}

/// A browser sends every line break as CRLF.
fn is_same(this: &str, that: &str) -> bool {
    this.trim().lines().eq(that.trim().lines())
}
