//! Which of an issuer's templates are claimable, and how its automatic ones stand.

use std::collections::HashMap;
use std::sync::Arc;

use cache_core::{BoxError, Source};
use domain::id::TemplateId;
use service_kit::Problem;
use store::Database;
use store::identity::shops;
use store::offers::templates::automatic::Standing;
use store::offers::templates::{automatic, scan};

use crate::{CachedList, Catalog, problem_of};

const MAX_OFFERS: u64 = 5000;
/// No shop has this id, since it holds a control character.
const PLATFORM_KEY: &str = "\u{7f}platform";

pub(crate) struct OfferSource(pub Database);

pub(crate) struct AutomaticSource(pub Database);

pub type TemplateIds = CachedList<TemplateId>;
pub(crate) type Standings = CachedList<Standing>;

/// `None` is the platform.
pub(crate) fn key_of(shop_id: Option<&str>) -> String {
    shop_id.unwrap_or(PLATFORM_KEY).to_owned()
}

fn issuer_of(key: &str) -> Option<&str> {
    Some(key).filter(|key| *key != PLATFORM_KEY)
}

impl Source for OfferSource {
    type Key = String;
    type Value = TemplateIds;

    async fn load(&self, key: &String) -> Result<Option<TemplateIds>, BoxError> {
        let ids = scan::offer_ids(&self.0, issuer_of(key), MAX_OFFERS).await?;
        let is_real =
            !ids.is_empty() || !empty_lists::<TemplateId>(&self.0, std::slice::from_ref(key)).await?.is_empty();
        Ok(is_real.then_some(CachedList(ids)))
    }

    async fn load_many(&self, keys: &[String]) -> Result<HashMap<String, TemplateIds>, BoxError> {
        if let [key] = keys {
            return Ok(HashMap::from_iter(self.load(key).await?.map(|ids| (key.clone(), ids))));
        }
        let mut lists = empty_lists(&self.0, keys).await?;
        if let Some(list) = lists.get_mut(PLATFORM_KEY) {
            list.0 = scan::offer_ids(&self.0, None, MAX_OFFERS).await?;
        }
        for (shop_id, id) in scan::offer_ids_of_shops(&self.0, keys.to_vec(), MAX_OFFERS).await? {
            lists.entry(shop_id).or_default().0.push(id);
        }
        Ok(lists)
    }
}

impl Source for AutomaticSource {
    type Key = String;
    type Value = Standings;

    async fn load(&self, key: &String) -> Result<Option<Standings>, BoxError> {
        Ok(self.load_many(std::slice::from_ref(key)).await?.remove(key))
    }

    async fn load_many(&self, keys: &[String]) -> Result<HashMap<String, Standings>, BoxError> {
        let issuers: Vec<Option<&str>> = keys.iter().map(|key| issuer_of(key)).collect();
        let mut lists = empty_lists(&self.0, keys).await?;
        for (shop_id, standing) in automatic::standings_of(&self.0, &issuers, self.0.now()).await? {
            lists.entry(key_of(shop_id.as_deref())).or_default().0.push(standing);
        }
        Ok(lists)
    }
}

/// One for each issuer that exists. A made-up shop is absent, and so takes room in Redis only for seconds. A real one with
/// no templates is remembered as long as any other, since quotes and feeds ask for it.
async fn empty_lists<Item: Copy>(db: &Database, keys: &[String]) -> store::Result<HashMap<String, CachedList<Item>>> {
    let platform = keys.iter().find(|key| issuer_of(key).is_none()).cloned();
    let real = shops::names(db, keys.to_vec()).await?.into_keys().chain(platform);
    Ok(real.map(|key| (key, CachedList::default())).collect())
}

/// These lists hold what had not ended when they were read. Each template's state is the caller's to check.
impl Catalog {
    /// The newest claimable templates of a shop, or with `None` of the platform.
    pub async fn offers_of(&self, shop_id: Option<&str>) -> Result<Vec<TemplateId>, Problem> {
        let offers = self.offers.get(&key_of(shop_id)).await.map_err(problem_of)?;
        Ok(offers.map(|hit| hit.value.0.clone()).unwrap_or_default())
    }

    /// For each of the issuers in their order, its automatic templates, newest first.
    pub async fn automatic_ids_of(
        &self,
        issuers: impl IntoIterator<Item = Option<&str>>,
    ) -> Result<Vec<Vec<TemplateId>>, Problem> {
        let keys = Vec::from_iter(issuers.into_iter().map(key_of));
        let lists = self.automatic.get_many(&keys).await.map_err(problem_of)?;
        Ok(lists.iter().map(|list| list.iter().flat_map(|hit| hit.value.iter()).map(|it| it.id).collect()).collect())
    }

    /// [`Catalog::offers_of`] for each of the shops, in their order. It is `None` for a shop that does not exist.
    pub async fn offers_of_each(&self, shop_ids: &[String]) -> Result<Vec<Option<Arc<TemplateIds>>>, Problem> {
        let lists = self.offers.get_many(shop_ids).await.map_err(problem_of)?;
        Ok(lists.into_iter().map(|list| list.map(|hit| hit.value)).collect())
    }
}
