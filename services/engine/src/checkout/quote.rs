use std::borrow::Cow;

use actix_web::post;
use actix_web::web::{Data, Json};
use auth::{OrderAccess, RateLimits};
use domain::id::TemplateId;
use domain::input::ExternalId;
use domain::offers::template::{Template, TemplateStatus};
use domain::orders::cart::{Cart, CartLine};
use domain::orders::checkout as rules;
use domain::orders::checkout::{Named, Quote, Snapshot};
use domain::orders::price::Price;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use store::offers::codes::typed;
use store::orders::checkout;
use utoipa::ToSchema;

use super::prepare::check_automatic;
use super::{Checkout, Codes, CouponIds, MAX_BODY_BYTES, TemplateIds};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct QuoteRequest {
    /// Leave it out for a visitor who is not known, who can then name no coupon and no code.
    customer_id: Option<ExternalId>,
    cart: Cart,
    /// Whether to consider the automatic templates of the cart's shops and of the platform.
    #[serde(default)]
    automatic: bool,
    /// That order's own hold counts as free.
    order_id: Option<ExternalId>,
    /// Leave it out to have the best coupons picked from the wallet.
    #[schema(value_type = Option<Vec<uuid::Uuid>>, max_items = 200)]
    coupon_ids: Option<CouponIds>,
    #[schema(value_type = Option<Vec<String>>, max_items = 20)]
    codes: Option<Codes>,
    /// Automatic templates to consider, each of which is given a reason if it does not apply.
    #[schema(value_type = Option<Vec<uuid::Uuid>>, max_items = 2000)]
    template_ids: Option<TemplateIds>,
}

/// Prices a cart. It uses nothing up.
#[service_kit::route(
    tags = ["checkout", "read-only"],
    request_body = QuoteRequest,
    responses((status = 200, description = "The price.", body = Price)),
    refusals(too_many_guesses, rate_limited),
    example(
        body = concat!(
            r#"{"customer_id": "ann", "cart": {"currency": "EUR", "lines": [{"id": "1", "shop_id": "example", "#,
            r#""unit_price": 700, "quantity": 3}]}}"#,
        ),
    ),
)]
#[post("/quotes")]
pub async fn quote_cart(
    caller: OrderAccess,
    checkout: Data<Checkout>,
    limits: Data<RateLimits>,
    body: JsonBody<QuoteRequest, MAX_BODY_BYTES>,
) -> Result<Json<Price>, Problem> {
    body.0.customer_id.iter().try_for_each(|customer_id| limits.admit_customer(customer_id))?;
    body.0.cart.check().and_then(|()| body.0.cart.check_shop(caller.shop_id.as_deref())).map_err(store::Error::from)?;
    Ok(Json(checkout.quote(&body.0, caller.shop_id.clone()).await?))
}

impl Checkout {
    async fn quote(&self, request: &QuoteRequest, only_shop: Option<String>) -> Result<Price, Problem> {
        let QuoteRequest { cart, coupon_ids, codes, template_ids, .. } = request;
        let (customer_id, order_id) =
            (request.customer_id.as_ref().map(ExternalId::as_str), request.order_id.as_ref().map(ExternalId::as_str));
        let named = Named::new(
            coupon_ids.as_deref().unwrap_or_default(),
            codes.as_deref().unwrap_or_default(),
            template_ids.as_deref().unwrap_or_default(),
        );
        let named = Named { only_shop, ..named };
        let (codes, coupons) = match &request.customer_id {
            Some(id) => (
                self.guesses
                    .find(id, &named.codes, typed::find(&self.db, &cart.typist(id.as_str()), &named.codes))
                    .await??,
                checkout::coupons_to_quote(&self.db, id.as_str(), coupon_ids.as_deref()).await?,
            ),
            None if named.codes.is_empty() && named.coupon_ids.is_empty() => Default::default(),
            None => return Err(Problem::invalid("customer_id", "must be given along with coupons or codes")),
        };
        let own_hold = match order_id {
            Some(order_id) => checkout::hold_to_quote(&self.db, order_id).await?,
            None => Snapshot::default(),
        };
        let wallet = coupon_ids.is_none().then(|| coupons.iter().map(|coupon| coupon.id).collect());
        let of_coupons = coupons.iter().map(|coupon| coupon.template_id).chain(own_hold.templates.keys().copied());
        let ids = of_coupons
            .chain(codes.records.iter().map(|code| code.template_id))
            .chain(named.template_ids.iter().copied());
        let templates = self.catalog.templates_of(ids).await?;
        check_automatic(&named, &templates)?;
        let of_issuers = match request.automatic {
            true => {
                self.catalog
                    .find_many(&self.catalog.automatic_of(cart.lines.iter().filter_map(CartLine::shop)).await?)
                    .await?
            }
            false => Vec::new(),
        };

        // One that no line can change the answer for is never reported, so its counters need not be read.
        let now = self.db.now();
        let may_apply =
            |it: &&Template| it.status_at(now) == TemplateStatus::Active && it.terms.admit_cart(cart, now).is_ok();
        let automatic: Vec<&Template> = of_issuers.iter().flatten().map(|hit| &**hit.value).filter(may_apply).collect();
        let all = || templates.iter().chain(automatic.iter().copied());
        let mut snapshot = Snapshot { skus: self.catalog.skus(all(), cart.skus()).await?, ..own_hold };
        snapshot.templates.extend(all().map(|template| (template.id, Cow::Borrowed(template))));
        snapshot.coupons.extend(coupons.into_iter().map(|coupon| (coupon.id, coupon)));
        snapshot.codes.extend(codes.records.into_iter().map(|code| (code.id, code)));
        snapshot.codes_elsewhere.extend(codes.elsewhere);
        checkout::load_counters(&self.db, customer_id, &mut snapshot).await?;
        let automatic: &Vec<TemplateId> = &automatic.iter().map(|template| template.id).collect();
        let quote = Quote { customer_id, order_id, cart, named: &named, wallet, automatic };
        rules::quote(quote, snapshot, self.db.now()).map_err(|_| Problem::not_found("template"))
    }
}
