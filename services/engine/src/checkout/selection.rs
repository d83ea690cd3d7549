//! The coupons and codes that a request names, and what can be learnt of them before a transaction begins.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use catalog::Templates;
use domain::code::TypedCode;
use domain::coupon::CouponStatus;
use domain::input::{ExternalId, List};
use domain::pricing::SkuSet;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use store::tables::{code, coupon};
use store::{Database, coupons, sql};
use uuid::Uuid;

use super::Checkout;
use crate::code_guesses;

pub type CouponIds = List<Uuid, 200>;
pub type Codes = List<TypedCode, 20>;

/// A quote weighs this many of a wallet's available coupons, those that expire first.
const MAX_WALLET_COUPONS: u64 = 1000;

/// What a request names, each once, in the request's order.
#[derive(Debug, Serialize, Deserialize)]
pub struct Named {
    pub coupon_ids: Vec<Uuid>,
    pub codes: Vec<TypedCode>,
}

impl Named {
    pub fn new(coupon_ids: Option<&CouponIds>, codes: Option<&Codes>) -> Self {
        fn distinct<T: Clone + PartialEq>(items: &[T]) -> Vec<T> {
            items
                .iter()
                .enumerate()
                .filter(|(place, item)| !items[..*place].contains(item))
                .map(|(_, item)| item.clone())
                .collect()
        }
        Self {
            coupon_ids: distinct(coupon_ids.map_or(&[], |ids| ids)),
            codes: distinct(codes.map_or(&[], |codes| codes)),
        }
    }

    /// Whether the two name the same, in whatever order.
    pub fn same_as(&self, other: &Self) -> bool {
        fn same<T: PartialEq>(these: &[T], those: &[T]) -> bool {
            these.len() == those.len() && these.iter().all(|item| those.contains(item))
        }
        same(&self.coupon_ids, &other.coupon_ids) && same(&self.codes, &other.codes)
    }

    /// Those of the named coupons that are the customer's.
    pub fn coupons_of(&self, sql: &impl sea_orm::ConnectionTrait, customer_id: &str) -> Select<coupon::Entity> {
        coupon::Entity::find()
            .filter(sql::any_of(sql, coupon::Column::Id, self.coupon_ids.clone()))
            .filter(coupon::Column::CustomerId.eq(customer_id))
            .order_by_asc(coupon::Column::Id)
    }
}

/// Why a selection is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose<'a> {
    /// A quote that picks from the wallet.
    PickFromWallet,
    /// A quote of what is named.
    QuoteNamed,
    Hold {
        order_id: &'a str,
    },
    /// The late confirmation of a hold, whose codes are no guesses.
    Recheck,
}

/// A first reading. Which template a coupon or a code belongs to, and that template's SKUs and money terms, never
/// change; everything else here must be read again under locks before anything is granted on it.
pub struct Selection {
    pub customer_id: ExternalId,
    pub named: Named,
    /// The named coupons, or the wallet.
    pub coupons: Vec<coupon::Model>,
    /// One for each named code.
    pub codes: Vec<Option<code::Model>>,
    pub templates: Templates,
    pub skus: HashMap<Uuid, Arc<SkuSet>>,
}

impl Checkout {
    pub(super) async fn select(
        &self,
        customer_id: &ExternalId,
        named: Named,
        purpose: Purpose<'_>,
    ) -> Result<Selection, Problem> {
        let mut codes = Vec::with_capacity(named.codes.len());
        for typed in &named.codes {
            codes.push(match purpose {
                Purpose::Recheck => code_guesses::find(&self.db, typed).await?,
                _ => match self.guesses.find(customer_id, typed).await? {
                    Ok(found) => found,
                    // A retry is no guess, and must get its hold back.
                    Err(_) if order_has_code(&self.db, purpose, typed).await? => {
                        code_guesses::find(&self.db, typed).await?
                    }
                    Err(throttled) => return Err(throttled.into()),
                },
            });
        }
        let coupons = read_coupons(&self.db, customer_id.as_str(), &named, purpose).await?;
        let of_codes = codes.iter().flatten().map(|code| code.template_id);
        let ids: HashSet<Uuid> = coupons.iter().map(|coupon| coupon.template_id).chain(of_codes).collect();
        let templates = self.catalog.templates_of(ids).await?;
        let mut skus = HashMap::new();
        for template in templates.iter() {
            skus.extend(self.catalog.skus(template).await?.map(|list| (template.id, list)));
        }
        Ok(Selection { customer_id: customer_id.clone(), named, coupons, codes, templates, skus })
    }
}

async fn order_has_code(db: &Database, purpose: Purpose<'_>, typed: &TypedCode) -> store::Result<bool> {
    let Purpose::Hold { order_id } = purpose else { return Ok(false) };
    let Some(current) = super::order::current_of(db, order_id).await? else { return Ok(false) };
    Ok(serde_json::from_str::<Named>(&current.named)?.codes.contains(typed))
}

async fn read_coupons(
    db: &Database,
    customer_id: &str,
    named: &Named,
    purpose: Purpose<'_>,
) -> store::Result<Vec<coupon::Model>> {
    let select = match purpose {
        Purpose::PickFromWallet => coupons::select(Some(CouponStatus::Available), store::now())
            .filter(coupon::Column::CustomerId.eq(customer_id))
            .order_by_asc(coupon::Column::ExpiresAt)
            .order_by_asc(coupon::Column::Id)
            .limit(MAX_WALLET_COUPONS),
        _ if named.coupon_ids.is_empty() => return Ok(Vec::new()),
        _ => named.coupons_of(db, customer_id),
    };
    Ok(select.all(db).await?)
}

impl Selection {
    /// The templates whose counters decide: those with a budget, and those that a code may issue from.
    pub fn counted_templates(&self) -> Vec<Uuid> {
        let with_budget =
            self.templates.iter().filter(|template| template.budget.is_some()).map(|template| template.id);
        with_budget.chain(self.codes.iter().flatten().map(|code| code.template_id)).collect()
    }
}
