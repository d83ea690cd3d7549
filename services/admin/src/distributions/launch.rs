//! Runs or schedules a stored file, whether it was just uploaded or has been through a dry run.

use domain::Refusal;
use domain::distribution::{DistributionRecord, FollowUp, SameList};
use store::distributions::overlap;
use store::{Txn, templates};

#[derive(Clone, Copy)]
pub struct Launch {
    /// Whether to grant the whole list, whatever became of it before.
    pub repeat: bool,
    pub upgrade_is_finished: bool,
}

impl Launch {
    pub async fn run(self, txn: &Txn, record: &mut DistributionRecord) -> store::Result<FollowUp> {
        // Under the template's lock, the second of two uploads of one list sees the first.
        let template = templates::lock(txn, record.template_id).await?;
        let same_list = if self.repeat { SameList::default() } else { overlap::same_list(txn, record).await? };
        let follow_up = record.launch(&template, &same_list, store::now())?;
        // A worker of version 0.1.0 would grant the whole list again.
        if !record.details.continues.is_empty() && !self.upgrade_is_finished {
            return Err(Refusal::UpgradeUnfinished.into());
        }
        Ok(follow_up)
    }
}
