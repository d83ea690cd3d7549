//! An import's upload: receive the file, store its rows where no caller sees them, then start it in one transaction.

use actix_web::web::{Data, Path, Payload};
use actix_web::{HttpRequest, post};
use auth::MarketerAccess;
use customer_file::{Options, Row};
use domain::Refusal;
use domain::files::code_import::{CodeImport, ImportedFile};
use domain::id::{CodeImportId, TemplateId};
use domain::time_zone::TimeZone;
use serde_json::json;
use service_kit::Problem;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use sha2::Digest;
use store::files::imports;
use store::offers::templates::campaigns;
use store::platform::idempotency::Records;
use store::{Database, Error, Outcome, Txn};

use super::reading::{ImportQuery, code_row};
use crate::audit::Action;
use crate::template_lookup;
use crate::uploads::{self, UploadSlots};

/// Imports the codes in a CSV or xlsx file, which is the body.
///
/// Its columns are `code` and, optionally, `customer_id`, `max_uses`, `uses`, `status` and `expires_at`. A file with any other is
/// refused, until that column is named as one of these or `ignore_other_columns` is set.
#[service_kit::route(
    tag = "codes",
    params(ImportQuery, ("id" = Uuid, Path)),
    request_body(content((String = "text/csv"), ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))),
    responses((status = 202, description = "The whole file is stored, and the import will run.", body = CodeImport)),
    refusals(codes_and_control_group, template_not_found, invalid_file, template_ended, too_many_files),
    example(
        id = "$TEMPLATE",
        query = "dry_run=true",
        body = "code,customer_id,max_uses\nOLD-1,cy,\nOLD-2,,100\n",
        gives = "IMPORT",
    ),
)]
#[post("/templates/{id}/code-imports")]
pub async fn create_code_import(
    caller: MarketerAccess,
    (db, slots): (Data<Database>, Data<UploadSlots>),
    id: Path<TemplateId>,
    key: IdempotencyKey,
    query: Query<ImportQuery>,
    request: HttpRequest,
    payload: Payload,
) -> Result<Reply<CodeImport>, Problem> {
    upload((&db, &slots), &caller, *id, &key, &query.0, &request, payload).await.map(Reply)
}

pub async fn upload(
    (db, slots): (&Database, &UploadSlots),
    caller: &MarketerAccess,
    template_id: TemplateId,
    key: &IdempotencyKey,
    query: &ImportQuery,
    request: &HttpRequest,
    payload: Payload,
) -> Result<Outcome<CodeImport>, Problem> {
    let template = &template_lookup::find_own(db, caller, template_id).await?;
    let options = query.reading_options(request)?;
    let (spooled, _receiving) = slots.receive(template.terms.shop_id.as_deref(), request, payload.into_inner()).await?;
    let idempotency = caller.idempotency(key, &(spooled.hash.clone().finalize().to_vec(), query))?;
    let records = Records::read(db, idempotency).await?;
    if let Some(first) = idempotency.and_then(|request| records.replay(&request)) {
        return Ok(first?);
    }
    store::offers::experiments::check_none_runs(db, template).await?;
    if campaigns::has_dead_codes(db, template).await? {
        return Err(Error::from(Refusal::TemplateEnded).into());
    }

    let (_reading, id) = (slots.wait_to_read(template.terms.shop_id.as_deref(), &spooled).await?, db.new_id().into());
    let name = &query.name.clone().map(String::from);
    db.write(|txn| async move { imports::begin_upload(&txn, id, template, name.clone(), query.dry_run).await }).await?;
    let started = async {
        let file = &store_rows(db, id, spooled.file, options, query.time_zone.unwrap_or_default()).await?;
        let start = |txn: Txn| async move {
            let import = imports::end_upload(&txn, id, Some(file.clone())).await?;
            let details = json!({"rows": import.rows, "dry_run": import.dry_run, "name": import.name});
            Action::in_template("code_import.created", id, template).record(&txn, caller, &details).await?;
            Outcome::accepted(import)
        };
        Ok(db.write_once(idempotency, start).await?)
    };
    let outcome = started.await;
    if outcome.is_err() {
        // If this fails too, a worker finds the rows by itself later.
        let _ = db.write(|txn| async move { imports::end_upload(&txn, id, None).await }).await;
    }
    outcome
}

async fn store_rows(
    db: &Database,
    id: CodeImportId,
    file: std::fs::File,
    options: Options,
    zone: TimeZone,
) -> Result<ImportedFile, Problem> {
    let now = db.now();
    let encode = move |rows: Vec<Row>| {
        (rows.len(), serde_json::to_string(&Vec::from_iter(rows.into_iter().map(|row| code_row(row, zone, now)))))
    };
    let store = async |number, (row_count, content): (usize, serde_json::Result<String>)| {
        let content = &content?;
        db.write(|txn| async move { imports::add_chunk(&txn, id, number, row_count, content.clone()).await }).await
    };
    let mut reading = uploads::store_in_chunks(file, options, encode, store).await?;
    let other_columns = reading.companion_columns.drain(..).map(uploads::column).collect();
    let (reading, warnings) = uploads::describe(reading);
    Ok(ImportedFile { reading: Some(reading), other_columns, warnings })
}
