//! The automatic templates that could apply to a cart.

use std::sync::Arc;

use domain::offers::book::{Book, BookEntry};
use domain::orders::cart::Cart;
use domain::orders::checkout::Named;
use service_kit::Problem;

use crate::Checkout;

/// Each book, with the places of its entries that could apply.
#[derive(Default)]
pub struct Matches(Vec<(Arc<Book>, Vec<usize>)>);

impl Matches {
    pub fn entries(&self) -> impl Iterator<Item = &BookEntry> {
        self.0.iter().flat_map(|(book, places)| places.iter().map(|place| &*book.entries()[*place]))
    }
}

impl Checkout {
    pub(crate) async fn matches_for(&self, cart: &Cart, named: &Named) -> Result<Matches, Problem> {
        let mut issuers = cart.issuers();
        issuers.retain(|issuer| named.may_use(*issuer));
        let with_places = |book: Arc<Book>| {
            let products = cart.lines.iter().map(|line| (line.sku.as_ref(), &*line.tags));
            let places = book.places_for(products, &cart.tags).collect();
            (book, places)
        };
        Ok(Matches(self.catalog.books_of(issuers).await?.into_iter().map(with_places).collect()))
    }
}
