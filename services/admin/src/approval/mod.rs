//! Whether a shop's templates, or the platform's, need an owner's approval.

pub mod page;

use actix_web::web::{Data, Json, Path};
use actix_web::{get, patch};
use auth::{OperatorAccess, ShopAccess, TeamAccess};
use domain::identity::shop::Shop;
use domain::page::Limit;
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::openapi::Routes;
use store::identity::approval;
use store::{Database, Error, ShopScope};
use utoipa::ToSchema;

use crate::audit::Action;
use crate::shops;

pub fn routes(routes: &mut Routes) {
    routes.service(update_shop).service(get_platform).service(update_platform);
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ApprovalSetting {
    /// Every new template and version is then a draft, which an owner who did not write it must publish. More stock or budget, a
    /// later end, and letting customers claim a template or support grant it, then need an owner too.
    pub needs_approval: bool,
}

/// Says whether a shop's templates need approval.
#[service_kit::route(
    tag = "shops",
    params(("id" = String, Path)),
    request_body = ApprovalSetting,
    responses((status = 200, description = "The shop.", body = Shop)),
    refusals(shop_not_found),
    example(id = "$SHOP", body = r#"{"needs_approval": false}"#),
)]
#[patch("/shops/{id}")]
async fn update_shop(
    caller: TeamAccess,
    db: Data<Database>,
    id: Path<String>,
    body: JsonBody<ApprovalSetting>,
) -> Result<Json<Shop>, Problem> {
    let id = domain::input::ExternalId::try_from(id.into_inner()).map_err(|_| Problem::not_found("shop"))?;
    set(&db, &caller, Some(id.as_str()), &body.0).await?;
    let mut shops = store::identity::shops::list(&**db, ShopScope::Only(id.as_str()), None, Limit::default()).await?;
    Ok(Json(shops.data.pop().ok_or(Error::NotFound("shop"))?))
}

/// Reads whether the platform's own templates need approval.
#[service_kit::route(tag = "shops", responses((status = 200, description = "The setting.", body = ApprovalSetting)))]
#[get("/platform")]
async fn get_platform(caller: OperatorAccess, db: Data<Database>) -> Result<Json<ApprovalSetting>, Problem> {
    Ok(Json(read(&db, &caller, None).await?))
}

/// Says whether the platform's own templates need approval.
#[service_kit::route(
    tag = "shops",
    request_body = ApprovalSetting,
    responses((status = 200, description = "The setting.", body = ApprovalSetting)),
    example(body = r#"{"needs_approval": false}"#),
)]
#[patch("/platform")]
async fn update_platform(
    caller: OperatorAccess,
    db: Data<Database>,
    body: JsonBody<ApprovalSetting>,
) -> Result<Json<ApprovalSetting>, Problem> {
    set(&db, &caller, None, &body.0).await?;
    Ok(Json(body.0))
}

/// `None` is the platform.
pub async fn read(db: &Database, caller: &ShopAccess, issuer: Option<&str>) -> store::Result<ApprovalSetting> {
    caller.check_owner("shop", issuer)?;
    shops::check_exists(db, issuer).await?;
    Ok(ApprovalSetting { needs_approval: approval::is_needed(db, issuer).await? })
}

/// The caller has the permission to manage the team.
async fn set(db: &Database, caller: &ShopAccess, issuer: Option<&str>, setting: &ApprovalSetting) -> store::Result<()> {
    caller.check_owner("shop", issuer)?;
    let set = |txn| async move {
        shops::check_exists(&txn, issuer).await?;
        if approval::is_needed(&txn, issuer).await? != setting.needs_approval {
            approval::set(&txn, issuer, setting.needs_approval).await?;
            let name = if issuer.is_some() { "shop.updated" } else { "platform.updated" };
            Action::new(name, issuer.unwrap_or("platform"), issuer).record(&txn, caller, setting).await?;
        }
        Ok(())
    };
    db.write(set).await
}
