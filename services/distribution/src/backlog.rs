//! Works through a job's backlog so that an item which keeps failing holds up no other.

use service_kit::host::Backlog;

/// A pass ends after this many steps, so that the items which it skips are tried again soon.
const STEPS_PER_PASS: usize = 100;
/// The queries leave the skipped items out by id, so there must be a bound on them.
const MAX_SKIPPED: usize = 10_000;

pub enum Step {
    Taken,
    /// Another process is working on the item, or has changed it since it was found.
    Skipped,
}

impl Step {
    pub fn taken_if(was_taken: bool) -> Self {
        if was_taken { Self::Taken } else { Self::Skipped }
    }
}

/// Takes a step on each item that `next` gives, until it gives none. `next` must leave out the ids that it is passed.
///
/// An item that fails is skipped for the rest of the pass. Its error is then the pass's, so that the job reports it,
/// and pauses before it tries the item again.
pub async fn work_through<Id, Next, Work>(
    next: impl Fn(Vec<Id>) -> Next,
    step: impl Fn(Id) -> Work,
) -> anyhow::Result<Backlog>
where
    Id: Copy + std::fmt::Display,
    Next: Future<Output = store::Result<Vec<Id>>>,
    Work: Future<Output = store::Result<Step>>,
{
    let (mut steps, mut skipped, mut failure) = (0, Vec::new(), None);
    while steps < STEPS_PER_PASS && skipped.len() < MAX_SKIPPED {
        let ids = next(skipped.clone()).await?;
        if ids.is_empty() {
            break;
        }
        for id in ids {
            match step(id).await {
                Ok(Step::Taken) => steps += 1,
                Ok(Step::Skipped) => skipped.push(id),
                Err(error) => {
                    skipped.push(id);
                    failure.get_or_insert_with(|| anyhow::anyhow!("{id}: {error}"));
                }
            }
        }
    }
    failure.map_or(Ok(Backlog::remains_if(steps >= STEPS_PER_PASS)), Err)
}
