//! Rate limits for each client. Each process counts for itself, so that a limit costs no round trip.

use std::convert::Infallible;
use std::hash::Hash;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpRequest;
use domain::input::ExternalId;
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use service_kit::repeat::Backlog;
use service_kit::{Host, Problem};

use crate::TrustedProxies;
use crate::authenticator::carries_live_key;

/// A client may send this many seconds' worth at once.
const BURST_SECONDS: NonZeroU32 = NonZeroU32::new(2).unwrap();
const FORGET_PAUSE: Duration = Duration::from_secs(5);

pub struct RateLimits {
    customers: Option<Limiter<ExternalId>>,
    addresses: Option<Limiter<IpAddr>>,
    proxies: TrustedProxies,
}

struct Limiter<Client: Hash + Eq + Clone>(Arc<DefaultKeyedRateLimiter<Client>>);

impl<Client: Hash + Eq + Clone + Send + Sync + 'static> Limiter<Client> {
    fn start(host: &mut Host, per_second: NonZeroU32) -> Self {
        let quota = Quota::per_second(per_second).allow_burst(per_second.saturating_mul(BURST_SECONDS));
        let limiter = Arc::new(RateLimiter::keyed(quota));
        // Forgetting clients whose allowance is whole again bounds the table by a few seconds of traffic.
        host.repeat("forget_idle_clients", FORGET_PAUSE, limiter.clone(), |limiter| async move {
            limiter.retain_recent();
            limiter.shrink_to_fit();
            Ok::<_, Infallible>(Backlog::Cleared)
        });
        Self(limiter)
    }

    fn admit(&self, client: &Client) -> Result<(), Problem> {
        self.0.check_key(client).map_err(|refusal| {
            Problem::too_many("rate_limited", "Too many requests.", refusal.wait_time_from(self.0.clock().now()))
        })
    }
}

impl RateLimits {
    pub fn start(host: &mut Host) -> anyhow::Result<Self> {
        let settings = &host.settings().engine;
        let proxies = TrustedProxies::new(&host.settings())?;
        Ok(Self {
            customers: settings.customer_requests_per_second.map(|rate| Limiter::start(host, rate)),
            addresses: settings.anonymous_requests_per_second.map(|rate| Limiter::start(host, rate)),
            proxies,
        })
    }

    /// Counts for the customer and not for the key, since one backend calls for all of them.
    pub fn admit_customer(&self, customer_id: &ExternalId) -> Result<(), Problem> {
        self.customers.as_ref().map_or(Ok(()), |limiter| limiter.admit(customer_id))
    }

    /// Counts for the address, unless the caller has a key: one backend looks up for all its customers.
    pub async fn admit_lookup(&self, request: &HttpRequest) -> Result<(), Problem> {
        let admitted = self.addresses.as_ref().and_then(|limiter| Some(limiter.admit(&self.subscriber_of(request)?)));
        let Some(Err(refusal)) = admitted else { return Ok(()) };
        // Only a caller who is over the limit pays for the check of a key.
        if Box::pin(carries_live_key(request)).await { Ok(()) } else { Err(refusal) }
    }

    /// The IPv4 address or the IPv6 network that a request comes from.
    pub fn subscriber_of(&self, request: &HttpRequest) -> Option<IpAddr> {
        self.proxies.subscriber_of(request)
    }
}
