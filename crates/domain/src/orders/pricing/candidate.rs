//! What is put forward for a cart.

use chrono::{DateTime, Utc};

use crate::Refusal;
use crate::id::CouponId;
use crate::offers::skus::Skus;
use crate::offers::template::Template;

/// A coupon, a code or an automatic template that is put forward for a cart.
#[derive(Clone, Debug)]
pub struct Candidate<'a> {
    pub coupon_id: Option<CouponId>,
    pub code: Option<&'a str>,
    pub origin: Origin,
    /// Its terms, or why no cart could use it now, with its template if that is known.
    pub offer: Result<Offer<'a>, (Refusal, Option<&'a Template>)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A coupon or a code that the request named.
    Named,
    /// Found in the wallet, and so giving way to whatever was named.
    Wallet,
    /// An automatic template that the request named.
    NamedAutomatic,
    /// One that it did not. This is reported as unusable only if the cart nearly meets it.
    Automatic,
    /// As `Automatic`, with a limit for each customer when the customer is not known.
    AutomaticForKnownCustomers,
}

#[derive(Clone, Copy, Debug)]
pub struct Offer<'a> {
    pub template: &'a Template,
    /// `None` covers every SKU.
    pub skus: Option<&'a Skus>,
    pub expires_at: DateTime<Utc>,
    /// Its discount is trimmed to this.
    pub most: i64,
}

impl<'a> Offer<'a> {
    pub fn new(template: &'a Template, skus: Option<&'a Skus>, expires_at: DateTime<Utc>) -> Self {
        Self { template, skus, expires_at, most: i64::MAX }
    }
}
