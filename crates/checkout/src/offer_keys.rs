//! Adds to an order the rows, locks and SKUs that judging its offers takes.

use domain::id::TemplateId;
use domain::offers::limits::Claimant;
use domain::orders::cart::Cart;
use domain::orders::checkout::Named;
use domain::orders::redemption::VISITOR;
use service_kit::Problem;
use store::orders::checkout::{FoundKeys, KeyQuery, RedemptionKeys};
use store::orders::redemptions;

use crate::Checkout;
use crate::order::Order;
use crate::request::Stage;

fn claimant<'a>(customer_id: &'a str, named: &'a Named) -> Claimant<'a> {
    Claimant {
        customer_id: Some(customer_id).filter(|id| *id != VISITOR),
        identities: &named.identities,
        own_order: None,
    }
}

impl Checkout {
    /// The order has the templates of its codes already. It may apply those of `automatic_ids` that are automatic.
    pub(crate) async fn add_named(
        &self,
        order: &mut Order,
        (customer_id, named, cart): (&str, &Named, &Cart),
        found: FoundKeys,
        automatic_ids: &[TemplateId],
        passes_cache: bool,
    ) -> Result<(), Problem> {
        let (Order { keys, templates, automatic, .. }, claimant, now) =
            (&mut *order, claimant(customer_id, named), self.db.now());
        let in_books = automatic.entries().filter(|_| passes_cache).map(|entry| entry.template.id);
        let ids = found.coupons.iter().map(|(_, id)| *id).chain(automatic_ids.iter().copied()).chain(in_books);
        self.catalog
            .fill(templates, Vec::from_iter(ids.chain(keys.template_ids().iter().copied())), passes_cache)
            .await?;

        let of_books = automatic.entries().map(|entry| templates.find(entry.template.id).unwrap_or(&entry.template));
        for template in
            automatic_ids.iter().filter_map(|id| templates.find(*id)).chain(of_books).filter(|it| it.terms.automatic)
        {
            keys.add_automatic(template, claimant, now);
        }
        let presented = found.codes.coupons.iter().map(|it| (it.id, it.template_id, Some(it.customer_id.as_str())));
        for (id, template_id, owner) in
            found.coupons.iter().map(|(id, template_id)| (*id, *template_id, None)).chain(presented)
        {
            templates
                .find(template_id)
                .into_iter()
                .for_each(|template| keys.add_coupon(id, owner, template, claimant, now));
        }
        for code in &found.codes.records {
            keys.add_code(code);
            let campaign = templates.find(code.template_id).into_iter().flat_map(|owner| owner.campaign_ids());
            campaign.filter_map(|id| templates.find(id)).for_each(|template| keys.add_typed(template, claimant, now));
        }
        let lacking_skus = automatic.entries().filter(|entry| entry.skus.is_none()).map(|entry| &entry.template);
        let listing = Vec::from_iter(templates.iter().chain(lacking_skus));
        order.skus = self.catalog.skus(listing.into_iter(), Vec::from_iter(cart.skus())).await?;
        (order.codes, order.may_be_late) = (found.codes, true);
        Ok(())
    }

    /// A late confirmation finds again what the hold named. Those codes are no guesses.
    pub(crate) async fn add_what_lapsed(
        &self,
        order: &mut Order,
        hold: &RedemptionKeys,
        passes_cache: bool,
    ) -> Result<(), Problem> {
        let (cart, named) = (redemptions::find(&self.db, hold.id).await?.cart, &hold.named);
        let typist = named.typist(&hold.customer_id, &cart);
        let query = KeyQuery { redemption: None, named: Some((typist.clone(), named.clone())) };
        let mut found = self.queues.find_keys(Stage::Settling, query).await?;
        order.templates = self.keep_usable(&mut found.codes, (&typist, named), passes_cache).await?;

        // A code that only an earlier hold of the order named may have to issue its coupon again.
        self.catalog.fill(&mut order.templates, hold.typed_template_ids(), passes_cache).await?;
        let typed = hold.typed_template_ids().filter_map(|id| order.templates.find(id));
        let campaigns = Vec::from_iter(typed.flat_map(|template| template.campaign_ids()));
        self.catalog.fill(&mut order.templates, campaigns.clone(), passes_cache).await?;
        for template in campaigns.into_iter().filter_map(|id| order.templates.find(id)) {
            order.keys.add_typed(template, claimant(&hold.customer_id, named), self.db.now());
        }
        let held = order.keys.template_ids().to_vec();
        self.add_named(order, (&hold.customer_id, named, &cart), found, &held, passes_cache).await
    }

    pub(crate) async fn add_for_amendment(
        &self,
        order: &mut Order,
        paid: &RedemptionKeys,
        cart: &Cart,
        passes_cache: bool,
    ) -> Result<(), Problem> {
        let Order { keys, templates, .. } = order;
        self.catalog.fill(templates, keys.template_ids().to_vec(), passes_cache).await?;
        let needs_order =
            templates.iter().any(|it| it.terms.sku_count.is_some() || it.terms.per_customer_budget.is_some());
        if needs_order {
            let before = redemptions::find(&self.db, paid.id).await?;
            for template in templates.iter().filter(|template| template.terms.per_customer_budget.is_some()) {
                keys.add_limits(template, claimant(&paid.customer_id, &paid.named), before.created_at);
            }
            order.skus =
                self.catalog.skus(templates.iter(), Vec::from_iter(cart.skus().chain(before.cart.skus()))).await?;
        }
        Ok(())
    }
}
