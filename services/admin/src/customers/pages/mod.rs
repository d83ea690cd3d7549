//! What only the operator does with a customer: exporting, merging and erasing them.

use actix_web::http::header::ContentDisposition;
use actix_web::web::{Data, Path, ServiceConfig};
use actix_web::{HttpResponse, get, post};
use askama::Template;
use auth::OperatorAccess;
use domain::customers::{CustomerCounts, Erasure};
use domain::id::ErasureId;
use domain::input::ExternalId;
use service_kit::Problem;
use store::Database;

use crate::console::form::{text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::wording;
use crate::customers::{self, MergeRequest};

const REVOKED_NAMED: usize = 10;

pub fn routes(config: &mut ServiceConfig) {
    config.service((show, act, show_erasure));
}

#[derive(Template)]
#[template(path = "customers/pages/data.html")]
struct DataPage<'a> {
    frame: &'a Frame,
    customer_id: ExternalId,
    /// If `customer_id` is a former id.
    account: Option<String>,
    found: CustomerCounts,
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
    data_page(&caller, &frame, &db, customer_id).await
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
                && form.passes_warnings(describe_merge(&db, &caller, &customer_id, &request.into).await?)
                && let Some(merge) = form.accept(
                    customers::merge(&db, &caller, &customer_id, &key, &request).await,
                    &[("into", "into"), ("already_merged", "into")],
                )
            {
                let done =
                    if merge.value().is_some_and(|it| it.found.is_nothing()) { "merged_nothing" } else { "merged" };
                let mut query = form_urlencoded::Serializer::new(String::new());
                return Ok(redirect(&format!(
                    "/admin/customers?{}",
                    query.append_pair("customer_id", request.into.as_str()).append_pair("done", done).finish()
                )));
            }
        }
        _ => return Err(unknown_action()),
    }
    data_page(&caller, &frame, &db, customer_id).await
}

async fn describe_merge(
    db: &Database,
    caller: &OperatorAccess,
    guest: &ExternalId,
    into: &ExternalId,
) -> store::Result<Vec<String>> {
    let ((guest, moved), (account, kept)) =
        (customers::look_up(db, caller, guest).await?, customers::look_up(db, caller, into).await?);
    if guest == account {
        return Ok(Vec::new());
    }
    let has = |found: &CustomerCounts| match found.is_nothing() {
        true => "nothing stored; check its spelling and its capitals".to_owned(),
        false => wording::customer_counts(found),
    };
    let revoked = customers::revoked_by_merging(db, caller, &guest, &account).await?;
    let names = Vec::from_iter(revoked.iter().take(REVOKED_NAMED).map(|it| format!("“{}”", it.terms.name))).join(", ");
    let revoked = match revoked.len() {
        0 => "No coupon will be revoked.".to_owned(),
        count => format!("{} will be revoked for being above a limit: {names}.", wording::counted(count, "coupon")),
    };
    Ok(vec![
        format!("The guest {guest} has {}.", has(&moved)),
        format!("The account {account} has {}.", has(&kept)),
        revoked,
        "A merge cannot be undone.".to_owned(),
    ])
}

async fn data_page(caller: &OperatorAccess, frame: &Frame, db: &Database, customer_id: ExternalId) -> Html {
    let (account, found) = customers::look_up(db, caller, &customer_id).await?;
    frame.render(DataPage { frame, account: Some(account).filter(|it| it != customer_id.as_str()), customer_id, found })
}

#[get("/erasures/{id}")]
async fn show_erasure(caller: OperatorAccess, frame: Frame, db: Data<Database>, id: Path<ErasureId>) -> Html {
    frame.render(ErasurePage { frame: &frame, erasure: customers::find_erasure(&db, &caller, *id).await? })
}
