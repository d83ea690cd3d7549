use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::ShopAccess;
use domain::id::TemplateId;
use domain::input::{ExternalId, Name};
use domain::offers::draft::TemplateDraft;
use domain::offers::skus::ListedSku;
use domain::offers::template::{MerchantTemplate, Template, TemplateStatus};
use domain::page::{Limit, Page};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::offers::templates;
use store::offers::templates::search::Filter;
use utoipa::IntoParams;

use crate::template_lookup;

/// Reads a template, with its exact counters.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The template.", body = MerchantTemplate)),
    refusals(template_not_found),
    example(id = "$TEMPLATE"),
)]
#[get("/templates/{id}")]
pub async fn get_template(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Result<Json<MerchantTemplate>, Problem> {
    Ok(Json(template_lookup::find_own(&**db, &caller, *id).await?.merchant_view(db.now())))
}

/// Gives a template as a body that creates it, here or in another installation.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The body.", body = TemplateDraft)),
    refusals(template_not_found),
    example(id = "$TEMPLATE"),
)]
#[get("/templates/{id}/definition")]
pub async fn get_definition(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Result<Json<TemplateDraft>, Problem> {
    let template = template_lookup::find_own(&**db, &caller, *id).await?;
    Ok(Json(template.definition(all_skus(&db, &template).await?).map_err(Problem::internal)?))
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
    pub automatic: Option<bool>,
    pub archived: Option<bool>,
    #[param(value_type = Option<Uuid>)]
    pub campaign_id: Option<TemplateId>,
    /// False leaves out the versions whose place a later one has taken.
    pub replaced: Option<bool>,
    #[serde(default)]
    pub limit: Limit,
    #[param(value_type = Option<Uuid>)]
    pub cursor: Option<TemplateId>,
}

/// Lists templates, newest first.
#[service_kit::route(
    tag = "templates",
    params(TemplateQuery),
    responses((status = 200, description = "A page.", body = Page<MerchantTemplate>)),
    example(query = "status=active"),
)]
#[get("/templates")]
pub async fn list_templates(
    caller: ShopAccess,
    db: Data<Database>,
    query: Query<TemplateQuery>,
) -> Result<Json<Page<MerchantTemplate>>, Problem> {
    Ok(Json(list(&db, &caller, query.0).await?))
}

pub async fn list(db: &Database, caller: &ShopAccess, query: TemplateQuery) -> store::Result<Page<MerchantTemplate>> {
    let filter = Filter {
        shop_id: query.shop_id.as_ref().map(ExternalId::as_str),
        status: query.status,
        name: query.name.as_ref().map(Name::as_str),
        sku: query.sku.as_ref().map(ExternalId::as_str),
        automatic: query.automatic,
        archived: query.archived,
        campaign_id: query.campaign_id,
        replaced: query.replaced,
        running: None,
    };
    templates::search::list(db, caller.scope(), filter, query.cursor, query.limit).await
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
#[service_kit::route(
    tag = "templates",
    params(SkuQuery, ("id" = Uuid, Path)),
    responses((status = 200, description = "A page.", body = Page<String>)),
    refusals(template_not_found),
    example(id = "$TEMPLATE"),
)]
#[get("/templates/{id}/skus")]
pub async fn list_skus(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    query: Query<SkuQuery>,
) -> Result<Json<Page<String>>, Problem> {
    let template = template_lookup::find_own(&**db, &caller, *id).await?;
    Ok(Json(sku_page(&db, &template, query.0.cursor.as_deref(), query.0.limit).await?.map(|row| row.sku)))
}

/// Lists a price list's SKUs with their prices, in the order of their bytes.
#[service_kit::route(
    tag = "templates",
    params(SkuQuery, ("id" = Uuid, Path)),
    responses((status = 200, description = "A page.", body = Page<ListedSku>)),
    refusals(template_not_found),
    example(id = "$TEMPLATE"),
)]
#[get("/templates/{id}/prices")]
pub async fn list_prices(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    query: Query<SkuQuery>,
) -> Result<Json<Page<ListedSku>>, Problem> {
    let template = template_lookup::find_own(&**db, &caller, *id).await?;
    Ok(Json(sku_page(&db, &template, query.0.cursor.as_deref(), query.0.limit).await?))
}

pub async fn sku_page(
    db: &Database,
    template: &Template,
    cursor: Option<&str>,
    limit: Limit,
) -> store::Result<Page<ListedSku>> {
    templates::sku_page(db, template.id, cursor, limit).await
}

pub async fn all_skus(db: &Database, template: &Template) -> store::Result<Vec<ListedSku>> {
    Ok(templates::scan::all_skus(db, template.id).await?.in_order())
}
