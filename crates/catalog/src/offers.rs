//! Which of a shop's templates may be on offer. Only ids are kept, so a sale changes nothing here.

use cache_core::{BoxError, Source};
use domain::id::TemplateId;
use service_kit::Problem;
use store::Database;
use store::templates::scan;

use crate::{Catalog, problem_of};

const MAX_OFFERS: u64 = 5000;

pub(crate) struct OfferSource(pub Database);

pub(crate) struct OfferIds(Vec<TemplateId>);

impl Source for OfferSource {
    type Key = String;
    type Value = OfferIds;

    /// A shop with none is absent, so that made-up shops take room in Redis only for seconds.
    async fn load(&self, shop_id: &String) -> Result<Option<OfferIds>, BoxError> {
        let ids = scan::offer_ids(&self.0, shop_id, MAX_OFFERS).await?;
        Ok((!ids.is_empty()).then_some(OfferIds(ids)))
    }
}

impl cache_core::Value for OfferIds {
    fn encode(&self) -> Result<Vec<u8>, BoxError> {
        Ok(serde_json::to_vec(&self.0)?)
    }

    fn decode(bytes: &[u8]) -> Result<Self, BoxError> {
        Ok(Self(serde_json::from_slice(bytes)?))
    }

    fn weight(&self) -> usize {
        size_of_val(self.0.as_slice())
    }
}

impl Catalog {
    /// A shop's newest claimable templates that had not ended when they were read. Their state is the caller's to check.
    pub async fn offers_of(&self, shop_id: &str) -> Result<Vec<TemplateId>, Problem> {
        let offers = self.offers.get(&shop_id.to_owned()).await.map_err(problem_of)?;
        Ok(offers.map(|hit| hit.value.0.clone()).unwrap_or_default())
    }
}
