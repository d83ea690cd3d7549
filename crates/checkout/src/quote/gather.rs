//! Finding what could apply to a quote's cart.

use catalog::Templates;
use chrono::{DateTime, Utc};
use domain::id::TemplateId;
use domain::input::ExternalId;
use domain::offers::book::BookEntry;
use domain::offers::limits::Claimant;
use domain::offers::template::Template;
use domain::orders::checkout::{Named, Snapshot, WalletCoupon};
use domain::orders::redemption::VISITOR;
use service_kit::Problem;
use store::identity::former_ids;
use store::offers::takings::Wanted;
use store::orders::checkout;
use store::orders::checkout::CustomerQuery;

use super::QuoteRequest;
use crate::codes::owner_of_presented;
use crate::matches::Matches;
use crate::prepare::check_automatic;
use crate::{Checkout, Guesser};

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
    books: Matches,
}

impl Gathered {
    pub fn automatic(&self) -> impl Iterator<Item = &BookEntry> {
        self.books.entries()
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
        let identities = self.hash_identities(&request.identities).await?;
        let named = Named { only_shop, identities, ..crate::named(coupon_ids, codes, template_ids) };
        crate::check_coupons_have_a_customer(coupon_ids, &request.customer_id)?;
        let books = if request.automatic { self.matches_for(cart, &named).await? } else { Matches::default() };
        let templates = self.catalog.templates_of(named.template_ids.iter().copied()).await?;
        check_automatic(&named, &templates)?;

        let (snapshot, now) = (Snapshot::default(), self.db.now());
        let mut gathered = Gathered { request, named, now, snapshot, templates, wallet: None, books };
        if gathered.request.customer_id.is_some()
            || gathered.request.order_id.is_some()
            || !gathered.named.codes.is_empty()
        {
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
        let wants_wallet = gathered.request.customer_id.is_some() && gathered.request.coupon_ids.is_none();
        let typed = self.add_coupons_and_codes(gathered).await?;
        if let Some(account) = self.add_customer(wants_wallet, gathered).await? {
            gathered.request.customer_id = Some(ExternalId::try_from(account).map_err(Problem::internal)?);
            self.add_customer(wants_wallet, gathered).await?;
        }
        let Gathered { snapshot, wallet, templates, .. } = gathered;
        let of_coupons =
            snapshot.coupons.values().map(|it| it.template_id).chain(wallet.iter().flatten().map(|it| it.template_id));
        self.catalog
            .fill(templates, Vec::from_iter(of_coupons.chain(snapshot.templates.keys().copied())), false)
            .await?;
        self.add_limits(typed, gathered).await?;
        gathered.now = self.db.now();
        Ok(())
    }

    /// Gives the templates that the codes could mean.
    async fn add_coupons_and_codes(&self, gathered: &mut Gathered) -> Result<Vec<TemplateId>, Problem> {
        let Gathered { request, named, snapshot, templates, .. } = gathered;
        if let Some(given) =
            request.customer_id.as_mut().filter(|_| !(named.codes.is_empty() && named.coupon_ids.is_empty()))
        {
            *given = former_ids::account_of(&self.db, given.as_str()).await?.try_into().map_err(Problem::internal)?;
        }
        let customer_id = request.customer_id.as_ref().map_or(VISITOR, ExternalId::as_str);
        if !named.coupon_ids.is_empty() {
            let coupons = checkout::coupons_to_quote(&self.db, customer_id, &named.coupon_ids).await?;
            snapshot.coupons.extend(coupons.into_iter().map(|coupon| (coupon.id, coupon)));
        }
        if named.codes.is_empty() {
            return Ok(Vec::new());
        }
        let guessers = Guesser::all_of(request.customer_id.as_ref(), &named.identities, named.only_shop.as_deref());
        let (found, of_codes) = self.find_codes(guessers, &named.typist(customer_id, &request.cart), named).await?;
        request.customer_id = request.customer_id.take().or_else(|| owner_of_presented(&found, &of_codes, named));
        let owners = found.records.iter().filter_map(|code| of_codes.find(code.template_id));
        let typed = owners.flat_map(Template::campaign_ids).collect();
        snapshot.codes.extend(found.records.into_iter().map(|code| (code.id, code)));
        snapshot.coupons.extend(found.coupons.into_iter().map(|coupon| (coupon.id, coupon)));
        snapshot.codes_elsewhere.extend(found.elsewhere);
        snapshot.barred_codes = found.barred;
        templates.add(of_codes);
        Ok(typed)
    }

    /// The read that most quotes share. For a former id, this gives the account instead.
    async fn add_customer(&self, wants_wallet: bool, gathered: &mut Gathered) -> Result<Option<String>, Problem> {
        let Some(customer_id) = gathered.request.customer_id.as_ref().map(ExternalId::to_string) else {
            return Ok(None);
        };
        let limited = gathered.cached_templates().filter(|template| template.terms.has_customer_limits());
        let limited = Vec::from_iter(limited.map(|template| template.id));
        if wants_wallet || !limited.is_empty() {
            let query = CustomerQuery { customer_id: customer_id.clone(), limited };
            let facts = self.quotes.customers.submit((), query, None).await??;
            if facts.account.is_some() {
                return Ok(facts.account);
            }
            gathered.snapshot.takings.of_customers.insert(customer_id, facts.owned);
            gathered.wallet = wants_wallet.then_some(facts.wallet);
        }
        Ok(None)
    }

    /// A read of its own, for codes and for the limits that the customer's coupons do not decide alone.
    async fn add_limits(&self, typed: Vec<TemplateId>, gathered: &mut Gathered) -> Result<(), Problem> {
        let Gathered { request, named, now, .. } = &*gathered;
        let customer_id = request.customer_id.as_ref().map(ExternalId::as_str);
        let claimant = Claimant { customer_id, identities: &named.identities, own_order: None };
        let limited = || gathered.cached_templates().filter(|template| template.terms.has_customer_limits());
        let needs_more =
            |it: &Template| it.terms.per_customer_budget.is_some() || (it.terms.automatic && !it.campaign.is_empty());
        if typed.is_empty() && !limited().any(|template| needs_more(template) || !named.identities.is_empty()) {
            return Ok(());
        }
        let mut wanted = Wanted::default();
        limited().for_each(|template| wanted.add(template, claimant, *now));
        let customer_id = gathered.request.customer_id.as_ref().map(ExternalId::as_str);
        Ok(checkout::load_limits(&self.db, (customer_id, typed), &wanted, &mut gathered.snapshot).await?)
    }
}
