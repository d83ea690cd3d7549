//! Pricing a cart at any time, for a merchant who wants to see what their templates would do.

use chrono::{DateTime, Utc};

use crate::Refusal;
use crate::cart::Cart;
use crate::coupon::CouponSource;
use crate::price::Price;
use crate::pricing::{self, Candidate, Offer, Origin, SkuSet};
use crate::template::Template;

/// The customer is a new one, who has a coupon of each template that is not automatic. Every template that does not apply
/// is listed with its reason.
pub fn price(cart: &Cart, templates: &[(Template, Option<SkuSet>)], at: DateTime<Utc>) -> Price {
    let candidates = templates.iter().map(|(template, skus)| {
        let is_automatic = template.terms.automatic;
        let offer = match template.admit(CouponSource::Automatic, at) {
            Err(refusal) if is_automatic || refusal != Refusal::SoldOut => Err((refusal, Some(template))),
            _ => Ok(Offer { template, skus: skus.as_ref(), expires_at: template.validity(at).1 }),
        };
        Candidate {
            coupon_id: None,
            code: None,
            origin: if is_automatic { Origin::NamedAutomatic } else { Origin::Named },
            offer,
        }
    });
    pricing::price(cart, &candidates.collect::<Vec<_>>(), at)
}
