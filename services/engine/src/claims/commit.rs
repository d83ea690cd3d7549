//! What a group of claims does in SQL.

use std::collections::HashMap;

use domain::Refusal;
use domain::coupon::{Coupon, CouponSource};
use domain::input::ExternalId;
use service_kit::http::idempotency::{Idempotency, Reply};
use store::idempotency::{self, Records};
use store::issuing::Issuer;
use store::{Database, Error, Txn, codes};
use uuid::Uuid;

use super::groups::GroupWork;

pub struct Claim {
    pub customer_id: ExternalId,
    pub idempotency: Option<Idempotency>,
    /// The code that it was made with, if any.
    pub code_id: Option<Uuid>,
}

fn source_of(code_id: Option<Uuid>) -> CouponSource {
    if code_id.is_some() { CouponSource::Code } else { CouponSource::Claim }
}

impl Claim {
    pub fn source(&self) -> CouponSource {
        source_of(self.code_id)
    }
}

/// Commits the claims on one template in one transaction.
pub struct CommitClaims(pub Database);

impl GroupWork for CommitClaims {
    type Key = Uuid;
    type Request = Claim;
    type Outcome = store::Result<Reply>;

    async fn serve(&self, template_id: Uuid, group: &[Claim]) -> Vec<Self::Outcome> {
        metrics::counter!("claim_groups_total").increment(1);
        metrics::counter!("claims_grouped_total").increment(group.len() as u64);
        let mut outcomes = Vec::with_capacity(group.len());
        let mut parts = vec![group];
        while let Some(part) = parts.pop() {
            match self.0.write(|txn| commit(txn, template_id, part)).await {
                Ok(committed) => outcomes.extend(committed),
                // The database refused something in the group. Halving finds it, so that one bad claim fails alone.
                Err(error @ Error::Database(_)) if part.len() > 1 && !error.is_outage() => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
                Err(error) => outcomes.extend(part.iter().map(|_| Err(error.clone()))),
            }
        }
        outcomes
    }
}

/// Where a claim's outcome comes from.
enum Plan {
    Known(store::Result<Reply>),
    /// The claim at this place among the new ones: itself, or its twin with the same key.
    New(usize),
}

async fn commit(txn: Txn, template_id: Uuid, group: &[Claim]) -> store::Result<Vec<store::Result<Reply>>> {
    let mut issuer = Issuer::lock(&txn, template_id).await?;
    // Read under the lock, so that a retry which overlaps its first try on another engine sees that try's record.
    let records = Records::read(&txn, group.iter().filter_map(|claim| claim.idempotency).collect::<Vec<_>>()).await?;

    let mut new: Vec<&Claim> = Vec::with_capacity(group.len());
    let mut place_of_key = HashMap::new();
    let mut plans = Vec::with_capacity(group.len());
    for claim in group {
        if let Some(first) = claim.idempotency.and_then(|request| records.replay(&request)) {
            plans.push(Plan::Known(first));
            continue;
        }
        let place =
            claim.idempotency.map_or(new.len(), |request| *place_of_key.entry(request.key_hash).or_insert(new.len()));
        plans.push(match new.get(place) {
            Some(twin) if twin.idempotency != claim.idempotency => Plan::Known(Err(Error::IdempotencyKeyReused)),
            Some(_) => Plan::New(place),
            None => {
                new.push(claim);
                Plan::New(place)
            }
        });
    }

    let mut issued = Vec::with_capacity(new.len());
    for run in new.chunk_by(|a, b| a.code_id == b.code_id) {
        let customers: Vec<&str> = run.iter().map(|claim| claim.customer_id.as_str()).collect();
        issued.extend(issue(&txn, &mut issuer, run[0].code_id, &customers).await?);
    }
    let replies: Vec<store::Result<Reply>> = issued.into_iter().map(|coupon| Ok(Reply::created(&coupon?)?)).collect();
    let winners: Vec<_> = new
        .iter()
        .zip(&replies)
        .filter_map(|(claim, reply)| Some((claim.idempotency?, reply.as_ref().ok()?)))
        .collect();
    idempotency::remember(&txn, &winners).await?;

    let outcome = |plan| match plan {
        Plan::Known(outcome) => outcome,
        Plan::New(place) => replies[place].clone(),
    };
    Ok(plans.into_iter().map(outcome).collect())
}

async fn issue(
    txn: &Txn,
    issuer: &mut Issuer<'_>,
    code_id: Option<Uuid>,
    customers: &[&str],
) -> store::Result<Vec<store::Result<Coupon>>> {
    let code = match code_id {
        Some(id) => Some(codes::refresh(txn, id).await?),
        None => None,
    };
    match code {
        Some(None) => Ok(vec![Err(Error::NotFound("code")); customers.len()]),
        Some(Some(code)) if code.is_single_use() => {
            let (mut outcomes, mut is_used) = (Vec::new(), code.used_by.is_some());
            for customer_id in customers {
                let outcome = match is_used {
                    true => Err(Refusal::CodeUsed.into()),
                    false => issuer.issue_one(CouponSource::Code, Some(code.id), customer_id).await,
                };
                match &outcome {
                    Ok(_) => codes::set_user(txn, code.id, Some(customer_id)).await?,
                    Err(error @ Error::Database(_)) => return Err(error.clone()),
                    Err(_) => {}
                }
                is_used |= outcome.is_ok();
                outcomes.push(outcome);
            }
            Ok(outcomes)
        }
        _ => Ok(issuer
            .issue(source_of(code_id), code_id, customers)
            .await?
            .into_iter()
            .map(|outcome| Ok(outcome?))
            .collect()),
    }
}

/// Looks for the first replies to many refused claims in one read.
pub struct ReadFirstReplies(pub Database);

impl GroupWork for ReadFirstReplies {
    type Key = ();
    type Request = Idempotency;
    type Outcome = Option<store::Result<Reply>>;

    async fn serve(&self, (): (), group: &[Idempotency]) -> Vec<Self::Outcome> {
        match Records::read(&self.0, group.to_vec()).await {
            Ok(records) => group.iter().map(|request| records.replay(request)).collect(),
            Err(error) => vec![Some(Err(error)); group.len()],
        }
    }
}
