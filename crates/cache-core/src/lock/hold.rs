//! One holder's entry in a lock or a lease.

use std::time::Duration;

use crate::client::{Script, script};
use crate::clock::{Tick, millis};
use crate::{Error, Redis};

static RENEW: Script = script!("../client/now.lua", "holders.lua", "renew.lua");
static RELEASE: Script = script!("release.lua");

#[derive(Clone)]
pub(crate) struct Hold {
    pub key: String,
    pub token: String,
    pub ttl: Duration,
}

impl Hold {
    /// Three tries to a TTL, so that one lost renewal does not lose the hold.
    fn renewal_pause(&self) -> Duration {
        self.ttl / 3
    }

    /// `false` means that the hold is gone.
    async fn renew(&self, redis: &Redis) -> Result<bool, Error> {
        redis.run(RENEW.call(&[&self.key]).arg(&self.token).arg(millis(self.ttl))).await
    }

    /// Renews until Redis says that the hold is gone, reporting how long each renewal is sure to last.
    pub async fn keep_renewing(&self, redis: &Redis, mut renewed_until: impl FnMut(Tick)) {
        loop {
            tokio::time::sleep(self.renewal_pause()).await;
            let sent = Tick::now();
            match self.renew(redis).await {
                Ok(true) => renewed_until(sent + self.ttl),
                Ok(false) => return,
                Err(error) => tracing::debug!(%error, "a renewal failed"),
            }
        }
    }

    /// `false` means that the hold was already gone.
    pub async fn release(&self, redis: &Redis) -> Result<bool, Error> {
        redis.run(RELEASE.call(&[&self.key]).arg(&self.token)).await
    }
}

/// 32 characters that no other holder has.
pub(crate) fn unique_token() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// The pause before asking again for what another holds: short at first, then growing with the wait.
pub(crate) fn retry_pause(waited: Duration) -> Duration {
    (waited / 4).clamp(Duration::from_millis(5), Duration::from_millis(100))
}
