//! How many offers may apply. A hold names each automatic template and each coupon that applies, so a price may have no more than it can name.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::candidate::{Candidate, Offer, Origin};
use crate::Refusal;
use crate::id::CouponId;
use crate::orders::price::Price;

pub const MAX_AUTOMATIC_APPLIED: usize = 2000;
pub const MAX_COUPONS_APPLIED: usize = 200;

/// The most that may apply of those that have this coupon and this code. A request has few codes.
fn cap_of(coupon_id: Option<CouponId>, code: Option<&str>) -> Option<usize> {
    code.is_none().then_some(if coupon_id.is_some() { MAX_COUPONS_APPLIED } else { MAX_AUTOMATIC_APPLIED })
}

/// `None` if the price is within the caps. Every other candidate of the kind is refused, so that no runner-up takes a place.
pub(super) fn with_only_the_largest<'a>(candidates: &[Candidate<'a>], price: &Price) -> Option<Vec<Candidate<'a>>> {
    let under = |cap| price.applied.iter().filter(move |it| cap_of(it.coupon_id, it.code.as_deref()) == Some(cap));
    let is_passed = |cap: &usize| price.applied.len() > *cap && under(*cap).count() > *cap;
    let cap = [MAX_AUTOMATIC_APPLIED, MAX_COUPONS_APPLIED].into_iter().find(is_passed)?;
    let mut applied = Vec::from_iter(under(cap));
    applied.sort_by_key(|applied| (Reverse(applied.amount), applied.template_id));
    let [kept, left_out] = [&applied[..cap], &applied[cap..]]
        .map(|some| HashSet::from_iter(some.iter().map(|applied| (applied.template_id, applied.coupon_id))));
    let limited = |candidate: &Candidate<'a>| match candidate.offer {
        Ok(Offer { template, .. })
            if cap_of(candidate.coupon_id, candidate.code) == Some(cap)
                && !kept.contains(&(template.id, candidate.coupon_id)) =>
        {
            let is_unnamed = matches!(candidate.origin, Origin::Automatic | Origin::AutomaticForKnownCustomers);
            let is_reported = !is_unnamed || left_out.contains(&(template.id, None));
            is_reported.then_some(Candidate { offer: Err((Refusal::TooManyDiscounts, Some(template))), ..*candidate })
        }
        _ => Some(candidate.clone()),
    };
    Some(candidates.iter().filter_map(limited).collect())
}

/// A campaign is one offer, so of two versions that both apply only the larger stays. `None` if no two do.
pub(super) fn with_one_version<'a>(candidates: &[Candidate<'a>], price: &Price) -> Option<Vec<Candidate<'a>>> {
    let templates = candidates.iter().filter_map(|candidate| Some(candidate.offer.as_ref().ok()?.template));
    let campaigns =
        HashMap::from_iter(templates.filter(|it| !it.campaign.is_empty()).map(|it| (it.id, it.campaign_id)));
    if campaigns.len() < 2 {
        return None;
    }
    let mut applied = Vec::from_iter(price.applied.iter().filter_map(|it| Some((campaigns.get(&it.template_id)?, it))));
    applied.sort_by_key(|(campaign_id, it)| (**campaign_id, Reverse(it.amount), Reverse(it.template_id)));
    let losers =
        HashSet::from_iter(applied.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[1].1.template_id));
    let limited = |candidate: &Candidate<'a>| match candidate.offer {
        Ok(Offer { template, .. }) if losers.contains(&template.id) => {
            Candidate { offer: Err((Refusal::NotStackable, Some(template))), ..*candidate }
        }
        _ => candidate.clone(),
    };
    (!losers.is_empty()).then(|| candidates.iter().map(limited).collect())
}
