//! Reads a stored cart. A request's cart refuses fields that it does not know, but a later version may have stored some.

use domain::input::{ExternalId, List};
use domain::money::{Amount, Currency, DiscountStep};
use domain::offers::quantity::Quantity;
use domain::offers::tags::Tags;
use domain::offers::terms::LineKind;
use domain::orders::cart::{Cart, CartLine};
use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct StoredCart {
    currency: Currency,
    lines: Vec<StoredLine>,
    #[serde(default)]
    tags: Tags,
    discount_step: Option<DiscountStep>,
}

#[derive(Deserialize)]
struct StoredLine {
    id: ExternalId,
    shop_id: Option<ExternalId>,
    sku: Option<ExternalId>,
    unit_price: Amount,
    quantity: Quantity,
    kind: LineKind,
    #[serde(default)]
    tags: Tags,
    floor_price: Option<Amount>,
}

pub(crate) fn read(json: &str) -> serde_json::Result<Cart> {
    serde_json::from_str::<StoredCart>(json).map(Cart::from)
}

impl From<StoredCart> for Cart {
    fn from(StoredCart { currency, lines, tags, discount_step }: StoredCart) -> Self {
        let line = |StoredLine { id, shop_id, sku, unit_price, quantity, kind, tags, floor_price }| CartLine {
            id,
            shop_id,
            sku,
            unit_price,
            quantity,
            kind,
            tags,
            floor_price,
        };
        Self { currency, lines: List(lines.into_iter().map(line).collect()), tags, discount_step }
    }
}
