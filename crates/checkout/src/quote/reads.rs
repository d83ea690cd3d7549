//! The reads that concurrent quotes share. Each begins after its quotes arrived, so none is out of date.

use std::collections::HashMap;
use std::sync::Arc;

use domain::id::TemplateId;
use domain::offers::template::Template;
use service_kit::groups::{Bounds, GroupWork, Queued};
use store::Database;
use store::offers::templates;
use store::orders::checkout;
use store::orders::checkout::{CustomerFacts, CustomerQuery};

pub(super) const BOUNDS: Bounds = Bounds { group_size: 256, queue_size: 16_384, groups_at_once: 1 };
/// A query weighs one more for this many templates.
const TEMPLATES_PER_WEIGHT: usize = 64;

pub(super) struct ReadCustomers(pub Database);

impl GroupWork for ReadCustomers {
    type Key = ();
    type Request = CustomerQuery;
    type Outcome = store::Result<CustomerFacts>;

    fn weight(query: &CustomerQuery) -> usize {
        1 + query.limited.len() / TEMPLATES_PER_WEIGHT
    }

    async fn serve(&self, (): &(), group: &[Queued<CustomerQuery>]) -> Vec<Option<Self::Outcome>> {
        let queries: Vec<&CustomerQuery> = group.iter().map(|query| &**query).collect();
        match checkout::customers_to_quote(&self.0, &queries).await {
            Ok(all) => all.into_iter().map(|facts| Some(Ok(facts))).collect(),
            Err(error) => group.iter().map(|_| Some(Err(error.clone()))).collect(),
        }
    }
}

pub(super) struct ReadTemplates(pub Database);

impl GroupWork for ReadTemplates {
    type Key = ();
    type Request = Vec<TemplateId>;
    /// With those that the others of the group asked for.
    type Outcome = store::Result<Arc<HashMap<TemplateId, Template>>>;

    fn weight(ids: &Vec<TemplateId>) -> usize {
        1 + ids.len() / TEMPLATES_PER_WEIGHT
    }

    async fn serve(&self, (): &(), group: &[Queued<Vec<TemplateId>>]) -> Vec<Option<Self::Outcome>> {
        let mut ids = Vec::from_iter(group.iter().flat_map(|ids| ids.iter().copied()));
        ids.sort_unstable();
        ids.dedup();
        vec![Some(templates::find_many(&self.0, ids).await.map(Arc::new)); group.len()]
    }
}
