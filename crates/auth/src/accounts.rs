//! Whether a customer's id is one that they had as a guest. Requests share their reads.

use domain::input::ExternalId;
use service_kit::Problem;
use service_kit::groups::{Bounds, GroupWork, Groups, Queued};
use store::Database;
use store::identity::former_ids::Accounts;

const BOUNDS: Bounds = Bounds { group_size: 1024, queue_size: 16_384, groups_at_once: 1 };

pub(crate) struct AccountReads(Groups<ReadAccounts>);

impl AccountReads {
    pub fn new(db: &Database) -> Self {
        Self(Groups::new(ReadAccounts(db.clone()), BOUNDS))
    }

    /// `None` unless the id is a former one.
    pub async fn of(&self, id: &ExternalId) -> Result<Option<ExternalId>, Problem> {
        self.0.submit((), id.clone(), None).await??.map(ExternalId::try_from).transpose().map_err(Problem::internal)
    }
}

struct ReadAccounts(Database);

impl GroupWork for ReadAccounts {
    type Key = ();
    type Request = ExternalId;
    type Outcome = store::Result<Option<String>>;

    async fn serve(&self, (): &(), group: &[Queued<ExternalId>]) -> Vec<Option<Self::Outcome>> {
        let found = Accounts::read(&self.0, Vec::from_iter(group.iter().map(|id| id.as_str()))).await;
        let outcome = |id: &str| found.as_ref().map(|found| found.get(id).map(String::from)).map_err(Clone::clone);
        group.iter().map(|id| Some(outcome(id.as_str()))).collect()
    }
}
