//! Claims: refused from the cache where that is safe, and otherwise committed in groups before the reply.

mod commit;
mod groups;

use actix_web::post;
use actix_web::web::Data;
use auth::CustomerAccess;
use catalog::Catalog;
use chrono::{TimeDelta, Utc};
use commit::{Claim, CommitClaims, ReadFirstReplies};
use domain::Refusal;
use domain::coupon::{Coupon, CouponSource};
use groups::{Bounds, Groups};
use serde::{Deserialize, Serialize};
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use service_kit::{Problem, Settings};
use store::Database;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::rate_limit::RateLimits;

/// A claim that locked the template just before its end may still be committing for this long.
const LAST_COMMITS: TimeDelta = TimeDelta::seconds(30);

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ClaimRequest {
    #[schema(value_type = Uuid)]
    template_id: String,
}

/// Claims a coupon. A 201 means that it is committed.
#[utoipa::path(tag = "coupons", params(("id" = String, Path, description = "The customer.")), request_body = ClaimRequest,
    responses((status = 201, description = "The coupon.", body = Coupon)),
)]
#[post("/customers/{id}/coupons")]
pub async fn claim_coupon(
    caller: CustomerAccess,
    claims: Data<Claims>,
    key: IdempotencyKey,
    limits: Data<RateLimits>,
    body: JsonBody<ClaimRequest>,
) -> Result<Reply, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let template_id = Uuid::try_parse(&body.0.template_id).map_err(|_| Problem::not_found("template"))?;
    let claim = Claim { idempotency: caller.idempotency(&key, &body.0)?, customer_id: caller.customer_id };
    claims.claim(template_id, claim).await
}

pub struct Claims {
    catalog: Catalog,
    commits: Groups<CommitClaims>,
    first_replies: Groups<ReadFirstReplies>,
}

impl Claims {
    pub fn new(db: &Database, catalog: &Catalog, settings: &Settings) -> Self {
        let bounds = Bounds {
            group_size: settings.engine.claim_group_size.get(),
            queue_size: settings.engine.claim_queue_size.get(),
            // However many sales run, half the connections are left for everything else.
            groups_at_once: (settings.database.max_connections.get() as usize / 2).max(1),
        };
        Self {
            catalog: catalog.clone(),
            commits: Groups::new(CommitClaims(db.clone()), bounds),
            first_replies: Groups::new(ReadFirstReplies(db.clone()), Bounds { group_size: 1024, ..bounds }),
        }
    }

    async fn claim(&self, template_id: Uuid, claim: Claim) -> Result<Reply, Problem> {
        let template = self.catalog.find(template_id).await?.ok_or_else(|| Problem::not_found("template"))?;
        let now = Utc::now();
        let refusal = template.value.admit(CouponSource::Claim, now).err().filter(|_| !template.stale);
        // The other refusals were committed under the template's lock, and so after every claim that won.
        let winners_may_be_in_flight =
            refusal == Some(Refusal::TemplateEnded) && (now - template.value.terms.ends_at).abs() < LAST_COMMITS;
        match (refusal, claim.idempotency) {
            (Some(refusal), None) => Err(store::Error::from(refusal).into()),
            // A winner's retry must get its coupon. This read begins after the refusal was seen, so it cannot miss one.
            (Some(refusal), Some(request)) if !winners_may_be_in_flight => {
                Ok(self.first_replies.submit((), request).await?.unwrap_or(Err(refusal.into()))?)
            }
            _ => Ok(self.commits.submit(template_id, claim).await??),
        }
    }
}
