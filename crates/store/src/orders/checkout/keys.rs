//! Which rows an order touches. They are found without locks, from facts that hardly ever change; when one has changed,
//! the plan finds its snapshot incomplete and the order starts again.

use chrono::{DateTime, Utc};
use db::sql;
use db::sql::Reads;
use domain::id::{CouponId, RedemptionId, TemplateId};
use domain::offers::code::{FoundCodes, Typist};
use domain::orders::checkout::Named;
use domain::orders::redemption::{OrderName, RedemptionStatus};
use sea_orm::{EntityTrait, FromQueryResult, QueryFilter, QuerySelect, QueryTrait, Select};
use serde::Deserialize;
use uuid::Uuid;

use super::current;
use super::use_keys::{self, UseKeys};
use crate::offers::codes;
use crate::offers::tables::coupon;
use crate::orders::names;
use crate::orders::redemptions::contents::BYTES_AS_A_REPLY;
use crate::orders::tables::{redemption, redemption_coupon};
use crate::{Reader, Result, paging};

#[derive(Default)]
pub struct KeyQuery {
    pub redemption: Option<WantedRedemption>,
    /// The customer, and what they name.
    pub named: Option<(Typist, Named)>,
}

pub enum WantedRedemption {
    ById(RedemptionId),
    /// The one redemption of this order that has been neither replaced nor released.
    CurrentOf(OrderName),
}

pub struct FoundKeys {
    pub redemption: Option<RedemptionKeys>,
    /// Those of the named coupons that are the customer's.
    pub coupons: Vec<(CouponId, TemplateId)>,
    pub codes: FoundCodes,
}

pub struct RedemptionKeys {
    pub id: RedemptionId,
    pub name: OrderName,
    pub customer_id: String,
    /// As stored: a hold that has lapsed is `Held` until it has given back what it took.
    pub status: RedemptionStatus,
    pub expires_at: DateTime<Utc>,
    /// It may lack the templates, which are stored with the price.
    pub named: Named,
    /// About the size of its reply.
    pub bytes: usize,
    pub(super) uses: Vec<UseKeys>,
}

#[derive(Deserialize, FromQueryResult)]
struct RedemptionRow {
    id: Uuid,
    order_id: String,
    made_by: String,
    customer_id: String,
    status: String,
    expires_at: DateTime<Utc>,
    named: String,
    bytes: i64,
}

#[derive(Deserialize, FromQueryResult)]
struct CouponRow {
    id: Uuid,
    template_id: Uuid,
    customer_id: String,
}

/// One round trip on one server, and one result for each query.
pub async fn find_keys(sql: &impl Reader, queries: &[&KeyQuery]) -> Result<Vec<Result<FoundKeys>>> {
    let (mut ids, mut orders) = (Vec::new(), Vec::new());
    for wanted in queries.iter().flat_map(|query| &query.redemption) {
        match wanted {
            WantedRedemption::ById(id) => ids.push(id.0),
            WantedRedemption::CurrentOf(name) => orders.push(name.clone()),
        }
    }
    let all_named = queries.iter().flat_map(|query| &query.named).map(|(_, named)| named);
    let coupon_ids: Vec<CouponId> = all_named.flat_map(|named| named.coupon_ids.clone()).collect();
    let typings: Vec<_> =
        queries.iter().flat_map(|query| &query.named).map(|(typist, named)| (typist, &named.codes[..])).collect();

    let mut reads = Reads::default();
    let with_ids = |ids| redemption::Entity::find().filter(sql::any_of(sql, redemption::Column::Id, ids));
    let by_id = reads.add(sql::nonempty(ids.clone()).map(with_ids).map(keys_of));
    let uses_by_id = sql::nonempty(ids).map(|ids| sql::any_of(sql, redemption_coupon::Column::RedemptionId, ids));
    let uses_by_id = reads.add(uses_by_id.filter(|_| !sql.is_sharded()).map(use_keys::select));
    let current = current::select(sql, &orders).await?;
    let by_order = reads.add(current.clone().map(keys_of));
    let uses_by_order = reads.add(current.filter(|_| !sql.is_sharded()).map(|current| {
        let ids = current.select_only().column(redemption::Column::Id).into_query();
        use_keys::select(sql::any_selected(sql, redemption_coupon::Column::RedemptionId, ids))
    }));
    let coupons = reads.add(sql::nonempty(coupon_ids).map(|ids| {
        let columns = [coupon::Column::Id, coupon::Column::TemplateId, coupon::Column::CustomerId];
        let customer_ids = typings.iter().map(|(typist, _)| typist.customer_id.clone());
        (coupon::Entity::find().select_only().columns(columns).filter(sql::any_id(sql, coupon::Column::Id, ids)))
            .filter(sql::placed_by(sql, coupon::Column::CustomerId, customer_ids))
    }));
    let codes = codes::typed::PendingCodes::read(sql, &mut reads, &typings);

    let results = reads.run(sql).await?;
    let (by_id, by_order): (Vec<RedemptionRow>, Vec<RedemptionRow>) = (results.rows(by_id)?, results.rows(by_order)?);
    let keys = |rows: &[RedemptionRow]| rows.iter().map(|row| (row.id, row.customer_id.clone())).collect();
    let (uses_by_id, uses_by_order): (Vec<UseKeys>, Vec<UseKeys>) = match sql.is_sharded() {
        true => (use_keys::read_in_turn(sql, keys(&by_id)).await?, use_keys::read_in_turn(sql, keys(&by_order)).await?),
        false => (results.rows(uses_by_id)?, results.rows(uses_by_order)?),
    };
    let coupons: Vec<CouponRow> = results.rows(coupons)?;
    let mut codes = codes.sort_out(sql, &typings, &results).await?.into_iter();
    let found = |query: &&KeyQuery| {
        let codes = query.named.as_ref().and_then(|_| codes.next()).unwrap_or_default();
        let redemption = match &query.redemption {
            None => None,
            Some(WantedRedemption::ById(id)) => by_id.iter().find(|row| row.id == id.0).zip(Some(&uses_by_id)),
            Some(WantedRedemption::CurrentOf(name)) => {
                let is_named = |row: &&RedemptionRow| row.order_id == name.order_id && row.name() == *name;
                by_order.iter().find(is_named).zip(Some(&uses_by_order))
            }
        };
        let redemption = redemption.map(|(row, uses)| RedemptionKeys::new(row, uses)).transpose()?;
        let Some((Typist { customer_id, .. }, named)) = &query.named else {
            return Ok(FoundKeys { redemption, coupons: Vec::new(), codes });
        };
        let own =
            coupons.iter().filter(|row| row.customer_id == *customer_id && named.coupon_ids.contains(&row.id.into()));
        let coupons = own.map(|row| (row.id.into(), row.template_id.into())).collect();
        Ok(FoundKeys { redemption, coupons, codes })
    };
    Ok(queries.iter().map(found).collect())
}

fn keys_of(redemptions: Select<redemption::Entity>) -> Select<redemption::Entity> {
    use redemption::Column::{CustomerId, ExpiresAt, Id, MadeBy, Named, OrderId, Status};
    let columns = redemptions.select_only().columns([Id, OrderId, MadeBy, CustomerId, Status, ExpiresAt, Named]);
    columns.expr_as(paging::size_in_sql(BYTES_AS_A_REPLY), "bytes")
}

impl RedemptionRow {
    fn name(&self) -> OrderName {
        names::from_columns(&self.order_id, &self.made_by)
    }
}

impl RedemptionKeys {
    pub fn any_template_id(&self) -> Option<TemplateId> {
        self.uses.first().map(|used| used.template_id.into())
    }

    /// Of the uses that came from a code.
    pub fn typed_template_ids(&self) -> impl Iterator<Item = TemplateId> {
        self.uses.iter().filter(|used| used.code_id.is_some()).map(|used| used.template_id.into())
    }

    fn new(row: &RedemptionRow, uses: &[UseKeys]) -> Result<Self> {
        Ok(Self {
            id: row.id.into(),
            name: row.name(),
            customer_id: row.customer_id.clone(),
            status: row.status.parse()?,
            expires_at: row.expires_at,
            named: serde_json::from_str(&row.named)?,
            bytes: row.bytes.try_into().unwrap_or_default(),
            uses: uses.iter().filter(|used| used.redemption_id == row.id).cloned().collect(),
        })
    }
}
