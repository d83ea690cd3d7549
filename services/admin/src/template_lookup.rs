//! The reads of templates that every feature may use. They stand apart because creating a template uses those features.

use auth::ShopAccess;
use domain::id::TemplateId;
use domain::input::Time;
use domain::offers::template::{MerchantTemplate, Template};
use domain::page::Limit;
use store::offers::templates::search;
use store::offers::templates::search::Filter;
use store::{Database, Error, Reader};

/// Reads a template that the caller may see. Writers call this before they lock, so that a stranger cannot take the lock.
pub async fn find_own(sql: &impl Reader, caller: &ShopAccess, id: TemplateId) -> store::Result<Template> {
    find_owning(sql, caller, "template", id).await
}

/// Reads the template behind a `resource`, which is not found unless the caller may see that template.
pub async fn find_owning(
    sql: &impl Reader,
    caller: &ShopAccess,
    resource: &'static str,
    id: TemplateId,
) -> store::Result<Template> {
    let template = store::offers::templates::find(sql, id).await?.ok_or(Error::NotFound(resource))?;
    caller.check_owner(resource, template.terms.shop_id.as_deref())?;
    Ok(template)
}

/// That of the caller's newest template.
pub async fn usual_currency(db: &Database, caller: &ShopAccess) -> store::Result<String> {
    let newest =
        search::list(db, caller.scope(), Filter::default(), None, Limit::default()).await?.data.into_iter().next();
    Ok(newest.map_or("EUR".to_owned(), |newest| newest.template.terms.currency))
}

/// The newest that have not ended and are not automatic, so that a customer could have a coupon of one.
pub async fn with_coupons(db: &Database, caller: &ShopAccess, limit: Limit) -> store::Result<Vec<MerchantTemplate>> {
    let filter = Filter { automatic: Some(false), running: Some(db.now()..Time::LATEST), ..Filter::default() };
    Ok(search::list(db, caller.scope(), filter, None, limit).await?.data)
}

/// Those that a customer could have a coupon of, even if they have ended: the chosen ones, and the newest with this in their name.
pub async fn to_try(
    db: &Database,
    caller: &ShopAccess,
    chosen: Vec<TemplateId>,
    name: Option<&str>,
) -> store::Result<Vec<Template>> {
    let filter = Filter { automatic: Some(false), archived: Some(false), name, ..Filter::default() };
    let newest = search::list(db, caller.scope(), filter, None, Limit::default().at_most(12)).await?.data.into_iter();
    let mut all = store::offers::templates::find_many(db, chosen).await?;
    all.retain(|_, template| caller.check_owner("template", template.terms.shop_id.as_deref()).is_ok());
    all.extend(newest.map(|shown| (shown.template.id, shown.template)));
    let mut all = Vec::from_iter(all.into_values());
    all.sort_by_key(|template| std::cmp::Reverse(template.id));
    Ok(all)
}
