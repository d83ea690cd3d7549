use actix_web::web::{Data, Path};
use actix_web::{get, post};
use askama::Template;
use auth::ShopAccess;
use domain::draft::{TemplateChange, TemplatePatch};
use domain::id::TemplateId;
use domain::input::{Description, Name};
use domain::template::{MerchantTemplate, TemplateStatus};
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;

use crate::console::form::text;
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::{times, wording};
use crate::templates;

#[derive(Template)]
#[template(path = "templates/edit.html")]
struct EditPage<'a> {
    frame: &'a Frame,
    shown: MerchantTemplate,
}

#[get("/templates/{id}/edit")]
pub async fn show(caller: ShopAccess, mut frame: Frame, db: Data<Database>, id: Path<TemplateId>) -> Html {
    let template = templates::find_own(&**db, &caller, *id).await?;
    let form = &mut frame.form;
    form.set("version", template.version.to_string());
    form.set("name", &template.terms.name);
    form.set("description", &template.terms.description);
    form.set("ends_at", times::for_field(template.terms.ends_at, frame.zone));
    form.tick("claimable", template.terms.claimable);
    form.tick("pinned", template.pinned);
    frame.render(EditPage { frame: &frame, shown: template.merchant_view(store::now()) })
}

#[post("/templates/{id}/edit")]
pub async fn save(
    caller: ShopAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Html {
    let template = templates::find_own(&**db, &caller, *id).await?;
    let (form, zone, terms) = (&mut frame.form, frame.zone, &template.terms);
    // The field drops the end's seconds, so one that was left alone must not count as a move.
    let end_is_moved = form.value("ends_at") != times::for_field(terms.ends_at, zone);
    let name: Option<Name> = form.required("name", text);
    let description: Option<Description> = form.optional("description", text).or(text("").ok());
    // Only what differs is sent, so that the audit trail says what was changed.
    let patch = TemplatePatch {
        name: name.filter(|name| name.as_str() != terms.name),
        description: description.filter(|description| description.as_str() != terms.description),
        metadata: None,
        claimable: Some(form.has("claimable")).filter(|claimable| *claimable != terms.claimable),
        pinned: Some(form.has("pinned")).filter(|pinned| *pinned != template.pinned),
        ends_at: end_is_moved.then(|| form.optional("ends_at", |value| times::read(value, zone))).flatten(),
    };
    let change = TemplateChange::Patch(patch);
    let differs = change.apply(&template, store::now()).is_ok_and(|after| after != template);
    if differs && !form.is("version", &template.version.to_string()) {
        let advice = "The template has changed since you opened this page. Open Edit again to see how, or save again to overrule it.";
        form.refusal = Some(advice.to_owned());
        form.set("version", template.version.to_string());
    }
    if form.is_valid() {
        let saved = templates::change(&db, &caller, *id, &IdempotencyKey::default(), &change).await;
        if form.accept(saved, &[("ends_at", "ends_at")]).is_some() {
            return Ok(redirect(&format!("/admin/templates/{id}?done=updated")));
        }
    }
    frame.render(EditPage { frame: &frame, shown: template.merchant_view(store::now()) })
}
