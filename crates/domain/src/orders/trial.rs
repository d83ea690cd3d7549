//! Pricing a cart at any time, for a merchant who wants to see what their templates would do.

use chrono::{DateTime, Utc};

use crate::Refusal;
use crate::offers::coupon::CouponSource;
use crate::offers::template::Template;
use crate::offers::terms::SkuSet;
use crate::orders::cart::Cart;
use crate::orders::price::Price;
use crate::orders::pricing;
use crate::orders::pricing::{Candidate, Offer, Origin};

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
