//! The saved templates that a trial puts forward.

use std::collections::HashMap;

use auth::ShopAccess;
use chrono::{DateTime, TimeDelta, Utc};
use domain::Invalid;
use domain::id::TemplateId;
use domain::offers::book;
use domain::offers::code::{CodeRecord, Typist};
use domain::offers::template::{Template, TemplateStatus};
use domain::orders::cart::CartLine;
use domain::orders::trial::Entrant;
use domain::page::Limit;
use store::Database;
use store::offers::templates::search::Filter;
use store::offers::templates::{automatic, scan, search};
use store::offers::{codes, templates};

use super::request::Trial;

/// Three full books. SQLite binds each id, and takes 32,766 values.
const MAX_TEMPLATES: usize = 3 * book::MAX_TEMPLATES;
/// For this long after its end, somebody may still wonder why a sale does not apply.
const RECENT: TimeDelta = TimeDelta::days(30);

/// Those of the caller's codes that the trial's texts mean, and the texts that mean none.
pub async fn typed_codes<'t>(
    db: &Database,
    caller: &ShopAccess,
    trial: &'t Trial,
) -> store::Result<(Vec<CodeRecord>, Vec<&'t str>)> {
    let (mut meant, mut unknown) = (Vec::new(), Vec::new());
    let shop_ids = Vec::from_iter(trial.cart.lines.iter().filter_map(CartLine::shop).map(String::from));
    for typed in trial.codes.iter() {
        let alike =
            codes::search::in_scope(db, caller.scope(), &codes::search::ids_with_text(db, typed).await?).await?;
        let customer_id = alike.iter().find_map(|code| code.customer_id.clone().filter(|_| code.is_current));
        let typist =
            Typist { customer_id: customer_id.unwrap_or_default(), shop_ids: shop_ids.clone(), only_shop: None };
        match typist.means(typed, alike.iter()) {
            found if found.is_empty() => unknown.push(typed.as_str()),
            found => meant.extend(found.into_iter().cloned()),
        }
    }
    Ok((meant, unknown))
}

/// Newest first, each with those of the cart's SKUs that it lists.
pub async fn saved(
    db: &Database,
    caller: &ShopAccess,
    trial: &Trial,
    codes: Vec<CodeRecord>,
) -> store::Result<Vec<Entrant>> {
    let shops = trial.cart.lines.iter().filter_map(CartLine::shop);
    let own_shops = shops.filter(|shop| caller.check_owner("shop", Some(shop)).is_ok());
    let issuers: Vec<Option<&str>> = own_shops.map(Some).chain([None]).collect();
    let mut ids = automatic_ids(db, caller, &issuers, trial.at.map_or(db.now(), |at| at.get().min(db.now()))).await?;
    // As at checkout, a coupon that the customer has takes the place of a code of its template.
    let owners = templates::find_many(db, codes.iter().map(|code| code.template_id).collect()).await?;
    let meant_by =
        |code: &CodeRecord| Some(owners.get(&code.template_id)?.meant_by_its_codes(Some(trial.cart.currency.as_str())));
    let mut codes: HashMap<_, _> = codes.into_iter().filter_map(|code| Some((meant_by(&code)?, code))).collect();
    codes.retain(|id, _| !trial.template_ids.contains(id));
    ids.extend(trial.template_ids.iter().chain(codes.keys()));

    let skus = trial.cart.lines.iter().filter_map(|line| Some(line.sku.as_ref()?.to_string())).collect();
    let mut found: Vec<Template> = templates::find_many(db, ids).await?.into_values().collect();
    for (id, old) in Vec::from_iter(found.iter_mut().filter_map(|it| Some((it.id, it.draft.take()?.replaces?)))) {
        found.retain(|template| template.id != old);
        codes.remove(&old).into_iter().for_each(|code| _ = codes.insert(id, code));
    }
    found.sort_by_key(|template| std::cmp::Reverse(template.id));
    let mut listed = scan::skus_to_price(db, &Vec::from_iter(&found), skus).await?;
    let entrant =
        |template: Template| Entrant { code: codes.remove(&template.id), skus: listed.remove(&template.id), template };
    Ok(found.into_iter().map(entrant).collect())
}

async fn automatic_ids(
    db: &Database,
    caller: &ShopAccess,
    issuers: &[Option<&str>],
    at: DateTime<Utc>,
) -> store::Result<Vec<TemplateId>> {
    let unended = automatic::standings_of(db, issuers, at).await?;
    if unended.len() > MAX_TEMPLATES {
        let reason = format!("has shops with over {MAX_TEMPLATES} automatic templates in all; try fewer");
        return Err(Invalid::new("cart", reason).into());
    }
    let ended_lately = Filter {
        automatic: Some(true),
        status: Some(TemplateStatus::Ended),
        archived: Some(false),
        running: Some(at - RECENT..db.now()),
        ..Filter::default()
    };
    let ended = search::list(db, caller.scope(), ended_lately, None, Limit::MAX).await?.data.into_iter();
    let ended = ended.map(|shown| shown.template).filter(|it| issuers.contains(&it.terms.shop_id.as_deref()));
    Ok(unended.into_iter().map(|(_, standing)| standing.id).chain(ended.map(|template| template.id)).collect())
}
