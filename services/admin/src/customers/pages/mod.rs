//! What only the operator does with a customer: exporting, merging and erasing them.

use actix_web::http::header::ContentDisposition;
use actix_web::web::{Data, Path, ServiceConfig};
use actix_web::{HttpResponse, get, post};
use askama::Template;
use auth::OperatorAccess;
use domain::customers::Erasure;
use domain::id::ErasureId;
use domain::input::ExternalId;
use service_kit::Problem;
use store::Database;

use crate::console::form::{text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::customers::{self, MergeRequest};

pub fn routes(config: &mut ServiceConfig) {
    config.service((show, act, show_erasure));
}

#[derive(Template)]
#[template(path = "customers/pages/data.html")]
struct DataPage<'a> {
    frame: &'a Frame,
    customer_id: ExternalId,
}

#[derive(Template)]
#[template(path = "customers/pages/erasure.html")]
struct ErasurePage<'a> {
    frame: &'a Frame,
    erasure: Erasure,
}

fn customer_of(frame: &Frame) -> Result<ExternalId, Problem> {
    text(frame.form.value("customer_id")).map_err(|_| Problem::not_found("customer"))
}

#[get("/customers/data")]
async fn show(caller: OperatorAccess, frame: Frame, db: Data<Database>) -> Html {
    let customer_id = customer_of(&frame)?;
    if frame.form.has("download") {
        let mut reply = HttpResponse::Ok();
        reply.insert_header(ContentDisposition::attachment("customer.json"));
        return customers::export(&db, &caller, &customer_id, reply).await;
    }
    frame.render(DataPage { frame: &frame, customer_id })
}

#[post("/customers/data")]
async fn act(caller: OperatorAccess, Submitted(mut frame): Submitted, db: Data<Database>) -> Html {
    let (customer_id, key) = (customer_of(&frame)?, frame.idempotency_key());
    let form = &mut frame.form;
    match form.value("action") {
        "erase" => {
            if let Some(erasure) = form.accept(customers::erase(&db, &caller, &customer_id, &key).await, &[]) {
                return Ok(redirect(&format!("/admin/erasures/{}", erasure.into_value()?.id)));
            }
        }
        "merge" => {
            if let Some(request) = form.required("into", text).map(|into| MergeRequest { into })
                && form
                    .accept(customers::merge(&db, &caller, &customer_id, &key, &request).await, &[("into", "into")])
                    .is_some()
            {
                let mut query = form_urlencoded::Serializer::new(String::new());
                return Ok(redirect(&format!(
                    "/admin/customers?{}",
                    query.append_pair("customer_id", request.into.as_str()).append_pair("done", "merged").finish()
                )));
            }
        }
        _ => return Err(unknown_action()),
    }
    frame.render(DataPage { frame: &frame, customer_id })
}

#[get("/erasures/{id}")]
async fn show_erasure(caller: OperatorAccess, frame: Frame, db: Data<Database>, id: Path<ErasureId>) -> Html {
    frame.render(ErasurePage { frame: &frame, erasure: customers::find_erasure(&db, &caller, *id).await? })
}
