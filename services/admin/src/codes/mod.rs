//! Promo codes: shared ones that a merchant chooses, and single-use ones that are generated in bulk.

mod create;
mod list;

use actix_web::post;
use actix_web::web::{Data, Path};
use auth::ShopAccess;
use chrono::{DateTime, Utc};
pub use create::{NewCodes, create};
pub use list::{CodeQuery, TemplateCodes};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use serde::Serialize;
use serde_json::json;
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use service_kit::http::openapi::Routes;
use store::tables::code::{Column, Entity, Model};
use store::{Database, Error, sql};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::audit::Action;
use crate::templates::find_owning;

pub fn routes(routes: &mut Routes) {
    routes
        .service(create::create_codes)
        .service(create::get_code_batch)
        .service(list::list_codes)
        .service(disable_code);
}

#[derive(Serialize, ToSchema)]
pub struct PromoCode {
    pub id: Uuid,
    pub template_id: Uuid,
    /// In capitals.
    pub code: String,
    pub single_use: bool,
    /// The request that generated a single-use code.
    pub batch_id: Option<Uuid>,
    pub status: CodeStatus,
    /// The customer who has used a single-use code.
    pub used_by: Option<String>,
    pub created_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum CodeStatus {
    Enabled,
    Used,
    /// By hand, or because its template had ended and another took the code over.
    Disabled,
}

impl From<Model> for PromoCode {
    fn from(row: Model) -> Self {
        let status = match row.used_by {
            _ if !row.is_current => CodeStatus::Disabled,
            Some(_) => CodeStatus::Used,
            None => CodeStatus::Enabled,
        };
        Self {
            id: row.id,
            template_id: row.template_id,
            single_use: row.is_single_use(),
            code: row.code,
            batch_id: row.batch_id,
            status,
            used_by: row.used_by,
            created_at: row.created_at,
        }
    }
}

/// Disables a code at once. Coupons that it has issued, and live holds, stay as they are.
#[utoipa::path(tag = "codes", responses((status = 200, description = "The code.", body = PromoCode)))]
#[post("/codes/{id}/disable")]
async fn disable_code(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<Uuid>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply, Problem> {
    disable(&db, &caller, *id, &key).await
}

pub async fn disable(db: &Database, caller: &ShopAccess, id: Uuid, key: &IdempotencyKey) -> Result<Reply, Problem> {
    let disable = |txn| async move {
        let code = sql::for_writing(Entity::find_by_id(id)).one(&txn).await?.ok_or(Error::NotFound("code"))?;
        let template = find_owning(&txn, caller, "code", code.template_id).await?;
        if code.is_current {
            retire(&txn, id).await?;
            Action::in_template("code.disabled", id, &template)
                .record(&txn, caller, &json!({"code": code.code}))
                .await?;
        }
        Ok(Reply::ok(&PromoCode::from(Model { is_current: false, ..code }))?)
    };
    Ok(db.write_once(caller.idempotency(key, &())?, disable).await?)
}

async fn retire(txn: &store::Txn, id: Uuid) -> store::Result<()> {
    Entity::update_many().col_expr(Column::IsCurrent, Expr::val(false)).filter(Column::Id.eq(id)).exec(txn).await?;
    Ok(())
}
