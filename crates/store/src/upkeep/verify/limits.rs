//! Recounts the limits for each customer that SQL alone cannot: over a campaign, by a period, of identities, and budgets.
//!
//! A limit is compared with the takings of the versions that have that very limit, since another version may have allowed more.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, Utc};
use db::{Reader, sql};
use domain::offers::template::Template;
use domain::offers::terms::Terms;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Value};
use uuid::Uuid;

use crate::Result;
use crate::offers::tables::template::{Column, Entity};
use crate::offers::templates;
use crate::reporting::results::Difference;

const TEMPLATES_PER_READ: u64 = 2000;

const WITH_IDENTITIES: &str = "SELECT DISTINCT template_id FROM coupon_identities UNION SELECT DISTINCT template_id \
    FROM redemption_coupons JOIN order_identities ON order_identities.redemption_id = redemption_coupons.redemption_id";

/// The queries give a holder, a coupon, a time and an amount. A merge marks what it leaves above a limit, and a restored coupon may
/// have come from a stranger.
const OWNED: &str = "SELECT customer_id, id, created_at, CAST(0 AS bigint) FROM coupons WHERE template_id = $1 \
    AND status NOT IN ('revoked', 'refunded') AND coalesce(status_after_hold, '') <> 'revoked' AND NOT was_restored";
const ORDERED: &str = "SELECT customer_id, coupon_id, coalesce(retaken_at, created_at), amount - reversed \
    FROM redemption_coupons JOIN redemptions ON id = redemption_id \
    WHERE template_id = $1 AND status IN ('held', 'confirmed') AND NOT was_moved";
const CLAIMED_BY_IDENTITIES: &str = "SELECT identity, coupon_id, claims.created_at, CAST(0 AS bigint) \
    FROM coupon_identities AS claims JOIN coupons ON id = coupon_id AND coupons.customer_id = claims.customer_id \
    WHERE claims.template_id = $1 AND status <> 'revoked' AND NOT was_restored";
const ORDERED_BY_IDENTITIES: &str = "SELECT identity, coupon_id, coalesce(retaken_at, created_at), amount - reversed \
    FROM redemption_coupons JOIN redemptions ON id = redemption_coupons.redemption_id \
    JOIN order_identities ON order_identities.redemption_id = id \
    WHERE template_id = $1 AND status IN ('held', 'confirmed') AND NOT restored \
    AND NOT (is_presented AND made_by <> '' AND (SELECT shop_id FROM templates WHERE templates.id = $1) IS NULL)";

type Taking = (DateTime<Utc>, Uuid, i64);

/// Each is under the id of its campaign.
pub(super) async fn differences(sql: &impl Reader, limit: usize) -> Result<Vec<Difference>> {
    let with_identities = HashSet::<Uuid>::from_iter(sql::rows(sql, WITH_IDENTITIES, []).await?);
    let joined = "SELECT campaign_id, joined_at FROM templates WHERE joined_at IS NOT NULL";
    let joined_at = HashMap::<Uuid, DateTime<Utc>>::from_iter(sql::rows(sql, joined, []).await?);
    let (mut campaigns, mut after) = (BTreeMap::<Uuid, Vec<Template>>::new(), Uuid::nil());
    loop {
        let page = Entity::find()
            .filter(Column::Id.gt(after))
            .order_by_asc(Column::Id)
            .limit(TEMPLATES_PER_READ)
            .all(sql)
            .await?;
        let Some(last) = page.last() else { break };
        after = last.id;
        for template in page.into_iter().map(templates::from_row) {
            let template = template?;
            let is_plain = template.campaign.is_empty()
                && template.terms.limit_period.is_none()
                && template.terms.per_customer_budget.is_none();
            if !is_plain || with_identities.contains(&template.id.0) {
                campaigns.entry(template.campaign_id.0).or_default().push(template);
            }
        }
    }
    let mut differences = Vec::new();
    for (id, campaign) in campaigns {
        let judged_from = joined_at.get(&id).copied().unwrap_or_default();
        let excess = first_excess(sql, &campaign, judged_from).await?;
        differences.extend(excess.map(|(stored, counted)| Difference { id: Some(id), stored, counted }));
    }
    differences.truncate(limit);
    Ok(differences)
}

/// A limit, and what somebody has had.
async fn first_excess(
    sql: &impl Reader,
    campaign: &[Template],
    judged_from: DateTime<Utc>,
) -> Result<Option<(i64, i64)>> {
    let count = |terms: &Terms| terms.per_customer_limit.map(|limit| (limit, None));
    let budget = |terms: &Terms| terms.per_customer_budget.map(|budget| (budget.get(), Some(terms.currency.clone())));
    for (place, Template { terms, .. }) in campaign.iter().enumerate() {
        for (is_budget, limit_of) in [(false, &count as &(dyn Fn(&Terms) -> _ + Sync)), (true, &budget)] {
            let is_alike =
                |it: &&Template| limit_of(&it.terms) == limit_of(terms) && it.terms.limit_period == terms.limit_period;
            let Some((limit, _)) = limit_of(terms).filter(|_| !campaign[..place].iter().any(|it| is_alike(&it))) else {
                continue;
            };
            let ids = Vec::from_iter(campaign.iter().filter(is_alike).map(|template| template.id.0));
            let (of_customers, of_identities): (&[_], &[_]) = match is_budget {
                true => (&[ORDERED], &[ORDERED_BY_IDENTITIES]),
                false => (&[OWNED], &[CLAIMED_BY_IDENTITIES, ORDERED_BY_IDENTITIES]),
            };
            let (of_customers, of_identities) =
                (read::<String>(sql, of_customers, &ids).await?, read::<Uuid>(sql, of_identities, &ids).await?);
            let most = of_customers
                .iter()
                .chain(&of_identities)
                .map(|takings| most_in_a_period(terms, takings, is_budget, judged_from));
            if let Some(most) = most.max().filter(|most| *most > limit) {
                return Ok(Some((limit, most)));
            }
        }
    }
    Ok(None)
}

/// Each holder's takings, oldest first.
async fn read<Holder: Ord + sea_orm::TryGetable>(
    sql: &impl Reader,
    queries: &[&str],
    ids: &[Uuid],
) -> Result<Vec<Vec<Taking>>> {
    let mut all = BTreeMap::<Holder, Vec<Taking>>::new();
    for query in queries {
        for id in ids {
            for (holder, coupon_id, at, amount) in sql::rows(sql, query, [Value::from(*id)]).await? {
                all.entry(holder).or_default().push((at, coupon_id, amount));
            }
        }
    }
    all.values_mut().for_each(|takings| takings.sort_unstable());
    Ok(all.into_values().collect())
}

fn most_in_a_period(terms: &Terms, takings: &[Taking], is_budget: bool, judged_from: DateTime<Utc>) -> i64 {
    let (mut first, mut amount, mut coupons, mut most) = (0, 0, HashMap::<Uuid, usize>::new(), 0);
    for (at, coupon_id, own) in takings {
        amount += own;
        *coupons.entry(*coupon_id).or_default() += 1;
        let start = terms.limits_count_from(*at);
        while let Some((_, gone, own)) = takings.get(first).filter(|(at, ..)| *at < start) {
            (first, amount) = (first + 1, amount - own);
            if *coupons.entry(*gone).and_modify(|uses| *uses -= 1).or_default() == 0 {
                coupons.remove(gone);
            }
        }
        if *at > judged_from {
            most = most.max(if is_budget { amount } else { coupons.len() as i64 });
        }
    }
    most
}
