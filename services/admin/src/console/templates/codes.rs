use actix_web::web::{Data, Path};
use actix_web::{get, post};
use askama::Template;
use auth::ShopAccess;
use domain::id::TemplateId;
use domain::page::Page;
use domain::promo_code::{CodeStatus, PromoCode};
use domain::template::{MerchantTemplate, TemplateStatus};
use store::Database;

use crate::codes::{self, CodeQuery, NewCodes, TemplateCodes};
use crate::console::form::{text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::numbers::read_count;
use crate::console::wording;

#[derive(Template)]
#[template(path = "templates/codes.html")]
struct CodesPage<'a> {
    frame: &'a Frame,
    shown: MerchantTemplate,
    codes: Page<PromoCode>,
    pending: i64,
}

#[get("/templates/{id}/codes")]
pub async fn show(caller: ShopAccess, frame: Frame, db: Data<Database>, id: Path<TemplateId>) -> Html {
    page(&caller, frame, &db, *id).await
}

#[get("/templates/{id}/codes/export")]
pub async fn export(caller: ShopAccess, db: Data<Database>, id: Path<TemplateId>) -> Html {
    codes::csv::stream(TemplateCodes::find(&db, &caller, *id, CodeQuery::default()).await?).await
}

#[post("/templates/{id}/codes")]
pub async fn act(
    caller: ShopAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Html {
    let key = frame.idempotency_key();
    let form = &mut frame.form;
    let (request, done) = match (form.value("action"), form.id("code_id")) {
        ("share", _) => (NewCodes { code: form.required("code", text), count: None }, "?done=code_created"),
        ("generate", _) => (NewCodes { code: None, count: form.required("count", read_count) }, ""),
        ("disable", Some(code)) => {
            codes::disable(&db, &caller, code, &key).await?;
            return frame.done("code_disabled");
        }
        _ => return Err(unknown_action()),
    };
    if form.is_valid()
        && form.accept(codes::create(&db, &caller, *id, &key, &request).await, &[("code_taken", "code")]).is_some()
    {
        return Ok(redirect(&format!("{}{done}", frame.path())));
    }
    page(&caller, frame, &db, *id).await
}

async fn page(caller: &ShopAccess, mut frame: Frame, db: &Database, id: TemplateId) -> Html {
    let query =
        CodeQuery { code: frame.form.optional("find", text), cursor: frame.form.id("cursor"), ..CodeQuery::default() };
    let found = TemplateCodes::find(db, caller, id, query).await?;
    let codes = found.requested_page().await?;
    frame.render(CodesPage {
        frame: &frame,
        shown: found.template.merchant_view(store::now()),
        codes,
        pending: found.pending,
    })
}
