use actix_web::post;
use actix_web::web::{Data, Path};
use auth::{MarketerAccess, ShopAccess};
use domain::id::CodeId;
use domain::offers::code::CodeRecord;
use domain::offers::promo_code::PromoCode;
use domain::offers::template::Template;
use serde_json::json;
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::offers::codes;
use store::{Database, Error, Outcome, Txn};

use crate::audit::Action;
use crate::template_lookup::find_owning;

/// Disables a code at once. Coupons that it has issued, and live holds, stay as they are, but no refund will restore
/// one of them.
#[service_kit::route(
    tag = "codes",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The code.", body = PromoCode)),
    refusals(code_not_found),
    example(id = "$CODE_ID"),
)]
#[post("/codes/{id}/disable")]
pub async fn disable_code(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<CodeId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<PromoCode>, Problem> {
    disable(&db, &caller, *id, &key).await.map(Reply)
}

pub async fn disable(
    db: &Database,
    caller: &ShopAccess,
    id: CodeId,
    key: &IdempotencyKey,
) -> Result<Outcome<PromoCode>, Problem> {
    let disable = |txn| async move {
        let (code, _) = lock_and_disable(&txn, caller, id).await?;
        Outcome::done(codes::search::view(&txn, vec![code]).await?.pop().ok_or(Error::NotFound("code"))?)
    };
    Ok(db.write_once(caller.idempotency(key, &())?, disable).await?)
}

pub(super) async fn lock_and_disable(
    txn: &Txn,
    caller: &ShopAccess,
    id: CodeId,
) -> store::Result<(CodeRecord, Template)> {
    let code = codes::manage::lock(txn, id).await?;
    let template = find_owning(txn, caller, "code", code.template_id).await?;
    if !code.is_disabled() {
        codes::manage::disable(txn, id).await?;
        Action::in_template("code.disabled", id, &template).record(txn, caller, &json!({"code": code.code})).await?;
    }
    Ok((CodeRecord { is_current: false, is_taken_over: false, ..code }, template))
}

/// The code of the same issuer that has taken this one's text over, if typing the text still finds it.
pub async fn successor_of(db: &Database, caller: &ShopAccess, id: CodeId) -> store::Result<Option<CodeRecord>> {
    let Some(former) = codes::search::in_scope(db, caller.scope(), &[id]).await?.pop() else { return Ok(None) };
    let typed = former.code.clone().into();
    let alike = codes::search::in_scope(db, caller.scope(), &codes::search::ids_with_text(db, &typed).await?).await?;
    Ok(alike.into_iter().find(|code| code.is_current && code.shop_id == former.shop_id))
}
