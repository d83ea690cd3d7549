use actix_web::web::Data;
use actix_web::{HttpResponse, get, post};
use askama::Template;
use auth::ShopAccess;
use domain::draft::TemplateDraft;
use domain::page::{Limit, PageQuery};
use domain::shop::Shop;
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;
use uuid::Uuid;

use super::draft;
use crate::console::frame::{Frame, Html, ONCE, Submitted, redirect};
use crate::console::{times, wording};
use crate::shops;
use crate::templates::{self, TemplateQuery};

#[derive(Template)]
#[template(path = "templates/new.html")]
struct NewPage<'a> {
    frame: &'a Frame,
    preview: String,
    shops: Vec<Shop>,
}

#[get("/templates/new")]
pub async fn show(caller: ShopAccess, mut frame: Frame, db: Data<Database>) -> Html {
    if frame.was_interrupted {
        return page(&caller, &frame, &db).await;
    }
    // With its key in the address, the form is the same one when Back leads to it again.
    let keyed = frame.link_with(ONCE, &frame.once);
    if frame.address() != keyed {
        return Ok(redirect(&keyed));
    }
    let newest = templates::list(&db, &caller, TemplateQuery::default()).await?.data.into_iter().next();
    let form = &mut frame.form;
    form.set("currency", newest.map_or("EUR".to_owned(), |newest| newest.template.terms.currency));
    form.set("time_zone", frame.zone.name());
    form.set("discount", "percent");
    form.set("per_customer_limit", "1");
    form.tick("claimable", true);
    form.tick("restore_on_refund", true);
    page(&caller, &frame, &db).await
}

#[post("/templates/new")]
pub async fn create(caller: ShopAccess, Submitted(mut frame): Submitted, db: Data<Database>) -> Html {
    let Some(draft) = draft::read(&mut frame.form) else { return page(&caller, &frame, &db).await };
    let warnings = as_built(&caller, &draft).map(|template| draft::warnings(&draft, &template));
    if !frame.form.passes_warnings(warnings.unwrap_or_default()) {
        return page(&caller, &frame, &db).await;
    }
    let key = IdempotencyKey::new(format!("{} {}", frame.once, frame.path()).into_bytes(), frame.path());
    match templates::create(&db, &caller, &key, &draft).await {
        Err(problem) if problem.code() == "idempotency_key_reused" => {
            let advice = "You have created a template from this form already. To make a second one, send it again.";
            (frame.form.refusal, frame.once) = (Some(advice.to_owned()), Uuid::new_v4().to_string());
        }
        created => {
            if let Some(outcome) = frame.form.accept(created, &[("shop_not_found", "shop_id"), ("ends_at", "ends_at")])
            {
                let done = if outcome.is_repeat() { "created_before" } else { "created" };
                return Ok(redirect(&format!("/admin/templates/{}?done={done}", outcome.into_value()?.template.id)));
            }
        }
    }
    page(&caller, &frame, &db).await
}

/// The script asks for this as the form is filled in, so that the sentence is made from the very reading that counts.
#[post("/templates/new/preview")]
pub async fn preview(caller: ShopAccess, Submitted(frame): Submitted) -> Html {
    Ok(HttpResponse::Ok().content_type("text/plain; charset=utf-8").body(describe(&caller, &frame)))
}

async fn page(caller: &ShopAccess, frame: &Frame, db: &Database) -> Html {
    // They are only suggestions, and what was typed must not be lost for want of them.
    let shops = shops::list(db, caller, PageQuery { limit: Limit::MAX, cursor: None }).await;
    frame.render(NewPage {
        frame,
        preview: describe(caller, frame),
        shops: shops.map(|page| page.data).unwrap_or_default(),
    })
}

fn describe(caller: &ShopAccess, frame: &Frame) -> String {
    let mut form = frame.form.values_only();
    let has_end = form.has("ends_at");
    // The sentence can do without these.
    form.set("name", "-");
    form.tick("unlimited", true);
    if !has_end {
        form.set("ends_at", "9999-01-01T00:00");
    }
    let Some((template, draft)) = draft::read(&mut form).and_then(|draft| Some((as_built(caller, &draft)?, draft)))
    else {
        let mistake = form.errors().find(|(name, _)| form.has(name));
        return mistake.map_or("Fill in the discount to see how the coupon reads.", |(_, error)| error).to_owned();
    };
    let zone = times::read_zone(form.value("time_zone")).unwrap_or(frame.zone);
    let mut sentences = vec![wording::offer(&template.terms)];
    sentences.extend(has_end.then(|| wording::validity(&template.terms, zone)));
    sentences.extend(draft::warnings(&draft, &template));
    sentences.join(" ")
}

fn as_built(caller: &ShopAccess, draft: &TemplateDraft) -> Option<domain::template::Template> {
    let shop_id = caller.shop_id.clone().or(draft.shop_id.clone().map(String::from));
    draft.build(Uuid::nil().into(), shop_id, store::now()).ok()
}
