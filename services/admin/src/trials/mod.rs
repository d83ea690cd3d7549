//! Trying a cart: what a merchant's templates would do to it at any time, including one that is not saved yet.

pub mod pages;

use std::collections::HashSet;

use actix_web::post;
use actix_web::web::{Data, Json};
use auth::ShopAccess;
use domain::Invalid;
use domain::id::TemplateId;
use domain::input::{List, Time};
use domain::offers::book;
use domain::offers::draft::TemplateDraft;
use domain::offers::template::Template;
use domain::offers::terms::SkuSet;
use domain::orders::cart::{Cart, CartLine};
use domain::orders::price::Price;
use domain::orders::trial::Tried;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::body::{JsonBody, MIB};
use store::offers::templates;
use store::offers::templates::{automatic, scan};
use store::{Database, Error};
use utoipa::ToSchema;

use crate::drafts::unsaved_template;

/// Room for a template's SKUs and a cart, both at their largest.
const MAX_BODY_BYTES: usize = 12 * MIB;
/// Three full books. SQLite binds each id, and takes 32,766 values.
const MAX_TEMPLATES: usize = 3 * book::MAX_TEMPLATES;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    pub cart: Cart,
    /// Now, when left out. Stocks and budgets are as they are now, whatever this is.
    pub at: Option<Time>,
    /// The templates of which the customer has a coupon or a code.
    #[serde(default)]
    #[schema(value_type = Vec<Uuid>, max_items = 200)]
    pub template_ids: List<TemplateId, 200>,
    /// A template that is not saved. In the reply, its id is all `f`s.
    pub draft: Option<TemplateDraft>,
    /// The template that `draft` would replace, which is then left out.
    #[schema(value_type = Option<Uuid>)]
    pub replaces: Option<TemplateId>,
}

/// Prices a cart for a new customer, with the automatic templates and those named. It gives a reason for each that does not apply.
#[service_kit::route(
    tags = ["templates", "read-only"],
    request_body = Trial,
    responses((status = 200, description = "The price.", body = Price)),
    refusals(template_not_found, shop_not_found),
    example(
        body = concat!(
            r#"{"template_ids": ["$TEMPLATE"], "cart": {"currency": "EUR", "lines": [{"id": "1", "#,
            r#""shop_id": "example", "unit_price": 700, "quantity": 3}]}}"#,
        ),
    ),
)]
#[post("/trials")]
pub async fn try_cart(
    caller: ShopAccess,
    db: Data<Database>,
    body: JsonBody<Trial, MAX_BODY_BYTES>,
) -> Result<Json<Price>, Problem> {
    Ok(Json(price(&db, &caller, &body.0).await?.price))
}

pub async fn price(db: &Database, caller: &ShopAccess, trial: &Trial) -> store::Result<Tried> {
    trial.cart.check()?;
    let is_own = |template: &Template| caller.check_owner("template", template.terms.shop_id.as_deref()).is_ok();
    let mut all = saved_templates(db, caller, trial).await?;
    if !trial.template_ids.iter().all(|id| all.iter().any(|(template, _)| template.id == *id && is_own(template))) {
        return Err(Error::NotFound("template"));
    }
    all.retain(|(template, _)| Some(template.id) != trial.replaces);
    if let Some(draft) = &trial.draft {
        all.push((unsaved_template(caller, draft, "draft", db.now())?, draft.sku_set()));
    }
    let mut tried = domain::orders::trial::price(&trial.cart, &all, trial.at.map_or(db.now(), Time::get));
    // A shop sees the platform's templates when they apply, as it would in an order, and not otherwise.
    let own: HashSet<_> =
        all.iter().filter(|(template, _)| is_own(template)).map(|(template, _)| template.id).collect();
    tried.losers.iter_mut().for_each(|losers| losers.retain(|id| own.contains(id)));
    tried.price.unusable.retain(|unusable| unusable.template_id.is_some_and(|id| own.contains(&id)));
    Ok(tried)
}

/// Newest first, each with those of the cart's SKUs that it lists.
async fn saved_templates(
    db: &Database,
    caller: &ShopAccess,
    trial: &Trial,
) -> store::Result<Vec<(Template, Option<SkuSet>)>> {
    let shops = trial
        .cart
        .lines
        .iter()
        .filter_map(CartLine::shop)
        .filter(|shop| caller.check_owner("shop", Some(shop)).is_ok());
    let issuers: Vec<Option<&str>> = shops.map(Some).chain([None]).collect();
    let unended_at = trial.at.map_or(db.now(), |at| at.get().min(db.now()));
    let automatic = automatic::standings_of(db, &issuers, unended_at).await?;
    if automatic.len() > MAX_TEMPLATES {
        return Err(Invalid::new(
            "cart",
            format!("has shops with over {MAX_TEMPLATES} automatic templates in all; try fewer"),
        )
        .into());
    }
    let ids: Vec<TemplateId> =
        automatic.into_iter().map(|(_, standing)| standing.id).chain(trial.template_ids.iter().copied()).collect();
    let skus = trial.cart.lines.iter().filter_map(|line| Some(line.sku.as_ref()?.to_string())).collect();
    let mut listed = scan::listed(db, ids.clone(), Some(skus)).await?;
    let mut found: Vec<Template> = templates::find_many(db, ids).await?.into_values().collect();
    found.sort_by_key(|template| std::cmp::Reverse(template.id));
    let with_skus = |template: Template| {
        let skus = template.terms.sku_count.map(|_| listed.remove(&template.id).unwrap_or_default());
        (template, skus)
    };
    Ok(found.into_iter().map(with_skus).collect())
}
