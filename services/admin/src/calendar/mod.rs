//! What runs when.

pub mod page;

use std::ops::Range;

use auth::ShopAccess;
use chrono::{DateTime, Utc};
use domain::id::TemplateId;
use domain::offers::template::MerchantTemplate;
use domain::page::{Limit, Page};
use store::Database;
use store::offers::templates::search;
use store::offers::templates::search::Filter;

/// The templates that run at some moment of the period, apart from archived ones.
async fn running_in(
    db: &Database,
    caller: &ShopAccess,
    period: Range<DateTime<Utc>>,
    shop_id: Option<&str>,
    cursor: Option<TemplateId>,
) -> store::Result<Page<MerchantTemplate>> {
    let filter = Filter { shop_id, archived: Some(false), running: Some(period.clone()), ..Filter::default() };
    let mut page = search::list(db, caller.scope(), filter, cursor, Limit::MAX).await?;
    page.data.retain(|shown| shown.template.runs_during(&period));
    Ok(page)
}
