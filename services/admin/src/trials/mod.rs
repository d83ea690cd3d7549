//! Trying a cart: what a merchant's templates would do to it at any time, including one that is not saved yet.

mod entrants;
pub mod pages;
mod request;

use std::collections::HashSet;

use actix_web::post;
use actix_web::web::{Data, Json};
use auth::ShopAccess;
use domain::input::Time;
use domain::offers::template::Template;
use domain::orders::price::Price;
use domain::orders::trial::{Entrant, Tried};
use service_kit::Problem;
use service_kit::http::body::{JsonBody, MIB};
use store::{Database, Error};

pub use self::request::{MAX_CODES, Trial};
use crate::unsaved::unsaved_template;

/// Room for a template's SKUs and a cart, both at their largest.
const MAX_BODY_BYTES: usize = 12 * MIB;

/// Prices a cart for a new customer, with the automatic templates and what is named. It gives a reason for each that does not
/// apply, and for the caller's automatic templates that ended in the 30 days before.
#[service_kit::route(
    tags = ["templates", "read-only"],
    request_body = Trial,
    responses((status = 200, description = "The price.", body = Price)),
    refusals(template_not_found, shop_not_found),
    example(
        body = concat!(
            r#"{"template_ids": ["$TEMPLATE"], "cart": {"currency": "EUR", "lines": [{"id": "1", "#,
            r#""shop_id": "$SHOP", "unit_price": 700, "quantity": 3}]}}"#,
        ),
    ),
)]
#[post("/trials")]
pub async fn try_cart(
    caller: ShopAccess,
    db: Data<Database>,
    body: JsonBody<Trial, MAX_BODY_BYTES>,
) -> Result<Json<Price>, Problem> {
    Ok(Json(price(&db, &caller, &body.0).await?.0.price))
}

/// Also gives all that was put forward.
pub async fn price(db: &Database, caller: &ShopAccess, trial: &Trial) -> store::Result<(Tried, Vec<Entrant>)> {
    trial.cart.check()?;
    let is_own = |template: &Template| caller.check_owner("template", template.terms.shop_id.as_deref()).is_ok();
    let (codes, unknown_codes) = entrants::typed_codes(db, caller, trial).await?;
    let mut all = entrants::saved(db, caller, trial, codes).await?;
    if !trial.template_ids.iter().all(|id| all.iter().any(|it| it.template.id == *id && is_own(&it.template))) {
        return Err(Error::NotFound("template"));
    }
    let replaced = all.extract_if(.., |it| Some(it.template.id) == trial.replaces).last();
    if let Some(draft) = &trial.draft {
        let (code, old) = (replaced.and_then(|replaced| replaced.code), trial.replaces.into_iter().collect());
        let old = store::offers::templates::find_many(db, old).await?.into_values().find(|old| is_own(old));
        all.push(Entrant {
            template: unsaved_template(caller, draft, "draft", old.as_ref(), db.now())?,
            skus: draft.listed_skus(),
            code,
        });
    }
    let mut tried =
        domain::orders::trial::price(&trial.cart, &all, &unknown_codes, trial.at.map_or(db.now(), Time::get));
    // A shop sees the platform's templates when they apply, as it would in an order, and not otherwise.
    let own: HashSet<_> = all.iter().map(|it| &it.template).filter(|it| is_own(it)).map(|it| it.id).collect();
    tried.losers.iter_mut().for_each(|losers| losers.retain(|id| own.contains(id)));
    tried.price.unusable.retain(|unusable| unusable.template_id.is_none_or(|id| own.contains(&id)));
    Ok((tried, all))
}
