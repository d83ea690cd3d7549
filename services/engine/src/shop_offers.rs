//! The templates that a shop's page can offer.

use actix_web::web::{Data, Path};
use actix_web::{HttpRequest, HttpResponse, get};
use catalog::Catalog;
use chrono::Utc;
use domain::coupon::CouponSource;
use domain::id::TemplateId;
use domain::input::ExternalId;
use domain::page::{Limit, Page};
use domain::template::{PublicTemplate, Template};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;
use utoipa::IntoParams;

use crate::lookup::page_of;
use crate::rate_limit::RateLimits;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct OffersQuery {
    /// Include those that can be claimed once they start.
    #[serde(default)]
    upcoming: bool,
    #[serde(default)]
    limit: Limit,
    #[param(value_type = Option<Uuid>)]
    cursor: Option<TemplateId>,
}

/// Lists the templates of a shop that can be claimed and used now, newest first. A change shows within 2 seconds.
#[utoipa::path(tag = "templates", security(()), params(("id" = String, Path, description = "The shop."), OffersQuery),
    responses((status = 200, description = "A page.", body = Page<PublicTemplate>)),
)]
#[get("/v1/shops/{id}/templates")]
pub async fn list_shop_offers(
    request: HttpRequest,
    catalog: Data<Catalog>,
    limits: Data<RateLimits>,
    shop_id: Path<ExternalId>,
    query: Query<OffersQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let (query, now) = (query.0, Utc::now());
    let is_on_offer = |template: &Template| {
        let when = if query.upcoming { now.max(template.terms.starts_at) } else { now };
        template.admit(CouponSource::Claim, when).is_ok() && !template.budget_is_exhausted()
    };
    let mut ids = catalog.offers_of(shop_id.as_str()).await?;
    ids.retain(|id| query.cursor.is_none_or(|cursor| *id < cursor));

    let (wanted, mut offers) = (query.limit.rows_to_fetch() as usize, Vec::new());
    for ids in ids.chunks(wanted.max(50)) {
        offers.extend(catalog.find_many(ids).await?.into_iter().flatten().filter(|hit| is_on_offer(&hit.value)));
        if offers.len() >= wanted {
            break;
        }
    }
    let page = Page::new(offers, query.limit, |hit| hit.value.id);
    Ok(page_of(page.data.iter().filter_map(|hit| hit.value.lookup(now, hit.stale)), page.next_cursor))
}
