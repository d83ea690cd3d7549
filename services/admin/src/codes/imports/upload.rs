//! An import's upload: receive the file, store its rows where no caller sees them, then start it in one transaction.

use std::num::NonZeroU32;

use actix_web::web::{Data, Path, Payload};
use actix_web::{HttpRequest, post};
use auth::MarketerAccess;
use customer_file::{Companion, Fault, Options, Row, Subject};
use domain::Refusal;
use domain::files::code_import::{CodeImport, CodeRow, CodeRowReason, ImportedFile};
use domain::id::{CodeImportId, TemplateId};
use domain::input::{Name, PositiveCount};
use domain::offers::code_text::Code;
use domain::offers::template::TemplateStatus;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use sha2::Digest;
use store::files::imports;
use store::platform::idempotency::Records;
use store::{Database, Error, Outcome, Txn};
use utoipa::IntoParams;

use crate::audit::Action;
use crate::template_lookup;
use crate::uploads::{self, UploadSlots};

#[skip_serializing_none]
#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ImportQuery {
    /// To tell imports apart, such as the file's name.
    #[param(value_type = Option<String>)]
    name: Option<Name>,
    /// The header of the column that holds the codes, when it is not `code`.
    #[param(value_type = Option<String>)]
    column: Option<Name>,
    /// The position of that column, from 1, in place of its header.
    #[param(value_type = Option<u32>, minimum = 1)]
    column_number: Option<NonZeroU32>,
    /// With `column_number`: the row that the codes are below, or 0 if they start at the top.
    header_row: Option<u32>,
    /// The sheet of an xlsx file that holds the codes.
    #[param(value_type = Option<String>)]
    sheet: Option<Name>,
    /// Count and report, but import nothing.
    #[serde(default)]
    dry_run: bool,
}

/// Imports the codes in a CSV or xlsx file, which is the body. Its columns are `code` and, optionally, `customer_id` and `max_uses`.
#[service_kit::route(
    tag = "codes",
    params(ImportQuery, ("id" = Uuid, Path)),
    request_body(content((String = "text/csv"), ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))),
    responses((status = 202, description = "The whole file is stored, and the import will run.", body = CodeImport)),
    refusals(template_not_found, invalid_file, template_ended, too_many_files),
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
    let (spooled, _receiving) = slots.receive(template, request, payload.into_inner()).await?;
    let idempotency = caller.idempotency(key, &(spooled.hash.clone().finalize().to_vec(), query))?;
    let records = Records::read(db, idempotency).await?;
    if let Some(first) = idempotency.and_then(|request| records.replay(&request)) {
        return Ok(first?);
    }
    if template.status_at(db.now()) == TemplateStatus::Ended {
        return Err(Error::from(Refusal::TemplateEnded).into());
    }

    let (_reading, id) = (slots.wait_to_read(template, &spooled).await?, db.new_id().into());
    let name = &query.name.clone().map(String::from);
    db.write(|txn| async move { imports::begin_upload(&txn, id, template, name.clone(), query.dry_run).await }).await?;
    let started = async {
        let file = &store_rows(db, id, spooled.file, options).await?;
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

impl ImportQuery {
    fn reading_options(&self, request: &HttpRequest) -> Result<Options, Problem> {
        let key = |text: &str| Code::try_from(text.to_owned()).map_or_else(|_| text.to_owned(), |code| code.key());
        Ok(Options {
            subject: Subject::Codes { key },
            charset: uploads::charset_of(request)?,
            column: self.column.clone().map(String::from),
            column_number: self.column_number,
            header_row: self.header_row,
            sheet: self.sheet.clone().map(String::from),
        })
    }
}

async fn store_rows(
    db: &Database,
    id: CodeImportId,
    file: std::fs::File,
    options: Options,
) -> Result<ImportedFile, Problem> {
    let encode =
        |rows: Vec<Row>| (rows.len(), serde_json::to_string(&rows.into_iter().map(code_row).collect::<Vec<_>>()));
    let store = async |number, (row_count, content): (usize, serde_json::Result<String>)| {
        let content = &content?;
        db.write(|txn| async move { imports::add_chunk(&txn, id, number, row_count, content.clone()).await }).await
    };
    let mut reading = uploads::store_in_chunks(file, options, encode, store).await?;
    let other_columns = reading.companion_columns.drain(..).map(uploads::column).collect();
    let (reading, warnings) = uploads::describe(reading);
    Ok(ImportedFile { reading: Some(reading), other_columns, warnings })
}

fn code_row(Row { number, id, fault, companions }: Row) -> CodeRow {
    let mut values = companions.into_iter().map(|companion| match companion {
        Companion::Blank => Ok(None),
        Companion::Value(text) => Ok(Some(text)),
        Companion::Bad => Err(()),
    });
    let (customer_id, max_uses) = (values.next().unwrap_or(Ok(None)), values.next().unwrap_or(Ok(None)));
    let cap = |text: String| text.parse::<i64>().ok().filter(|cap| PositiveCount::RANGE.contains(cap)).ok_or(());
    let max_uses = max_uses.and_then(|text| text.map(cap).transpose());
    let reason = match fault {
        Some(Fault::InvalidId) => Some(CodeRowReason::InvalidCode),
        Some(Fault::DamagedId) => Some(CodeRowReason::DamagedCode),
        Some(Fault::DuplicateRow) => Some(CodeRowReason::DuplicateRow),
        None if customer_id.is_err() => Some(CodeRowReason::InvalidCustomerId),
        None => max_uses.is_err().then_some(CodeRowReason::InvalidMaxUses),
    };
    let (customer_id, max_uses) =
        (customer_id.unwrap_or_default(), max_uses.unwrap_or_default().filter(|cap| *cap > 1));
    CodeRow { row: number, code: id, customer_id, max_uses, reason }
}
