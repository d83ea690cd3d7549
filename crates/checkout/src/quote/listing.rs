//! Prices for a listing page, from the books alone.

use domain::input::{ExternalId, Time};
use domain::orders::listing::{Listing, PricesRequest};
use foldhash::HashMap;
use service_kit::Problem;

use super::turns::Priced;
use crate::Checkout;

/// Of a product and an offer that could cover it.
const MAX_PAIRS: usize = 500_000;
/// A product is priced by itself, which costs more than a run among others does.
const SIZE_OF_A_PAIR: usize = 8;

impl Checkout {
    /// Gives the reply as JSON. `own` is the shop whose own key asks.
    pub async fn price_products(&self, request: PricesRequest, own: Option<&str>) -> Result<Vec<u8>, Problem> {
        request.check().map_err(store::Error::from)?;
        let shops = || request.products.iter().map(|product| product.shop_id.as_ref().map(ExternalId::as_str));
        if let Some(place) = shops().position(|shop| own.is_some() && shop != own) {
            return Err(Problem::invalid(format!("products[{place}].shop_id"), "must be the shop of this key"));
        }
        let mut issuers = Vec::from_iter(shops().flatten());
        issuers.sort_unstable();
        issuers.dedup();
        let only_shop = if let [shop] = issuers[..] { Some(shop.to_owned()) } else { None };
        // As in a quote, a shop's own key gets none of the platform's offers.
        let books = self.catalog.books_of(issuers.into_iter().map(Some).chain(own.is_none().then_some(None))).await?;

        let at = request.at.map_or(self.db.now(), Time::get);
        let mut listing = Listing { request, at, books, further_skus: HashMap::default() };
        let (mut pairs, mut lacking_skus) = (0, HashMap::default());
        for entry in
            listing.request.products.iter().flat_map(|product| listing.entries_for(product)).take(MAX_PAIRS + 1)
        {
            pairs += 1;
            if entry.skus.is_none() && entry.template.terms.sku_count.is_some() {
                lacking_skus.insert(entry.template.id, &entry.template);
            }
        }
        if pairs > MAX_PAIRS {
            return Err(Problem::invalid(
                "products",
                format_args!("have over {MAX_PAIRS} offers between them; ask for fewer at once"),
            ));
        }
        let skus = listing.request.products.iter().filter_map(|product| product.sku.as_ref()).map(ExternalId::as_str);
        listing.further_skus = self.catalog.skus(lacking_skus.into_values(), skus).await?;

        let price = move || Priced::of(&listing.price(), 2 * listing.request.products.len(), Vec::new());
        let priced = self.quotes.turns.run(SIZE_OF_A_PAIR * pairs, only_shop.as_deref(), price).await?;
        Ok(priced.json)
    }
}
