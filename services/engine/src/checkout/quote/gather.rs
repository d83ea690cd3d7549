//! Finding what could apply to a quote's cart.

use std::sync::Arc;

use catalog::Templates;
use chrono::{DateTime, Utc};
use domain::input::ExternalId;
use domain::offers::book::{Book, BookEntry};
use domain::offers::template::Template;
use domain::orders::checkout::{Named, Snapshot, WalletCoupon};
use service_kit::Problem;
use store::identity::former_ids::Accounts;
use store::offers::codes::typed;
use store::orders::checkout;
use store::orders::checkout::CustomerQuery;

use super::QuoteRequest;
use crate::checkout::Checkout;
use crate::checkout::prepare::check_automatic;

/// All that pricing a cart takes. It borrows nothing, so that another thread can do that.
pub(super) struct Gathered {
    pub request: QuoteRequest,
    pub named: Named,
    pub now: DateTime<Utc>,
    /// What was read from SQL.
    pub snapshot: Snapshot<'static>,
    /// From the cache: those of the coupons and the codes, and those that are named.
    pub templates: Templates,
    pub wallet: Option<Vec<WalletCoupon>>,
    /// Each book, with the places of its entries that could apply.
    books: Vec<(Arc<Book>, Vec<usize>)>,
}

impl Gathered {
    pub fn automatic(&self) -> impl Iterator<Item = &BookEntry> {
        self.books.iter().flat_map(|(book, places)| places.iter().map(|place| &*book.entries()[*place]))
    }

    /// A bound on the work of pricing: each candidate and each part of a bundle looks at each run of units, and sets divide runs.
    pub fn size(&self) -> usize {
        let candidates =
            self.cached_templates().count() + self.wallet.as_ref().map_or(0, Vec::len) + self.snapshot.coupons.len();
        let sets = self.cached_templates().filter_map(|template| template.terms.sets.as_ref());
        let (of_sets, parts) = sets.fold((0, 0), |(of_sets, parts), sets| (of_sets + 1, parts + sets.parts().len()));
        (candidates + parts) * (self.request.cart.lines.len() + 2 * of_sets + parts)
    }

    pub fn cached_templates(&self) -> impl Iterator<Item = &Template> {
        self.templates.iter().chain(self.automatic().map(|entry| &entry.template))
    }
}

impl Checkout {
    pub(super) async fn gather(&self, request: QuoteRequest, only_shop: Option<String>) -> Result<Gathered, Problem> {
        let QuoteRequest { cart, coupon_ids, codes, template_ids, .. } = &request;
        let named = Named { only_shop, ..crate::checkout::named(coupon_ids, codes, template_ids) };
        if request.customer_id.is_none() && !(named.codes.is_empty() && named.coupon_ids.is_empty()) {
            return Err(Problem::invalid("customer_id", "must be given along with coupons or codes"));
        }
        let mut issuers = if request.automatic { cart.issuers() } else { Vec::new() };
        issuers.retain(|issuer| named.may_use(*issuer));
        let with_places = |book: Arc<Book>| {
            let products = cart.lines.iter().map(|line| (line.sku.as_ref(), &*line.tags));
            let places = book.places_for(products, &cart.tags).collect();
            (book, places)
        };
        let books = self.catalog.books_of(issuers).await?.into_iter().map(with_places).collect();
        let templates = self.catalog.templates_of(named.template_ids.iter().copied()).await?;
        check_automatic(&named, &templates)?;

        let (snapshot, now) = (Snapshot::default(), self.db.now());
        let mut gathered = Gathered { request, named, now, snapshot, templates, wallet: None, books };
        if gathered.request.customer_id.is_some() || gathered.request.order_id.is_some() {
            // Boxed, so that a visitor's quote does not pay for the size of this future.
            Box::pin(self.add_from_sql(&mut gathered)).await?;
        }
        let lacking_skus = gathered.automatic().filter(|entry| entry.skus.is_none()).map(|entry| &entry.template);
        let listing =
            Vec::from_iter(gathered.templates.iter().chain(lacking_skus).filter(|it| it.terms.sku_count.is_some()));
        if !listing.is_empty() {
            gathered.snapshot.skus =
                Box::pin(self.catalog.skus(listing.into_iter(), gathered.request.cart.skus())).await?;
        }
        Ok(gathered)
    }

    async fn add_from_sql(&self, gathered: &mut Gathered) -> Result<(), Problem> {
        if let Some(order_id) = &gathered.request.order_id {
            gathered.snapshot = checkout::hold_to_quote(&self.db, gathered.named.order_name(order_id.as_str())).await?;
        }
        if let Some(given) = gathered.request.customer_id.clone()
            && let Some(account) = self.add_customer(&given, gathered).await?
        {
            let account = ExternalId::try_from(account).map_err(Problem::internal)?;
            self.add_customer(&account, gathered).await?;
            gathered.request.customer_id = Some(account);
        }
        let Gathered { snapshot, wallet, .. } = gathered;
        let of_coupons = snapshot
            .coupons
            .values()
            .map(|coupon| coupon.template_id)
            .chain(wallet.iter().flatten().map(|coupon| coupon.template_id));
        let further =
            self.catalog.templates_of(Vec::from_iter(of_coupons.chain(snapshot.templates.keys().copied()))).await?;
        gathered.templates.add(further);
        gathered.now = self.db.now();
        Ok(())
    }

    /// For a former id, this gives the account instead.
    async fn add_customer(&self, customer: &ExternalId, gathered: &mut Gathered) -> Result<Option<String>, Problem> {
        let (customer_id, wants_wallet) = (customer.as_str(), gathered.request.coupon_ids.is_none());
        let has_limit = |template: &&Template| template.terms.per_customer_limit.is_some();
        let limited = Vec::from_iter(gathered.cached_templates().filter(has_limit).map(|template| template.id));
        let Gathered { request, named, snapshot, .. } = gathered;
        let names_its_own = !(named.codes.is_empty() && named.coupon_ids.is_empty());
        if names_its_own && let Some(account) = Accounts::read(&self.db, [customer_id]).await?.get(customer_id) {
            return Ok(Some(account.to_owned()));
        }
        if !named.codes.is_empty() {
            let typist = named.typist(customer_id, &request.cart);
            let found =
                self.guesses.find(customer, &named.codes, typed::find(&self.db, &typist, &named.codes)).await??;
            snapshot.codes.extend(found.records.into_iter().map(|code| (code.id, code)));
            snapshot.codes_elsewhere.extend(found.elsewhere);
        }
        if !named.coupon_ids.is_empty() {
            let coupons = checkout::coupons_to_quote(&self.db, customer_id, &named.coupon_ids).await?;
            snapshot.coupons.extend(coupons.into_iter().map(|coupon| (coupon.id, coupon)));
        }
        if wants_wallet || !limited.is_empty() {
            let query = CustomerQuery { customer_id: customer_id.to_owned(), limited };
            let facts = self.quotes.customers.submit((), query, None).await??;
            if facts.account.is_some() {
                return Ok(facts.account);
            }
            snapshot.owned.extend(facts.owned.into_iter().map(|(id, owned)| ((customer_id.to_owned(), id), owned)));
            gathered.wallet = wants_wallet.then_some(facts.wallet);
        }
        if !named.codes.is_empty() {
            checkout::load_for_codes(&self.db, customer_id, snapshot).await?;
        }
        Ok(None)
    }
}
