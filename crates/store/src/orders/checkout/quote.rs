//! What a quote reads. It takes no lock.

use std::borrow::Cow;
use std::collections::HashMap;

use db::sql;
use db::sql::Reads;
use domain::id::{CouponId, TemplateId};
use domain::offers::coupon::{CouponRecord, CouponStatus};
use domain::orders::checkout::Snapshot;
use domain::orders::redemption::RedemptionStatus;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::code_coupons::{CodeCoupons, Count, select_counts};
use super::{KeyQuery, OrderKeys, WantedRedemption, find_keys, load};
use crate::offers::tables::coupon::{Column, Entity, Model};
use crate::offers::tables::template;
use crate::offers::{coupons, templates};
use crate::{Database, Result};

/// A quote weighs this many of a wallet's available coupons, those that expire first.
const MAX_WALLET_COUPONS: usize = 1000;
/// Wallets that have more than this together are read one by one.
const MAX_COUPONS_READ_TOGETHER: usize = 8192;

/// What a quote must know of its customer.
pub struct CustomerQuery {
    pub customer_id: String,
    pub wants_wallet: bool,
    /// Automatic templates with a limit for each customer.
    pub limited: Vec<TemplateId>,
}

pub struct CustomerFacts {
    /// The available coupons.
    pub wallet: Vec<CouponRecord>,
    /// How many coupons count against each of the limits.
    pub owned: Vec<(TemplateId, i64)>,
}

/// One answer for each query, from one statement.
pub async fn customers_to_quote(db: &Database, queries: &[&CustomerQuery]) -> Result<Vec<CustomerFacts>> {
    let customers = |is_wanted: fn(&CustomerQuery) -> bool| {
        sql::nonempty(queries.iter().filter(|query| is_wanted(query)).map(|query| query.customer_id.clone()))
    };
    let available = || coupons::select(Some(CouponStatus::Available), db.now());
    let of_all =
        |ids| available().filter(sql::any_of(db, Column::CustomerId, ids)).limit(MAX_COUPONS_READ_TOGETHER as u64);
    let limited = sql::distinct(queries.iter().flat_map(|query| query.limited.iter().copied()));
    let mut reads = Reads::default();
    let rows = reads.add(customers(|query| query.wants_wallet).map(of_all));
    let counts = reads.add(customers(|query| !query.limited.is_empty()).map(|ids| select_counts(db, ids, limited)));
    let results = reads.run(db).await?;

    let (rows, counts): (Vec<Model>, Vec<Count>) = (results.rows(rows)?, results.rows(counts)?);
    let is_cut_short = rows.len() == MAX_COUPONS_READ_TOGETHER;
    let mut wallets: HashMap<&str, Vec<&Model>> = HashMap::new();
    rows.iter().for_each(|row| wallets.entry(&row.customer_id).or_default().push(row));
    let counts: HashMap<_, _> =
        counts.iter().map(|count| ((&*count.customer_id, count.template_id), count.coupons)).collect();
    let mut all = Vec::with_capacity(queries.len());
    for CustomerQuery { customer_id, wants_wallet, limited } in queries {
        let mut rows: Vec<Model> = match wallets.get(&**customer_id) {
            _ if !wants_wallet => Vec::new(),
            _ if is_cut_short => {
                let own = available().filter(Column::CustomerId.eq(customer_id));
                let first =
                    own.order_by_asc(Column::ExpiresAt).order_by_asc(Column::Id).limit(MAX_WALLET_COUPONS as u64);
                sql::by_key(db, first).await?
            }
            rows => rows.into_iter().flatten().copied().cloned().collect(),
        };
        rows.sort_unstable_by_key(|row| (row.expires_at, row.id));
        let wallet = rows.into_iter().take(MAX_WALLET_COUPONS).map(coupons::from_row).collect::<Result<_>>()?;
        let owned = limited.iter().map(|id| (*id, counts.get(&(&**customer_id, id.0)).copied().unwrap_or(0))).collect();
        all.push(CustomerFacts { wallet, owned });
    }
    Ok(all)
}

/// Those of the coupons that are the customer's.
pub async fn coupons_to_quote(db: &Database, customer_id: &str, ids: &[CouponId]) -> Result<Vec<CouponRecord>> {
    let named = Entity::find().filter(sql::any_id(db, Column::Id, ids.iter().copied()));
    sql::by_key(db, named.filter(Column::CustomerId.eq(customer_id)))
        .await?
        .into_iter()
        .map(coupons::from_row)
        .collect()
}

/// What the order's hold has taken, or nothing if it has none.
pub async fn hold_to_quote(db: &Database, order_id: &str) -> Result<Snapshot<'static>> {
    let query = KeyQuery { redemption: Some(WantedRedemption::CurrentOf(order_id.to_owned())), named: None };
    let current = find_keys(db, &[&query]).await?.pop().transpose()?.and_then(|found| found.redemption);
    match current.filter(|current| current.status == RedemptionStatus::Held) {
        Some(hold) => Ok(load::read(db, &[&OrderKeys::to_give_back(&hold)], None).await?.0),
        None => Ok(Snapshot::default()),
    }
}

/// Adds what decides whether the customer may use the snapshot's codes: their templates' counters, and the coupons of those.
pub async fn load_for_codes(db: &Database, customer_id: &str, snapshot: &mut Snapshot<'_>) -> Result<()> {
    let ids = sql::distinct(snapshot.codes.values().map(|code| code.template_id));
    let owners = ids.iter().map(|id| (customer_id.to_owned(), *id)).collect();
    let mut reads = Reads::default();
    let counted = reads
        .add(sql::nonempty(ids).map(|ids| template::Entity::find().filter(sql::any_id(db, template::Column::Id, ids))));
    let code_coupons = CodeCoupons::read(db, &mut reads, owners, None);
    let used_codes =
        sql::nonempty(snapshot.codes.values().filter(|code| code.may_move_its_coupon()).map(|code| code.id));
    let restored = reads.add(used_codes.map(|ids| coupons::select_restored(db, ids)));
    let results = reads.run(db).await?;
    for row in results.rows::<Model>(restored)? {
        snapshot.coupons.insert(row.id.into(), coupons::from_row(row)?);
    }
    for row in results.rows::<template::Model>(counted)? {
        snapshot.templates.insert(row.id.into(), Cow::Owned(templates::from_row(row)?));
    }
    code_coupons.add_to(snapshot, &results)
}
