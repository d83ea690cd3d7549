use std::collections::HashMap;

use actix_web::web::{Data, Json, Path};
use actix_web::{get, post};
use auth::{MarketerAccess, ReportAccess, ShopAccess};
use domain::id::CodeId;
use domain::offers::promo_code::{CodeRevocation, PromoCode};
use serde_json::json;
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::offers::codes::revocations;
use store::{Database, Error, Outcome};

use super::disable::lock_and_disable;
use crate::audit::Action;
use crate::template_lookup::find_owning;

/// Disables a code at once, and revokes the unused coupons that it has issued in the background.
#[service_kit::route(
    tag = "codes",
    params(("id" = Uuid, Path)),
    responses((status = 202, description = "How far the revoking has come.", body = CodeRevocation)),
    refusals(code_not_found),
    example(id = "$CODE_ID"),
)]
#[post("/codes/{id}/revoke")]
pub async fn revoke_code(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<CodeId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<CodeRevocation>, Problem> {
    revoke(&db, &caller, *id, &key).await.map(Reply)
}

pub async fn revoke(
    db: &Database,
    caller: &ShopAccess,
    id: CodeId,
    key: &IdempotencyKey,
) -> Result<Outcome<CodeRevocation>, Problem> {
    let revoke = |txn| async move {
        let (code, template) = lock_and_disable(&txn, caller, id).await?;
        if let Some(earlier) = revocations::find(&txn, id).await? {
            return Outcome::accepted(earlier);
        }
        Action::in_template("code.revoked", id, &template).record(&txn, caller, &json!({"code": code.code})).await?;
        Outcome::accepted(revocations::insert(&txn, id).await?)
    };
    Ok(db.write_once(caller.idempotency(key, &())?, revoke).await?)
}

/// Reads how far the revoking of a code's coupons has come.
#[service_kit::route(
    tag = "codes",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "How far the revoking has come.", body = CodeRevocation)),
    refusals(revocation_not_found),
    example(id = "$CODE_ID"),
)]
#[get("/codes/{id}/revocation")]
pub async fn get_code_revocation(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<CodeId>,
) -> Result<Json<CodeRevocation>, Problem> {
    let revocation = revocations::find(&**db, *id).await?.ok_or(Error::NotFound("revocation"))?;
    find_owning(&**db, &caller, "revocation", revocation.template_id).await?;
    Ok(Json(revocation))
}

pub async fn revocations_of(
    db: &Database,
    codes: impl Iterator<Item = &PromoCode>,
) -> store::Result<HashMap<CodeId, CodeRevocation>> {
    revocations::of_codes(db, codes.map(|code| code.id).collect()).await
}
