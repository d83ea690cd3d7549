//! What typed codes come to, once their templates are known.

use catalog::Templates;
use domain::input::ExternalId;
use domain::offers::code::{FoundCodes, Typist};
use domain::offers::code_text::TypedCode;
use domain::offers::coupon::CouponRecord;
use domain::orders::checkout::Named;
use service_kit::Problem;
use store::automations::referrals;
use store::offers::codes::typed;

use crate::{Checkout, Guesser};

impl Checkout {
    /// Takes out the codes of drafts, and the coupons that the caller may not present. Gives the templates of the rest, with
    /// all those that the codes could mean.
    pub(crate) async fn keep_usable(
        &self,
        found: &mut FoundCodes,
        (typist, named): (&Typist, &Named),
        passes_cache: bool,
    ) -> Result<Templates, Problem> {
        let mut templates = Templates::default();
        self.catalog.fill(&mut templates, found.template_ids(), passes_cache).await?;
        found.records.retain(|code| templates.find(code.template_id).is_some());
        found
            .coupons
            .retain(|coupon| templates.find(coupon.template_id).is_some_and(|it| named.may_present(&it.terms)));
        found.forget_what_means_nothing(typist);
        for (id, referral) in found.records.iter().filter_map(|code| Some((code.id, code.referral.as_ref()?))) {
            let obstacle = referrals::obstacle(&self.db, referral, &typist.customer_id, &named.identities).await?;
            found.barred.extend(obstacle.map(|refusal| (id, refusal)));
        }
        let owners = found.records.iter().filter_map(|code| templates.find(code.template_id));
        let campaigns = Vec::from_iter(owners.flat_map(|owner| owner.campaign_ids()));
        self.catalog.fill(&mut templates, campaigns, passes_cache).await?;
        Ok(templates)
    }

    /// Each unknown code counts against the guessers.
    pub(crate) async fn find_codes(
        &self,
        guessers: Vec<Guesser>,
        typist: &Typist,
        named: &Named,
    ) -> Result<(FoundCodes, Templates), Problem> {
        let mut guesses = self.guesses.of(guessers).await?;
        guesses.admit().await?;
        let mut found = typed::find(&self.db, typist, &named.codes).await?;
        let templates = self.keep_usable(&mut found, (typist, named), false).await?;
        guesses.count(&named.codes, &found, &[]).await?;
        Ok((found, templates))
    }

    /// The coupon that this is the own code of, if the shop may spend it.
    pub async fn find_presented(
        &self,
        guesser: Guesser,
        shop_id: &str,
        code: &TypedCode,
    ) -> Result<Option<CouponRecord>, Problem> {
        let named = Named { codes: vec![code.clone()], only_shop: Some(shop_id.to_owned()), ..Named::default() };
        let typist = Typist { only_shop: named.only_shop.clone(), ..Typist::default() };
        Ok(self.find_codes(vec![guesser], &typist, &named).await?.0.coupons.pop())
    }
}

/// The customer of an order that names none, if it presents a coupon. A shop does not learn whose a platform's coupon is.
pub(crate) fn owner_of_presented(found: &FoundCodes, templates: &Templates, named: &Named) -> Option<ExternalId> {
    let may_know = |it: &&CouponRecord| {
        templates.find(it.template_id).is_some_and(|it| named.may_use(it.terms.shop_id.as_deref()))
    };
    found.coupons.iter().find(may_know)?.customer_id.clone().try_into().ok()
}
