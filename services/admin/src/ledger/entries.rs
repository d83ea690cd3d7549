//! The entries that match a query. What has been served never changes: no entry appears behind a cursor or a `to`.

use std::time::Duration;

use auth::ReportAccess;
use chrono::{DateTime, Utc};
use domain::Invalid;
use domain::id::{LedgerEntryId, TemplateId};
use domain::input::{ExternalId, Time};
use domain::orders::ledger::LedgerEntry;
use domain::page::{Limit, Page};
use serde::Deserialize;
use store::orders::ledger;
use store::orders::ledger::read::Filter;
use store::{Database, FAR_AHEAD};
use utoipa::IntoParams;

/// A `to` this little ahead is the caller's "now" on another clock, and is waited for.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(5);

const NEVER: DateTime<Utc> = DateTime::from_timestamp_nanos(i64::MAX);

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LedgerQuery {
    #[param(value_type = Option<DateTime<Utc>>)]
    pub from: Option<Time>,
    /// Exclusive, and not in the future: the same `to` always gives the same entries.
    #[param(value_type = Option<DateTime<Utc>>)]
    pub to: Option<Time>,
    #[param(value_type = Option<String>)]
    pub shop_id: Option<ExternalId>,
    #[param(value_type = Option<Uuid>)]
    pub template_id: Option<TemplateId>,
    #[param(value_type = Option<String>)]
    pub order_id: Option<ExternalId>,
    #[serde(default)]
    pub limit: Limit,
    /// Any entry's id will do, so the last one seen continues the list later.
    #[param(value_type = Option<Uuid>)]
    pub cursor: Option<LedgerEntryId>,
}

/// The entries that match a query, up to a time before which no more will appear.
pub struct SealedEntries {
    pub(super) db: Database,
    pub(super) caller: ReportAccess,
    pub(super) query: LedgerQuery,
    until: DateTime<Utc>,
}

impl SealedEntries {
    pub async fn find(db: &Database, caller: ReportAccess, query: LedgerQuery) -> store::Result<Self> {
        let mut until = complete_until(db, query.to).await?;
        // Only a clock that ran ahead has left entries out there, and there must be some way to read them.
        if query.to.is_none() && query.from.is_some_and(|from| from.get() > until + FAR_AHEAD / 2) {
            until = NEVER;
        }
        Ok(Self { until, db: db.clone(), caller, query })
    }

    pub async fn requested_page(&self) -> store::Result<Page<LedgerEntry>> {
        self.page(self.query.cursor, self.query.limit).await
    }

    pub(super) async fn page(&self, cursor: Option<LedgerEntryId>, limit: Limit) -> store::Result<Page<LedgerEntry>> {
        let filter = Filter {
            from: self.query.from.map(Time::get),
            to: self.until,
            shop_id: self.query.shop_id.as_ref().map(ExternalId::as_str),
            template_id: self.query.template_id,
            order_id: self.query.order_id.as_ref().map(ExternalId::as_str),
        };
        ledger::read::list(&self.db, self.caller.scope(), filter, cursor, limit).await
    }
}

/// The time to serve up to: `to`, or else now. Nothing will ever be added before it.
async fn complete_until(db: &Database, to: Option<Time>) -> store::Result<DateTime<Utc>> {
    let in_the_future =
        || Invalid::new("to", "is in the future, so entries could still appear before it; leave it out for now");
    let mut sealed = ledger::seal(db).await?;
    let Some(to) = to.map(Time::get) else { return Ok(sealed) };
    if let Ok(ahead) = (to - sealed).to_std() {
        if ahead > CLOCK_TOLERANCE {
            return Err(in_the_future().into());
        }
        tokio::time::sleep(ahead).await;
        sealed = ledger::seal(db).await?;
    }
    if to <= sealed { Ok(to) } else { Err(in_the_future().into()) }
}
