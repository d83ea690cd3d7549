//! Importing codes: upload a file as a dry run, look at what was read, then start it.

use actix_web::web::{Data, Path, Payload};
use actix_web::{HttpRequest, get, post};
use askama::Template;
use auth::{MarketerAccess, ReportAccess, ShopAccess};
use domain::files::code_import::{CodeImport, CodeRow, CodeRowReason};
use domain::id::{CodeImportId, TemplateId};
use domain::offers::promo_code::BatchStatus;
use domain::offers::wording::for_merchants;
use service_kit::Problem;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use store::Database;

use crate::codes::imports::{self, ImportQuery};
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::{downloads, numbers, wording};
use crate::uploads::UploadSlots;

const ROWS_SHOWN: usize = 10;

#[derive(Template)]
#[template(path = "codes/pages/import.html")]
struct ImportPage<'a> {
    frame: &'a Frame,
    import: CodeImport,
    template: domain::offers::template::Template,
    first_reported: Vec<CodeRow>,
}

#[post("/templates/{id}/code-imports")]
pub async fn receive(
    caller: MarketerAccess,
    (db, slots): (Data<Database>, Data<UploadSlots>),
    id: Path<TemplateId>,
    query: Query<ImportQuery>,
    request: HttpRequest,
    file: Payload,
) -> Result<Reply<CodeImport>, Problem> {
    Frame::check_token_header(&request)?;
    imports::upload((&db, &slots), &caller, *id, &IdempotencyKey::default(), &query.0, &request, file).await.map(Reply)
}

#[get("/code-imports/{id}")]
pub async fn show(caller: ReportAccess, frame: Frame, db: Data<Database>, id: Path<CodeImportId>) -> Html {
    page(&caller, &frame, &db, *id).await
}

#[post("/code-imports/{id}")]
pub async fn start(
    caller: MarketerAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    id: Path<CodeImportId>,
) -> Html {
    let started = imports::start(&db, &caller, *id, &frame.idempotency_key()).await;
    if frame.form.accept(started, &[]).is_some() {
        Ok(redirect(frame.path()))
    } else {
        page(&caller, &frame, &db, *id).await
    }
}

#[get("/code-imports/{id}/report")]
pub async fn report(caller: ReportAccess, frame: Frame, db: Data<Database>, id: Path<CodeImportId>) -> Html {
    let (import, template) = imports::find_own(&**db, &caller, *id).await?;
    let name = downloads::report_name(
        template.terms.shop_id.as_deref(),
        frame.zone.local(import.created_at).date_naive(),
        import.name.as_deref(),
    );
    imports::stream_report(db, *id, &name).await
}

#[get("/code-imports/{id}/codes")]
pub async fn codes(caller: ReportAccess, _: Frame, db: Data<Database>, id: Path<CodeImportId>) -> Html {
    let (import, template) = imports::find_own(&**db, &caller, *id).await?;
    let name = downloads::file_name(&["codes", &template.terms.name, import.name.as_deref().unwrap_or("import")]);
    imports::stream_codes(&db, &caller, &import, &name).await
}

async fn page(caller: &ShopAccess, frame: &Frame, db: &Database, id: CodeImportId) -> Html {
    let (import, template) = imports::find_own(db, caller, id).await?;
    let first_reported = imports::first_reported(db, &import, ROWS_SHOWN).await?;
    frame.render(ImportPage { frame, import, template, first_reported })
}

pub fn stage(import: &CodeImport) -> &'static str {
    match (import.status, import.dry_run) {
        (BatchStatus::Running, true) => "checking",
        (BatchStatus::Running, false) => "running",
        (BatchStatus::Completed, true) => "checked",
        (BatchStatus::Completed, false) if import.imported == 0 => "finished",
        (BatchStatus::Completed, false) => "completed",
        (BatchStatus::Cancelled, _) => "cancelled",
    }
}

fn explain(row: &CodeRow) -> &'static str {
    match row.reason {
        None => "",
        Some(CodeRowReason::DuplicateRow) => "Already on an earlier row",
        Some(CodeRowReason::AlreadyImported) => "The template has it already, or had it until it was disabled",
        Some(CodeRowReason::InvalidCode) => "Not a code: it needs 2 to 64 letters and digits, with no space",
        Some(CodeRowReason::DamagedCode) => "A spreadsheet has rounded or padded this code; export the column as text",
        Some(CodeRowReason::InvalidCustomerId) => "Its customer id is a placeholder, or was rounded by a spreadsheet",
        Some(CodeRowReason::InvalidMaxUses) => "Its limit is neither a whole number above 0 nor “unlimited”",
        Some(CodeRowReason::InvalidUses) => "Its uses are neither a whole number nor yes or no",
        Some(CodeRowReason::InvalidStatus) => "Its status is not one such as active, used, expired or disabled",
        Some(CodeRowReason::InvalidExpiresAt) => {
            "Its expiry is no date, or could be read two ways; write it as 2031-12-31"
        }
        Some(CodeRowReason::CodeTaken) => "Another template that has not ended has this code",
        Some(CodeRowReason::TemplateEnded) => "The template had ended",
    }
}
