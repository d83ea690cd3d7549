//! A cart as it is typed.

use domain::input::{ExternalId, List};
use domain::money::Currency;
use domain::offers::terms::LineKind;
use domain::orders::cart::{Cart, CartLine};

use crate::console::form::{Form, text};
use crate::console::numbers::{read_count, read_currency, read_money};
use crate::console::tags;

const MAX_LINES: usize = 20;
const BLANK_LINES: usize = 3;

/// The names of one line's fields.
pub struct LineFields {
    pub number: usize,
    pub price: String,
    pub quantity: String,
    pub sku: String,
    pub tags: String,
    pub floor: String,
    pub shop: String,
}

impl LineFields {
    fn all() -> impl DoubleEndedIterator<Item = Self> {
        (1..=MAX_LINES).map(|number| {
            let [price, quantity, sku, tags, floor, shop] =
                ["price", "quantity", "sku", "tags", "floor", "shop"].map(|name| format!("item_{name}_{number}"));
            Self { number, price, quantity, sku, tags, floor, shop }
        })
    }

    fn is_typed_in(&self, form: &Form) -> bool {
        [&self.price, &self.quantity, &self.sku, &self.tags, &self.floor].iter().any(|name| form.has(name))
    }
}

pub fn lines_to_show(form: &Form) -> Vec<LineFields> {
    let last = LineFields::all().rfind(|line| line.is_typed_in(form)).map_or(0, |line| line.number);
    LineFields::all().take(last + BLANK_LINES).collect()
}

pub fn is_blank(form: &Form) -> bool {
    !LineFields::all().any(|line| line.is_typed_in(form))
}

/// An operator names each line's shop. A line with none is of the shop above it, and the first of the template's.
pub fn read(form: &mut Form, own_shop: Option<&str>) -> Option<Cart> {
    let currency = form.required("currency", read_currency);
    let code = currency.as_ref().map_or("EUR", Currency::as_str);
    let mut shop_id: Option<ExternalId> = text(own_shop.unwrap_or(form.value("shop_id"))).ok();
    let mut lines = Vec::new();
    for fields in LineFields::all() {
        if fields.number > 1 && !fields.is_typed_in(form) {
            continue;
        }
        shop_id = form.optional(&fields.shop, text).filter(|_| own_shop.is_none()).or(shop_id);
        let unit_price = form.required(&fields.price, |value| read_money(value, code));
        let quantity = form.optional(&fields.quantity, read_count).or(1.try_into().ok());
        let (sku, tags) =
            (form.optional(&fields.sku, text), form.optional(&fields.tags, tags::read).unwrap_or_default());
        let floor_price = form.optional(&fields.floor, |value| read_money(value, code));
        if let (Ok(id), Some(unit_price), Some(quantity)) =
            (text(&format!("Item {}", fields.number)), unit_price, quantity)
        {
            lines.push(CartLine {
                id,
                shop_id: shop_id.clone(),
                sku,
                unit_price,
                quantity,
                kind: LineKind::Goods,
                tags,
                floor_price,
            });
        }
    }
    if let Some(unit_price) = form.optional("trial_shipping", |value| read_money(value, code)) {
        let (id, quantity, shop_id) =
            (text("Shipping").ok()?, 1.try_into().ok()?, lines.first().and_then(|line| line.shop_id.clone()));
        lines.push(CartLine {
            id,
            shop_id,
            sku: None,
            unit_price,
            quantity,
            kind: LineKind::Shipping,
            tags: List::default(),
            floor_price: None,
        });
    }
    let tags = form.optional("trial_tags", tags::read).unwrap_or_default();
    Some(Cart { currency: currency?, lines: List(lines), tags, discount_step: None }).filter(|_| form.is_valid())
}
