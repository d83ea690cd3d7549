//! One order's entries, with their templates.

use std::collections::{BTreeSet, HashMap};

use auth::ReportAccess;
use domain::id::TemplateId;
use domain::orders::ledger::LedgerEntry;
use domain::page::Page;
use store::Database;

use super::entries::{LedgerQuery, SealedEntries};

pub struct OrderEntries {
    pub entries: Page<LedgerEntry>,
    /// Only those that the caller may open.
    pub templates: HashMap<TemplateId, domain::offers::template::Template>,
}

pub async fn entries_of_order(db: &Database, caller: ReportAccess, query: LedgerQuery) -> store::Result<OrderEntries> {
    let entries = SealedEntries::find(db, caller.clone(), query).await?.requested_page().await?;
    Ok(OrderEntries { templates: own_templates(db, &caller, &entries.data).await?, entries })
}

pub(super) async fn own_templates(
    db: &Database,
    caller: &ReportAccess,
    entries: &[LedgerEntry],
) -> store::Result<HashMap<TemplateId, domain::offers::template::Template>> {
    let ids = BTreeSet::from_iter(entries.iter().map(|entry| entry.template_id));
    let mut templates = store::offers::templates::find_many(db, ids.into_iter().collect()).await?;
    templates.retain(|_, template| caller.check_owner("template", template.terms.shop_id.as_deref()).is_ok());
    Ok(templates)
}
