//! A coupon's own code. Whoever presents it spends that very coupon.

use uuid::Uuid;

use crate::offers::code_pattern::{ALPHABET, CodePattern};
use crate::offers::code_text::TypedCode;
use crate::offers::terms::{LineKind, Terms};

/// One of 21^12, or about 2^53.
const LENGTH: usize = 12;

/// From the 62 random bits at the end of a version 4 UUID.
pub fn generate(random: Uuid) -> String {
    let mut bits = random.as_u64_pair().1;
    CodePattern { prefix: String::new(), length: LENGTH as i64 }.generate(|end| {
        let digit = bits % end as u64;
        bits /= end as u64;
        digit as usize
    })
}

impl TypedCode {
    /// `None` unless it has the form of one.
    pub fn as_coupon_code(&self) -> Option<String> {
        self.keys().pop().filter(|key| key.len() == LENGTH && key.bytes().all(|letter| ALPHABET.contains(&letter)))
    }
}

impl Terms {
    /// Whether a shop's own key, or its counter, may spend a coupon of it by the coupon's code.
    pub fn can_be_presented_at(&self, shop_id: &str) -> bool {
        self.shop_id.as_deref().map_or(self.at_counters, |own| own == shop_id)
    }

    /// Whether a cashier who types only the amount of a sale can give its discount.
    pub fn works_at_a_counter(&self) -> bool {
        let matches_anything = [&self.line_tags, &self.cart_tags, &self.spend_tags]
            .into_iter()
            .flatten()
            .all(|wanted| wanted.any.is_empty() && wanted.all.is_empty() && wanted.none.is_empty());
        (self.shop_id.is_some() || self.at_counters)
            && self.applies_to == LineKind::Goods
            && matches_anything
            && self.sku_count.is_none()
            && self.sets.is_none()
            && self.min_quantity.is_none_or(|least| least.get() == 1)
    }
}
