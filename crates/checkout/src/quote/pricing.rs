//! Pricing what a quote has gathered.

use std::borrow::Cow;
use std::sync::Arc;

use domain::id::TemplateId;
use domain::input::ExternalId;
use domain::offers::template::Template;
use domain::orders::checkout as rules;
use domain::orders::checkout::{PlanError, Quote};
use domain::orders::price::Price;
use foldhash::HashMap;
use service_kit::Problem;

use super::Quotes;
use super::gather::Gathered;
use super::turns::Priced;

impl Quotes {
    /// Gives the price as JSON. SQL is asked at most once, and only when a winner is near its limit.
    pub(super) async fn price(&self, gathered: Gathered) -> Result<Vec<u8>, Problem> {
        let gathered = Arc::new(gathered);
        let Priced { json, to_count_again } = self.price_in_turn(gathered.clone(), Vec::new()).await?;
        if to_count_again.is_empty() {
            return Ok(json);
        }
        let current = self.templates.submit((), to_count_again, None).await??;
        let counters = |it: &Template| (it.stock, it.issued, it.budget, it.budget_used);
        let if_moved =
            |cached: &Template| current.get(&cached.id).filter(|now| counters(now) != counters(cached)).cloned();
        match Vec::from_iter(gathered.cached_templates().filter_map(if_moved)) {
            moved if moved.is_empty() => Ok(json),
            moved => Ok(self.price_in_turn(gathered, moved).await?.json),
        }
    }

    async fn price_in_turn(&self, gathered: Arc<Gathered>, moved: Vec<Template>) -> Result<Priced, Problem> {
        let (size, shop_id) = (gathered.size(), gathered.request.cart.only_shop());
        self.turns
            .run(size, shop_id, {
                let gathered = gathered.clone();
                move || price(&gathered, &moved)
            })
            .await
    }
}

/// `moved` stand in for their cached copies.
fn price(gathered: &Gathered, moved: &[Template]) -> Result<Priced, Problem> {
    let Gathered { request, named, now, templates, wallet, .. } = gathered;
    let mut snapshot = gathered.snapshot.clone();
    for template in moved.iter().chain(templates.iter()) {
        snapshot.templates.entry(template.id).or_insert(Cow::Borrowed(template));
    }
    let quote = Quote {
        customer_id: request.customer_id.as_ref().map(ExternalId::as_str),
        order_id: request.order_id.as_ref().map(ExternalId::as_str),
        cart: &request.cart,
        named,
        wallet: wallet.clone(),
        automatic: &Vec::from_iter(gathered.automatic()),
    };
    let price = rules::quote(quote, snapshot, *now).map_err(|error| match error {
        PlanError::Rule(error) => store::Error::from(error).into(),
        _ => Problem::not_found("template"),
    })?;
    let entries = 1 + price.lines.len() + price.applied.len() + price.unusable.len();
    Priced::of(&price, entries, to_count_again(gathered, &price))
}

fn to_count_again(gathered: &Gathered, price: &Price) -> Vec<TemplateId> {
    let counted = || gathered.cached_templates().filter(|it| it.stock.is_some() || it.budget.is_some());
    // No discount is more than all of them, so most quotes need not look for each template's own.
    let mut doubtful = counted().filter(|template| template.is_near_its_limit(price.discount)).peekable();
    if doubtful.peek().is_none() {
        return Vec::new();
    }
    let amounts: HashMap<TemplateId, i64> = price.applied.iter().map(|it| (it.template_id, it.amount)).collect();
    let any_is_near = doubtful.any(|it| amounts.get(&it.id).is_some_and(|amount| it.is_near_its_limit(*amount)));
    counted().filter(|_| any_is_near).map(|template| template.id).collect()
}
