//! Quotes. `gather` finds what could apply to a cart, which for a visitor takes no SQL, and `pricing` prices it.

mod gather;
mod listing;
mod pricing;
mod reads;
mod turns;

use domain::input::ExternalId;
use domain::offers::limits::{Identities, Identity};
use domain::orders::cart::Cart;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::groups::Groups;
use store::Database;
use utoipa::ToSchema;

use crate::{Checkout, Codes, CouponIds, TemplateIds};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct QuoteRequest {
    /// Leave it out for a visitor who is not known, who then has no wallet and gets no offer with a limit for each customer.
    pub customer_id: Option<ExternalId>,
    pub cart: Cart,
    /// Whether to consider the automatic templates of the cart's shops and of the platform.
    #[serde(default)]
    pub automatic: bool,
    /// That order's own hold counts as free.
    pub order_id: Option<ExternalId>,
    /// Leave it out to have the best coupons picked from the wallet.
    #[schema(value_type = Option<Vec<uuid::Uuid>>, max_items = 200)]
    pub coupon_ids: Option<CouponIds>,
    #[schema(value_type = Option<Vec<String>>, max_items = 20)]
    pub codes: Option<Codes>,
    /// Automatic templates to consider, each of which is given a reason if it does not apply.
    #[schema(value_type = Option<Vec<uuid::Uuid>>, max_items = 2000)]
    pub template_ids: Option<TemplateIds>,
    /// A limit is reached if the customer or any of these has reached it.
    #[schema(value_type = Option<Vec<Identity>>, max_items = 8)]
    pub identities: Option<Identities>,
}

/// The work that concurrent quotes share or take turns at.
pub(super) struct Quotes {
    customers: Groups<reads::ReadCustomers>,
    templates: Groups<reads::ReadTemplates>,
    turns: turns::Turns,
}

impl Quotes {
    pub fn new(db: &Database) -> Self {
        Self {
            customers: Groups::new(reads::ReadCustomers(db.clone()), reads::BOUNDS),
            templates: Groups::new(reads::ReadTemplates(db.clone()), reads::BOUNDS),
            turns: turns::Turns::new(),
        }
    }
}

impl Checkout {
    /// Gives the [`domain::orders::price::Price`] as JSON. The cart has passed [`Cart::check`].
    pub async fn quote(&self, request: QuoteRequest, only_shop: Option<String>) -> Result<Vec<u8>, Problem> {
        self.quotes.price(self.gather(request, only_shop).await?).await
    }
}
