//! What a group of claims does in SQL.

use std::collections::HashMap;

use domain::id::{CodeId, IdentityHash, TemplateId};
use domain::input::ExternalId;
use domain::offers::coupon::{Coupon, CouponSource};
use domain::offers::limits::Claimant;
use service_kit::groups::{GroupWork, Queued, commit_or_split};
use store::identity::former_ids::Accounts;
use store::offers::codes;
use store::offers::issuing::{Issue, Issuer};
use store::offers::takings::Wanted;
use store::orders::takings;
use store::platform::idempotency;
use store::platform::idempotency::{Idempotency, Records};
use store::{Database, Error, Outcome, Txn, Writes};

type Claimed = store::Result<Outcome<Coupon>>;

#[derive(Clone)]
pub struct Claim {
    pub customer_id: ExternalId,
    pub idempotency: Option<Idempotency>,
    /// The code that it was made with, if any.
    pub code_id: Option<CodeId>,
    pub identities: Vec<IdentityHash>,
}

impl Claim {
    pub fn source(&self) -> CouponSource {
        if self.code_id.is_some() { CouponSource::Code } else { CouponSource::Claim }
    }
}

/// Commits the claims on one template in one transaction.
pub struct CommitClaims(pub Database);

impl GroupWork for CommitClaims {
    type Key = TemplateId;
    type Request = Claim;
    type Outcome = Claimed;

    async fn serve(&self, template_id: &TemplateId, group: &[Queued<Claim>]) -> Vec<Option<Claimed>> {
        metrics::counter!("claim_groups_total").increment(1);
        metrics::counter!("claims_grouped_total").increment(group.len() as u64);
        let results = commit_or_split(group, |part| self.0.write(move |txn| commit(txn, *template_id, part))).await;
        results.into_iter().map(|result| result.unwrap_or_else(|error| Some(Err(error)))).collect()
    }
}

/// Where a claim's outcome comes from.
enum Origin {
    Known(Box<Option<Claimed>>),
    /// The claim at this index among the new ones: itself, or an earlier one with the same key.
    New(usize),
}

async fn commit<'g>(
    txn: Txn,
    template_id: TemplateId,
    group: &'g [Queued<Claim>],
) -> store::Result<Vec<Option<Claimed>>> {
    let mut issuer = Issuer::lock(&txn, template_id).await?;
    // Read under the lock, so that a retry which overlaps its first try on another engine sees that try's record.
    let customers = group.iter().map(|claim| claim.customer_id.as_str()).collect();
    let requests = group.iter().filter_map(|claim| claim.idempotency).collect();
    let (accounts, records) = Accounts::read_with_records(&txn, customers, requests).await?;

    let mut new: Vec<&Claim> = Vec::with_capacity(group.len());
    let mut index_of_key = HashMap::new();
    let mut origins = Vec::with_capacity(group.len());
    for claim in group {
        let first = claim.idempotency.and_then(|request| records.replay(&request));
        if first.is_some() || !claim.is_wanted() {
            origins.push(Origin::Known(Box::new(first)));
            continue;
        }
        let index =
            claim.idempotency.map_or(new.len(), |request| *index_of_key.entry(request.key_hash).or_insert(new.len()));
        origins.push(match new.get(index) {
            Some(earlier) if earlier.idempotency != claim.idempotency => {
                Origin::Known(Box::new(Some(Err(Error::IdempotencyKeyReused))))
            }
            Some(_) => Origin::New(index),
            None => {
                new.push(claim);
                Origin::New(index)
            }
        });
    }

    let claimant = |claim: &&'g Claim| Claimant {
        identities: &claim.identities,
        ..accounts.resolve(claim.customer_id.as_str()).into()
    };
    if issuer.template().terms.per_customer_limit.is_some() && new.iter().any(|claim| !claim.identities.is_empty()) {
        let mut wanted = Wanted::default();
        new.iter().for_each(|claim| wanted.add(issuer.template(), claimant(claim), txn.now()));
        issuer.known_takings = Some(takings::read(&txn, &wanted).await?);
    }
    let (mut issued, mut unwritten) = (Vec::with_capacity(new.len()), Writes::default());
    for run in new.chunk_by(|a, b| a.code_id == b.code_id) {
        std::mem::take(&mut unwritten).run(&txn).await?;
        let customers = Vec::from_iter(run.iter().map(claimant));
        if let Some(code_id) = run[0].code_id {
            issued.extend(codes::uses::claim(&txn, &mut issuer, code_id, &customers).await?);
        } else {
            let Issue { outcomes, writes } = issuer.plan(CouponSource::Claim, None, &customers).await?;
            issued.extend(outcomes.into_iter().map(|outcome| Ok(outcome?)));
            unwritten = writes;
        }
    }
    let outcomes: Vec<Claimed> = issued.into_iter().map(|coupon| Outcome::created(coupon?)).collect();
    let winners: Vec<_> = new
        .iter()
        .zip(&outcomes)
        .filter_map(|(claim, outcome)| Some((claim.idempotency?, outcome.as_ref().ok()?)))
        .collect();
    idempotency::remember(&txn, unwritten, &winners).await?;

    let outcome = |origin| match origin {
        Origin::Known(outcome) => *outcome,
        Origin::New(index) => Some(outcomes[index].clone()),
    };
    Ok(origins.into_iter().map(outcome).collect())
}

/// Looks for the first replies to many refused claims in one read.
pub struct ReadFirstReplies(pub Database);

impl GroupWork for ReadFirstReplies {
    type Key = ();
    type Request = Idempotency;
    type Outcome = Option<Claimed>;

    async fn serve(&self, (): &(), group: &[Queued<Idempotency>]) -> Vec<Option<Self::Outcome>> {
        match Records::read(&self.0, group.iter().map(|request| **request).collect::<Vec<_>>()).await {
            Ok(records) => group.iter().map(|request| Some(records.replay(request))).collect(),
            Err(error) => vec![Some(Some(Err(error))); group.len()],
        }
    }
}
