//! An upload: receive the file, store its rows where no caller sees them, then start the distribution in one transaction.

use std::num::NonZeroU32;

use actix_web::web::{self, Data, Path};
use actix_web::{HttpRequest, post};
use auth::MarketerAccess;
use customer_file::{Options, Subject};
use domain::Refusal;
use domain::files::distribution::{Details, Distribution, DistributionRecord};
use domain::id::{DistributionId, TemplateId};
use domain::input::{Name, Time, is_default};
use domain::offers::template::Template;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use service_kit::telemetry::current_trace_parent;
use sha2::Digest;
use store::files::distributions;
use store::platform::idempotency::Records;
use store::{Database, Outcome, Txn};
use utoipa::IntoParams;

use super::launch::launch;
use super::store_rows::{StoredFile, store_rows};
use crate::audit::Action;
use crate::template_lookup;
use crate::uploads::{self, UploadSlots};

#[skip_serializing_none]
#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UploadQuery {
    /// To tell distributions apart, such as the file's name.
    #[param(value_type = Option<String>)]
    #[serialize_always]
    name: Option<Name>,
    /// The header of the column that holds the ids, when it is not `customer_id`, `user_id` or `用户ID`.
    #[param(value_type = Option<String>)]
    #[serialize_always]
    column: Option<Name>,
    /// The position of that column, from 1, in place of its header.
    #[param(value_type = Option<u32>, minimum = 1)]
    column_number: Option<NonZeroU32>,
    /// With `column_number`: the row that the ids are below, or 0 if they start at the top.
    header_row: Option<u32>,
    /// The sheet of an xlsx file that holds the ids.
    #[param(value_type = Option<String>)]
    #[serialize_always]
    sheet: Option<Name>,
    /// Grant to the whole list, even though this template has had it before.
    #[serde(default)]
    repeat: bool,
    /// Count and report, but grant nothing.
    #[serde(default)]
    dry_run: bool,
    /// Grant at this time instead of now. A dry run runs at once, and keeps the time for when it is started.
    #[param(value_type = Option<DateTime<Utc>>)]
    #[serialize_always]
    send_at: Option<Time>,
    /// Give each coupon a code of its own, which `GET /codes` lists for a mail merge.
    #[serde(default, skip_serializing_if = "is_default")]
    with_code: bool,
}

/// Grants a coupon to each customer in a CSV or xlsx file, which is the body.
#[service_kit::route(
    tag = "distributions",
    params(UploadQuery, ("id" = Uuid, Path)),
    request_body(content((String = "text/csv"), ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))),
    responses(
        (status = 202, description = "The whole file is stored, and the distribution will run.", body = Distribution),
    ),
    refusals(template_not_found, invalid_file, not_published, template_ended, duplicate_distribution, too_many_files),
    example(id = "$TEMPLATE", query = "dry_run=true", body = "customer_id\ncy\ndee\n", gives = "DISTRIBUTION"),
)]
#[post("/templates/{id}/distributions")]
pub async fn create_distribution(
    caller: MarketerAccess,
    (db, slots): (Data<Database>, Data<UploadSlots>),
    id: Path<TemplateId>,
    key: IdempotencyKey,
    query: Query<UploadQuery>,
    request: HttpRequest,
    payload: web::Payload,
) -> Result<Reply<Distribution>, Problem> {
    upload((&db, &slots), &caller, *id, &key, &query.0, &request, payload).await.map(Reply)
}

pub async fn upload(
    (db, slots): (&Database, &UploadSlots),
    caller: &MarketerAccess,
    template_id: TemplateId,
    key: &IdempotencyKey,
    query: &UploadQuery,
    request: &HttpRequest,
    payload: web::Payload,
) -> Result<Outcome<Distribution>, Problem> {
    let template = template_lookup::find_own(db, caller, template_id).await?;
    if template.draft.is_some() {
        return Err(store::Error::from(Refusal::NotPublished).into());
    }
    let options = reading_options(request, query)?;
    let (spooled, _receiving) = slots.receive(template.terms.shop_id.as_deref(), request, payload.into_inner()).await?;

    let idempotency = caller.idempotency(key, &(spooled.hash.clone().finalize().to_vec(), query))?;
    // This spares the reading of a large file that was accepted before. The last transaction checks again.
    let records = Records::read(db, idempotency).await?;
    if let Some(first) = idempotency.and_then(|request| records.replay(&request)) {
        return Ok(first?);
    }

    let _reading = slots.wait_to_read(template.terms.shop_id.as_deref(), &spooled).await?;
    let record = &new_record(db, &template, query);
    db.write(|txn| async move { distributions::upload::insert(&txn, record).await }).await?;
    let started = async {
        let file = store_rows(db, record.id, spooled, options).await?;
        Ok(db.write_once(idempotency, |txn| start(txn, caller, record.id, &file, query.repeat)).await?)
    };
    let outcome = started.await;
    if outcome.is_err() {
        // If this fails too, the upload's job finds the rows by itself a little later.
        let _ = db.write(|txn| async move { distributions::upload::abandon(&txn, record.id).await }).await;
    }
    outcome
}

fn reading_options(request: &HttpRequest, query: &UploadQuery) -> Result<Options, Problem> {
    Ok(Options {
        subject: Subject::Customers,
        charset: uploads::charset_of(request)?,
        column: query.column.clone().map(String::from),
        column_number: query.column_number,
        header_row: query.header_row,
        sheet: query.sheet.clone().map(String::from),
        ..Options::default()
    })
}

fn new_record(db: &Database, template: &Template, query: &UploadQuery) -> DistributionRecord {
    DistributionRecord {
        name: query.name.clone().map(String::from),
        dry_run: query.dry_run,
        send_at: query.send_at.map(Time::get),
        trace_parent: current_trace_parent(),
        details: Details { with_code: query.with_code, ..Details::default() },
        ..DistributionRecord::uploading(db.new_id().into(), template, db.now())
    }
}

async fn start(
    txn: Txn,
    caller: &MarketerAccess,
    id: DistributionId,
    file: &StoredFile,
    repeat: bool,
) -> store::Result<Outcome<Distribution>> {
    let mut record = distributions::upload::lock(&txn, id).await?;
    file.describe_in(&mut record);
    let follow_up = launch(&txn, &mut record, repeat).await?;
    distributions::save(&txn, &mut record, follow_up).await?;
    let distribution = distributions::view(&txn, &record).await?;
    Action::on_distribution("distribution.created", &record).record(&txn, caller, &distribution).await?;
    Outcome::accepted(distribution)
}

#[cfg(test)]
mod tests {
    use super::UploadQuery;

    #[test]
    fn options_are_hashed_as_the_release_hashes_them() {
        let released = r#"{"name":null,"column":null,"sheet":null,"repeat":false,"dry_run":false,"send_at":null}"#;

        assert_eq!(serde_json::to_string(&serde_json::from_str::<UploadQuery>("{}").unwrap()).unwrap(), released);
    }
}
