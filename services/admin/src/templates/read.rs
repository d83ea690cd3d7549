use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::ShopAccess;
use chrono::{DateTime, Utc};
use domain::input::{ExternalId, Name};
use domain::template::{MerchantTemplate, TemplateStatus};
use sea_orm::sea_query::LikeExpr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect, QueryTrait};
use serde::Deserialize;
use service_kit::Problem;
use domain::page::{Limit, Page};
use service_kit::http::query::Query;
use store::tables::template::{Column, Entity};
use store::tables::template_sku;
use store::{Database, sql, templates};
use utoipa::IntoParams;
use uuid::Uuid;

/// Reads a template, with its exact counters.
#[utoipa::path(tag = "templates", responses((status = 200, description = "The template.", body = MerchantTemplate)))]
#[get("/templates/{id}")]
pub async fn get_template(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<Uuid>,
) -> Result<Json<MerchantTemplate>, Problem> {
    Ok(Json(super::find_own(&**db, &caller, *id).await?.merchant_view(store::now())))
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct TemplateQuery {
    #[param(value_type = Option<String>)]
    pub shop_id: Option<ExternalId>,
    pub status: Option<TemplateStatus>,
    /// Any part of the name, in any case.
    #[param(value_type = Option<String>)]
    pub name: Option<Name>,
    /// Templates that list this SKU.
    #[param(value_type = Option<String>)]
    pub sku: Option<ExternalId>,
    #[serde(default)]
    pub limit: Limit,
    pub cursor: Option<Uuid>,
}

/// Lists templates, newest first.
#[utoipa::path(tag = "templates", params(TemplateQuery), responses(
    (status = 200, description = "A page.", body = Page<MerchantTemplate>),
))]
#[get("/templates")]
pub async fn list_templates(
    caller: ShopAccess,
    db: Data<Database>,
    query: Query<TemplateQuery>,
) -> Result<Json<Page<MerchantTemplate>>, Problem> {
    Ok(Json(list(&db, &caller, query.0).await?))
}

pub async fn list(db: &Database, caller: &ShopAccess, query: TemplateQuery) -> store::Result<Page<MerchantTemplate>> {
    let now = store::now();
    let select = caller
        .own(Entity::find(), Column::ShopId)
        .apply_if(query.shop_id, |select, id| select.filter(Column::ShopId.eq(id.as_str())))
        .apply_if(query.status, |select, status| select.filter(having_status(status, now)))
        .apply_if(query.name, |select, name| select.filter(Column::SearchName.like(containing(name.as_str()))))
        .apply_if(query.sku, |select, sku| {
            let listing = template_sku::Entity::find().filter(template_sku::Column::Sku.eq(sku.as_str()));
            select.filter(
                Column::Id.in_subquery(listing.select_only().column(template_sku::Column::TemplateId).into_query()),
            )
        });
    let rows = sql::newest_first(db, select, Column::Id, query.cursor, query.limit).await?;
    Ok(rows.try_map(templates::from_row)?.map(|template| template.merchant_view(now)))
}

/// The rows that `Template::status_at` gives this status.
fn having_status(status: TemplateStatus, now: DateTime<Utc>) -> Condition {
    let unended = templates::unended_at(now);
    match status {
        TemplateStatus::Ended => unended.not(),
        TemplateStatus::Paused => unended.add(Column::Paused.eq(true)),
        TemplateStatus::Scheduled => unended.add(Column::Paused.eq(false)).add(Column::StartsAt.gt(now)),
        TemplateStatus::Active => unended.add(Column::Paused.eq(false)).add(Column::StartsAt.lte(now)),
    }
}

/// In a search for `15%`, the percent sign is text.
fn containing(text: &str) -> LikeExpr {
    let literal = text.to_lowercase().replace('!', "!!").replace('%', "!%").replace('_', "!_");
    LikeExpr::new(format!("%{literal}%")).escape('!')
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct SkuQuery {
    #[serde(default)]
    limit: Limit,
    cursor: Option<String>,
}

/// Lists a template's SKUs, in the order of their bytes.
#[utoipa::path(tag = "templates", params(SkuQuery), responses((status = 200, description = "A page.", body = Page<String>)))]
#[get("/templates/{id}/skus")]
pub async fn list_skus(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<Uuid>,
    query: Query<SkuQuery>,
) -> Result<Json<Page<String>>, Problem> {
    super::find_own(&**db, &caller, *id).await?;
    Ok(Json(templates::sku_page(&**db, *id, query.0.cursor.as_deref(), query.0.limit).await?))
}
