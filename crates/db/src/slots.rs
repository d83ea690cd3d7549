//! Slots for work that shops compete for, of which no one shop can take all.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub struct ShopSlots {
    all: Arc<Semaphore>,
    slots_of_a_shop: usize,
    /// Only shops that exist get here, so this needs no other bound. `None` is the platform.
    shops: Mutex<HashMap<Option<String>, Arc<Semaphore>>>,
}

#[derive(Clone)]
pub struct ShopShare {
    own: Arc<Semaphore>,
    all: Arc<Semaphore>,
}

/// Held until it is dropped.
pub struct ShopSlot {
    _permits: [OwnedSemaphorePermit; 2],
}

impl ShopSlots {
    pub fn new(slots_of_a_shop: usize, slots_in_all: usize) -> Self {
        Self { all: Arc::new(Semaphore::new(slots_in_all)), slots_of_a_shop, shops: Mutex::default() }
    }

    pub fn share_of(&self, shop_id: Option<&str>) -> ShopShare {
        let mut shops = self.shops.lock();
        let own = shops.entry(shop_id.map(String::from)).or_insert_with(|| Semaphore::new(self.slots_of_a_shop).into());
        ShopShare { own: own.clone(), all: self.all.clone() }
    }
}

impl ShopShare {
    /// A shop's backlog waits for the shop's own slots, so other shops never queue behind it. `None` is a timeout.
    pub async fn take(&self, longest_wait: std::time::Duration) -> Option<ShopSlot> {
        let take = async {
            let own = self.own.clone().acquire_owned().await.ok()?;
            Some(ShopSlot { _permits: [own, self.all.clone().acquire_owned().await.ok()?] })
        };
        tokio::time::timeout(longest_wait, take).await.ok()?
    }

    pub fn take_if_free(&self) -> Option<ShopSlot> {
        let own = self.own.clone().try_acquire_owned().ok()?;
        Some(ShopSlot { _permits: [own, self.all.clone().try_acquire_owned().ok()?] })
    }
}
