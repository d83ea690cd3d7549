use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse, get, post};
use askama::Template;
use auth::ShopAccess;
use domain::page::{Limit, PageQuery};
use domain::shop::Shop;
use service_kit::http::body::MIB;
use store::Database;
use uuid::Uuid;

use super::draft;
use crate::console::frame::{Frame, Html, redirect};
use crate::console::{times, wording};
use crate::shops;
use crate::templates::{self, TemplateQuery};

/// As in the API: room for 50,000 SKUs.
const MAX_BODY_BYTES: usize = 8 * MIB;

#[derive(Template)]
#[template(path = "templates/new.html")]
struct NewPage<'a> {
    frame: &'a Frame,
    preview: String,
    shops: Vec<Shop>,
}

#[get("/templates/new")]
pub async fn show(caller: ShopAccess, mut frame: Frame, db: Data<Database>) -> Html {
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
pub async fn create(caller: ShopAccess, db: Data<Database>, request: HttpRequest, body: Payload) -> Html {
    let (mut frame, token) = Frame::receive(&request, body.into_inner(), MAX_BODY_BYTES).await?;
    // This form is too long to be thrown away because its session ended and another began.
    if let Err(stale) = frame.check_form_token(token.as_bytes()) {
        frame.form.refusal =
            Some(format!("{} Nothing is created yet: look it over, and send it again.", stale.detail()));
    } else if let Some(draft) = draft::read(&mut frame.form) {
        let created = templates::create(&db, &caller, &frame.idempotency_key(), &draft).await;
        let id = created.and_then(|outcome| Ok(outcome.into_value()?.template.id));
        let fields = [("shop_not_found", "shop_id"), ("ends_at", "ends_at")];
        if let Some(id) = frame.form.accept(id, &fields) {
            return Ok(redirect(&format!("/admin/templates/{id}?done=created")));
        }
    }
    page(&caller, &frame, &db).await
}

/// The script asks for this as the form is filled in, so that the sentence is made from the very reading that counts.
#[post("/templates/new/preview")]
pub async fn preview(caller: ShopAccess, request: HttpRequest, body: Payload) -> Html {
    let (frame, _) = Frame::receive(&request, body.into_inner(), MAX_BODY_BYTES).await?;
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
    let terms = draft::read(&mut form).and_then(|draft| {
        let shop_id = caller.shop_id.clone().or(draft.shop_id.clone().map(String::from));
        Some(draft.build(Uuid::nil().into(), shop_id, store::now()).ok()?.terms)
    });
    match terms {
        Some(terms) if has_end => {
            let zone = times::read_zone(form.value("time_zone")).unwrap_or(frame.zone);
            format!("{} {}", wording::offer(&terms), wording::validity(&terms, zone))
        }
        Some(terms) => wording::offer(&terms),
        None => {
            let mistake = form.errors().find(|(name, _)| form.has(name));
            mistake.map_or("Fill in the discount to see how the coupon reads.", |(_, error)| error).to_owned()
        }
    }
}
