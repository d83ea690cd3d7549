//! Editing a template. The form sends back what each field was when it was shown, so that only the fields which were
//! touched are saved, and a colleague's change to another is kept.

use actix_web::web::{Data, Path};
use actix_web::{get, post};
use askama::Template;
use auth::ShopAccess;
use chrono_tz::Tz;
use domain::draft::{TemplateChange, TemplatePatch};
use domain::id::TemplateId;
use domain::template::{MerchantTemplate, TemplateStatus};
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;

use crate::console::form::{Form, text};
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::{times, wording};
use crate::templates;

const FIELDS: [&str; 5] = ["name", "description", "ends_at", "claimable", "pinned"];

#[derive(Template)]
#[template(path = "templates/edit.html")]
struct EditPage<'a> {
    frame: &'a Frame,
    shown: MerchantTemplate,
}

#[get("/templates/{id}/edit")]
pub async fn show(caller: ShopAccess, mut frame: Frame, db: Data<Database>, id: Path<TemplateId>) -> Html {
    let shown = templates::find_own(&**db, &caller, *id).await?.merchant_view(store::now());
    catch_up(&mut frame, &shown);
    frame.render(EditPage { frame: &frame, shown })
}

#[post("/templates/{id}/edit")]
pub async fn save(
    caller: ShopAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Html {
    let shown = templates::find_own(&**db, &caller, *id).await?.merchant_view(store::now());
    let was_touched = FIELDS.iter().any(|name| is_touched(&frame.form, name));
    let zone = catch_up(&mut frame, &shown);
    let change = TemplateChange::Patch(read_touched(&mut frame.form, zone));
    if frame.form.is_valid() {
        let saved = templates::change(&db, &caller, *id, &IdempotencyKey::default(), &change).await;
        if frame.form.accept(saved, &[("ends_at", "ends_at")]).is_some() {
            let done = if was_touched { "updated" } else { "unchanged" };
            return Ok(redirect(&format!("/admin/templates/{id}?done={done}")));
        }
    }
    frame.render(EditPage { frame: &frame, shown })
}

/// Brings the form up to the template as it is now. A touched field keeps what was typed, and gets an error if somebody
/// else has changed it too. Gives the zone that the form's times are in.
fn catch_up(frame: &mut Frame, shown: &MerchantTemplate) -> Tz {
    let (form, template) = (&mut frame.form, &shown.template);
    let zone = times::read_zone(form.value("time_zone")).unwrap_or(frame.zone);
    form.set("time_zone", zone.name());
    let ticked = |is_ticked: bool| if is_ticked { "on" } else { "" };
    let (terms, ends_at) = (&template.terms, times::for_field(template.terms.ends_at, zone));
    let values: [&str; 5] =
        [&terms.name, &terms.description, &ends_at, ticked(terms.claimable), ticked(template.pinned)];
    for (name, current) in FIELDS.into_iter().zip(values) {
        if !is_touched(form, name) {
            form.set(name, current);
        } else if ![form.value(name), form.value(&was(name))].iter().any(|known| is_same(known, current)) {
            let theirs = if name == "ends_at" { times::show(terms.ends_at, zone) } else { format!("“{current}”") };
            form.fail(
                name,
                format!("Somebody changed this to {theirs} after you opened the page. Save again to replace it."),
            );
        }
        form.set(&was(name), current);
    }
    zone
}

fn read_touched(form: &mut Form, zone: Tz) -> TemplatePatch {
    let [name, description, ends_at, claimable, pinned] = FIELDS.map(|name| is_touched(form, name));
    if ends_at && !form.has("ends_at") {
        form.fail("ends_at", "A template must have an end. Give a date and a time.");
    }
    TemplatePatch {
        name: name.then(|| form.required("name", text)).flatten(),
        description: description.then(|| form.optional("description", text).or(text("").ok())).flatten(),
        metadata: None,
        claimable: claimable.then(|| form.has("claimable")),
        pinned: pinned.then(|| form.has("pinned")),
        ends_at: ends_at.then(|| form.optional("ends_at", |value| times::read(value, zone))).flatten(),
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
