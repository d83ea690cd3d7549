use std::collections::HashMap;

use actix_web::web::{Data, Path};
use actix_web::{get, post};
use askama::Template;
use auth::{MarketerAccess, ReportAccess, ShopAccess};
use domain::files::code_import::CodeImport;
use domain::id::{CodeId, TemplateId};
use domain::offers::code::CodeRecord;
use domain::offers::code_pattern::CodeCount;
use domain::offers::promo_code::{BatchStatus, CodeBatch, CodeRevocation, CodeStatus, PromoCode};
use domain::offers::template::{MerchantTemplate, TemplateStatus};
use domain::offers::wording::for_merchants;
use domain::page::{Limit, Page};
use domain::time_zone::TimeZone;
use store::Database;

use crate::codes::{self, CodeQuery, NewCodes, TemplateCodes, batch, imports};
use crate::console::form::{Form, text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::numbers::{self, read_count};
use crate::console::{times, usability, wording};
use crate::template_lookup;

#[derive(Template)]
#[template(path = "codes/pages/list.html")]
struct CodesPage<'a> {
    frame: &'a Frame,
    shown: MerchantTemplate,
    shared: Page<PromoCode>,
    batches: Page<CodeBatch>,
    imports: Page<CodeImport>,
    single_use: Page<PromoCode>,
    revocations: HashMap<CodeId, CodeRevocation>,
    pending: i64,
}

#[get("/templates/{id}/codes")]
pub async fn show(caller: ReportAccess, frame: Frame, db: Data<Database>, id: Path<TemplateId>) -> Html {
    page(&caller, frame, &db, *id).await
}

#[post("/templates/{id}/codes")]
pub async fn act(
    caller: MarketerAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Html {
    let key = frame.idempotency_key();
    let (form, zone) = (&mut frame.form, frame.zone);
    let (request, done) = match (form.value("action"), form.id("code_id")) {
        ("share", _) => (read_chosen(form, zone), "?done=code_created"),
        ("generate", _) => (read_batch(form, zone), ""),
        ("disable", Some(code)) => {
            let done = match form.has("revoke") {
                true => codes::revoke(&db, &caller, code, &key).await.map(|_| "code_revoked")?,
                false => codes::disable(&db, &caller, code, &key).await.map(|_| "code_disabled")?,
            };
            return match codes::successor_of(&db, &caller, code).await? {
                Some(CodeRecord { template_id, code, .. }) => {
                    let mut query = form_urlencoded::Serializer::new(String::new());
                    let query = query.append_pair("find", &code).append_pair("done", "code_moved").finish();
                    Ok(redirect(&format!("/admin/templates/{template_id}/codes?{query}")))
                }
                None => frame.done(done),
            };
        }
        ("cancel_batch", _) => {
            let id = form.id("batch_id").ok_or_else(unknown_action)?;
            let batch = batch::cancel(&db, &caller, id, &key).await?.into_value()?;
            return frame.done(if batch.status == BatchStatus::Cancelled {
                "batch_cancelled"
            } else {
                "batch_finished"
            });
        }
        _ => return Err(unknown_action()),
    };
    let warning = match request.count {
        Some(count) => too_many_for_stock(&db, &caller, *id, count).await?,
        None => None,
    };
    let end_field = if request.count.is_some() { "batch_expires_at" } else { "expires_at" };
    if form.is_valid()
        && form.passes_warnings(Vec::from_iter(warning))
        && form
            .accept(
                codes::create(&db, &caller, *id, &key, &request).await,
                &[("code_taken", "code"), ("prefix", "prefix"), ("length", "length"), ("expires_at", end_field)],
            )
            .is_some()
    {
        return Ok(redirect(&format!("{}{done}", frame.path())));
    }
    page(&caller, frame, &db, *id).await
}

fn read_chosen(form: &mut Form, zone: TimeZone) -> NewCodes {
    let (max_uses, customer_id) = (form.optional("max_uses", read_count), form.optional("customer_id", text));
    let expires_at = form.optional("expires_at", |value| times::read(value, zone));
    NewCodes { code: form.required("code", text), expires_at, max_uses, customer_id, ..NewCodes::default() }
}

fn read_batch(form: &mut Form, zone: TimeZone) -> NewCodes {
    let (prefix, length) = (form.optional("prefix", text), form.optional("length", read_count));
    let expires_at = form.optional("batch_expires_at", |value| times::read(value, zone));
    NewCodes { count: form.required("count", read_count), expires_at, prefix, length, ..NewCodes::default() }
}

async fn too_many_for_stock(
    db: &Database,
    caller: &ShopAccess,
    id: TemplateId,
    count: CodeCount,
) -> store::Result<Option<String>> {
    let template = template_lookup::find_own(db, caller, id).await?;
    let Some((stock, remaining)) = template.stock.zip(template.remaining()) else { return Ok(None) };
    let in_all = batch::count_requested(db, &template).await? + count.get();
    let (codes, coupons) = match count.get() {
        count if count > remaining => (wording::counted(count, "code"), format!("{} left", numbers::count(remaining))),
        _ if in_all > stock => (format!("{} in all", wording::counted(in_all, "code")), numbers::count(stock)),
        _ => return Ok(None),
    };
    Ok(Some(format!(
        "That makes {codes} for a stock of {coupons}. Once the stock has gone, the other codes will not work."
    )))
}

async fn page(caller: &ShopAccess, mut frame: Frame, db: &Database, id: TemplateId) -> Html {
    let form = &mut frame.form;
    let (prefix, customer_id) = (form.optional("find", text), form.optional("bound_to", text));
    let query = |single_use, cursor| CodeQuery {
        prefix: prefix.clone(),
        customer_id: customer_id.clone(),
        single_use: Some(single_use),
        cursor: form.id(cursor),
        ..CodeQuery::default()
    };
    let shared = TemplateCodes::find(db, caller, id, query(false, "shared_cursor")).await?.requested_page().await?;
    let found = TemplateCodes::find(db, caller, id, query(true, "cursor")).await?;
    let single_use = found.requested_page().await?;
    let batches = batch::list(db, &found.template, form.id("batch_cursor"), Limit::default()).await?;
    let imports = imports::list(db, &found.template, form.id("import_cursor"), Limit::default()).await?;
    let revocations = codes::revocations_of(db, shared.data.iter().chain(&single_use.data)).await?;
    let pending = found.pending;
    let shown = found.template.merchant_view(db.now());
    frame.render(CodesPage { frame: &frame, shown, shared, batches, imports, single_use, revocations, pending })
}

impl CodesPage<'_> {
    fn is_searching(&self) -> bool {
        self.frame.form.has("find") || self.frame.form.has("bound_to")
    }

    fn is_revoking(&self) -> bool {
        self.revocations.values().any(|revocation| revocation.status == BatchStatus::Running)
    }
}
