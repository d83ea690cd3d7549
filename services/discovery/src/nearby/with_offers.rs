//! Narrows a search to the shops that have an offer. Only the catalog knows which, so they are asked for a batch at a time.

use std::collections::HashMap;
use std::sync::Arc;

use catalog::Catalog;
use itertools::Itertools;
use service_kit::Problem;

use super::SharedIndex;
use super::index::{Place, Rank, Search};
use crate::feed::is_shown;

const LARGEST_BATCH: usize = 1024;
/// Bounds one request's work. The caller goes on from a cursor.
const MAX_EXAMINED: usize = 10_000;

/// Up to `count` results and, if it gave up before it had them all, how far it came.
pub async fn nearest(
    index: &SharedIndex,
    catalog: &Catalog,
    mut search: Search,
    count: usize,
    with_automatic: bool,
) -> Result<(Vec<(Rank, Arc<Place>)>, Option<Rank>), Problem> {
    let (mut found, mut has_offer) = (Vec::new(), HashMap::<String, bool>::new());
    let (mut examined, mut batch_size) = (0, count);
    while examined < MAX_EXAMINED {
        let batch = index.read().nearest(search, batch_size);
        let is_last = batch.len() < batch_size;
        (search.after, examined) = (batch.last().map(|(rank, _)| *rank), examined + batch.len());
        let shops = batch.iter().map(|(_, place)| &place.shop.id);
        let unknown: Vec<String> = shops.filter(|id| !has_offer.contains_key(*id)).unique().cloned().collect();
        let verdicts = have_offers(catalog, &unknown, with_automatic).await?;
        has_offer.extend(unknown.into_iter().zip(verdicts));
        found.extend(batch.into_iter().filter(|(_, place)| has_offer[&place.shop.id]));
        if is_last || found.len() >= count {
            return Ok((found, None));
        }
        batch_size = (batch_size * 2).min(LARGEST_BATCH);
    }
    Ok((found, search.after))
}

/// A shop's newest template nearly always settles it, so further ones are read only for the shops that are left.
async fn have_offers(catalog: &Catalog, shop_ids: &[String], with_automatic: bool) -> Result<Vec<bool>, Problem> {
    let (claimable, now) = (catalog.offers_of_each(shop_ids).await?, catalog.now());
    let automatic = match with_automatic {
        true => catalog.automatic_ids_of(shop_ids.iter().map(|id| Some(id.as_str()))).await?,
        false => Vec::new(),
    };
    let (mut verdicts, mut read) = (vec![false; shop_ids.len()], 0);
    loop {
        let undecided = claimable.iter().enumerate().filter(|(shop, _)| !verdicts[*shop]);
        let unread = undecided.flat_map(|(shop, ids)| {
            let all = ids.iter().flat_map(|ids| ids.iter()).chain(automatic.get(shop).into_iter().flatten());
            all.skip(read).take(read + 1).map(move |id| (shop, *id))
        });
        let (shops, ids): (Vec<_>, Vec<_>) = unread.unzip();
        if ids.is_empty() {
            return Ok(verdicts);
        }
        for (shop, template) in shops.into_iter().zip(catalog.find_many(&ids).await?) {
            verdicts[shop] |= template.is_some_and(|hit| is_shown(&hit.value, with_automatic, now));
        }
        read = 2 * read + 1;
    }
}
