//! Claims: refused from the cache where that is safe, and otherwise committed in groups before the reply.

mod commit;

use std::sync::Arc;

use actix_web::post;
use actix_web::web::Data;
use auth::{RateLimits, WalletAccess};
use catalog::Catalog;
use checkout::{Checkout, Guesser};
use chrono::TimeDelta;
use commit::{Claim, CommitClaims, ReadFirstReplies};
use domain::Refusal;
use domain::id::TemplateId;
use domain::input::ExternalId;
use domain::money::Currency;
use domain::offers::code_text::TypedCode;
use domain::offers::coupon::Coupon;
use domain::offers::limits::{Identities, Identity};
use domain::offers::template::Template;
use serde::{Deserialize, Serialize};
use service_kit::groups::{Bounds, Groups};
use service_kit::http::body::JsonBody;
use service_kit::http::connection::ClientConnection;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use service_kit::{Problem, Settings};
use store::identity::former_ids;
use store::offers::codes::typed::find_to_claim;
use store::{Database, Outcome, ShopScope};
use utoipa::ToSchema;

/// A claim that locked the template just before its end may still be committing for this long.
const LAST_COMMITS: TimeDelta = TimeDelta::seconds(30);

/// Either `template_id` or `code`.
#[serde_with::skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ClaimRequest {
    #[schema(value_type = Option<Uuid>)]
    #[serialize_always]
    template_id: Option<String>,
    #[serialize_always]
    code: Option<TypedCode>,
    /// With a code that several shops have: the shop that is meant. Otherwise it is the oldest whose campaign has not ended.
    shop_id: Option<ExternalId>,
    /// Takes the campaign's live template in this currency.
    currency: Option<Currency>,
    /// A limit is reached if the customer or any of these has reached it. A customer token cannot send them.
    #[schema(value_type = Option<Vec<Identity>>, max_items = 8)]
    identities: Option<Identities>,
}

/// Claims a coupon. A 201 means that it is committed.
#[service_kit::route(
    tag = "coupons",
    params(("id" = String, Path, description = "The customer.")),
    request_body = ClaimRequest,
    responses((status = 201, description = "The coupon.", body = Coupon)),
    refusals(
        template_not_found, code_not_found, code_used, code_expired, template_ended, template_paused, not_started, not_claimable,
        sold_out, budget_exhausted, customer_limit_reached, currency_mismatch, own_referral, not_a_new_customer, too_many_guesses, rate_limited,
    ),
    example(id = "ann", body = r#"{"template_id": "$TEMPLATE"}"#, gives = "COUPON"),
)]
#[post("/customers/{id}/coupons")]
pub async fn claim_coupon(
    caller: WalletAccess,
    claims: Data<Claims>,
    key: IdempotencyKey,
    limits: Data<RateLimits>,
    client: ClientConnection,
    body: JsonBody<ClaimRequest>,
) -> Result<Reply<Coupon>, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let only_shop = caller.only_shop.as_deref();
    if only_shop.zip(body.0.shop_id.as_ref()).is_some_and(|(own, given)| own != given.as_str()) {
        return Err(Problem::invalid("shop_id", "must be the shop of this key"));
    }
    if caller.is_token && body.0.identities.is_some() {
        return Err(Problem::invalid(
            "identities",
            "can only be sent with a key, since a customer could send anybody's",
        ));
    }
    let (idempotency, currency) = (caller.idempotency(&key, &body.0)?, body.0.currency.as_ref().map(Currency::as_str));
    let identities = claims.checkout.hash_identities(&body.0.identities).await?;
    let claim = Claim { idempotency, customer_id: caller.customer_id, code_id: None, identities };
    let outcome = match (body.0.template_id, body.0.code) {
        (Some(_), None) if body.0.shop_id.is_some() => {
            Err(Problem::invalid("shop_id", "is only for a claim with a code"))
        }
        (Some(id), None) => {
            let template_id = id.parse().map_err(|_| Problem::not_found("template"))?;
            if !claims.is_in_reach(template_id, only_shop).await? {
                return Err(Problem::not_found("template"));
            }
            match currency {
                Some(_) => claims.claim_in_campaign(template_id, currency, claim, client).await,
                None => claims.claim(template_id, claim, client).await,
            }
        }
        (None, Some(code)) => claims.claim_by_code(code, (body.0.shop_id, only_shop), currency, claim, client).await,
        _ => Err(Problem::invalid("template_id", "give either `template_id` or `code`")),
    };
    outcome.map(Reply)
}

pub struct Claims {
    db: Database,
    catalog: Catalog,
    checkout: Arc<Checkout>,
    commits: Groups<CommitClaims>,
    first_replies: Groups<ReadFirstReplies>,
}

impl Claims {
    pub fn new(catalog: &Catalog, checkout: Arc<Checkout>, settings: &Settings) -> Self {
        let db = &checkout.db.clone();
        let bounds = Bounds {
            group_size: settings.engine.claim_group_size.get(),
            queue_size: settings.engine.claim_queue_size.get(),
            // However many sales run, half the connections are left for everything else.
            groups_at_once: (settings.database.max_connections.get() as usize / 2).max(1),
        };
        Self {
            db: db.clone(),
            catalog: catalog.clone(),
            checkout,
            commits: Groups::new(CommitClaims(db.clone()), bounds),
            first_replies: Groups::new(ReadFirstReplies(db.clone()), Bounds { group_size: 1024, ..bounds }),
        }
    }

    async fn is_in_reach(&self, template_id: TemplateId, only_shop: Option<&str>) -> Result<bool, Problem> {
        if only_shop.is_none() {
            return Ok(true);
        }
        Ok(self.catalog.find(template_id).await?.is_some_and(|it| it.value.terms.shop_id.as_deref() == only_shop))
    }

    async fn claim_by_code(
        &self,
        typed: TypedCode,
        (shop_id, only_shop): (Option<ExternalId>, Option<&str>),
        currency: Option<&str>,
        claim: Claim,
        client: ClientConnection,
    ) -> Result<Outcome<Coupon>, Problem> {
        let mut guesses =
            self.checkout.guesses.of(Guesser::all_of(Some(&claim.customer_id), &claim.identities, only_shop)).await?;
        if let Err(throttled) = guesses.admit().await {
            return self.refuse(&claim, throttled).await;
        }
        let scope = ShopScope::of(only_shop);
        let account = former_ids::account_of(&self.db, claim.customer_id.as_str()).await?;
        let mut found =
            find_to_claim(&self.db, scope, &account, &typed, shop_id.as_ref().map(ExternalId::as_str)).await?;
        let counted = guesses.count(&[typed], &found, &[]).await;
        drop(guesses);
        match (counted, found.records.pop()) {
            (Err(throttled), _) => self.refuse(&claim, throttled).await,
            (Ok(()), None) => self.refuse(&claim, store::Error::NotFound("code")).await,
            (Ok(()), Some(code)) => {
                if let Some(referral) = &code.referral
                    && let Some(refusal) =
                        store::automations::referrals::obstacle(&self.db, referral, &account, &claim.identities).await?
                {
                    return self.refuse(&claim, store::Error::from(refusal)).await;
                }
                let claim = Claim { code_id: Some(code.id), ..claim };
                // A coupon that only changes hands takes no stock, so the cache cannot refuse it.
                if code.may_move_its_coupon() {
                    return Ok(self.commits.submit(code.template_id, claim, Some(client)).await??);
                }
                self.claim_in_campaign(code.template_id, currency, claim, client).await
            }
        }
    }

    /// Claims what the codes of a template mean.
    async fn claim_in_campaign(
        &self,
        owner_id: TemplateId,
        currency: Option<&str>,
        claim: Claim,
        client: ClientConnection,
    ) -> Result<Outcome<Coupon>, Problem> {
        let mut refused_by = None;
        loop {
            let owner = match refused_by {
                None => self.catalog.find(owner_id).await?.map(|hit| Template::clone(&hit.value)),
                // It may be being replaced at this moment.
                Some(_) => store::offers::templates::find(&self.db, owner_id).await?,
            };
            let owner = owner.ok_or_else(|| Problem::not_found("template"))?;
            if currency.is_some_and(|currency| owner.latest_in(currency).is_none()) {
                return self.refuse(&claim, store::Error::from(Refusal::CurrencyMismatch)).await;
            }
            let meant = owner.meant_by_its_codes(currency);
            match refused_by {
                Some((id, problem)) if id == meant => return Err(problem),
                _ => {}
            }
            match self.claim(meant, claim.clone(), client).await {
                Err(problem) if problem.code() == Refusal::TemplateEnded.code() => refused_by = Some((meant, problem)),
                outcome => return outcome,
            }
        }
    }

    async fn claim(
        &self,
        template_id: TemplateId,
        claim: Claim,
        client: ClientConnection,
    ) -> Result<Outcome<Coupon>, Problem> {
        let template = self.catalog.find(template_id).await?.ok_or_else(|| Problem::not_found("template"))?;
        let now = self.db.now();
        let refusal = template.value.admit_to_wallet(claim.source(), now).err().filter(|_| !template.stale);
        // The other refusals were committed under the template's lock, and so after every claim that won.
        let own_first_try_may_be_in_flight = refusal == Some(Refusal::TemplateEnded)
            && claim.idempotency.is_some()
            && (now - template.value.terms.ends_at).abs() < LAST_COMMITS;
        match refusal {
            Some(refusal) if !own_first_try_may_be_in_flight => self.refuse(&claim, store::Error::from(refusal)).await,
            _ => Ok(self.commits.submit(template_id, claim, Some(client)).await??),
        }
    }

    /// A winner's retry must still get its coupon. The read begins after the refusal was seen, so it cannot miss one.
    async fn refuse(&self, claim: &Claim, refusal: impl Into<Problem>) -> Result<Outcome<Coupon>, Problem> {
        let first_reply = match claim.idempotency {
            Some(request) => self.first_replies.submit((), request, None).await?,
            None => None,
        };
        first_reply.ok_or_else(|| refusal.into())?.map_err(Problem::from)
    }
}
