//! What a quote reads. It takes no lock.

use std::borrow::Cow;

use db::sql;
use db::sql::Reads;
use domain::id::CouponId;
use domain::offers::coupon::CouponRecord;
use domain::orders::checkout::Snapshot;
use domain::orders::redemption::{OrderName, RedemptionStatus};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::code_coupons::CodeCoupons;
use super::load::Cached;
use super::{KeyQuery, OrderKeys, WantedRedemption, find_keys, load};
use crate::offers::tables::coupon::{Column, Entity, Model};
use crate::offers::tables::template;
use crate::offers::{coupons, templates};
use crate::{Database, Result};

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
pub async fn hold_to_quote(db: &Database, name: OrderName) -> Result<Snapshot<'static>> {
    let query = KeyQuery { redemption: Some(WantedRedemption::CurrentOf(name)), named: None };
    let current = find_keys(db, &[&query]).await?.pop().transpose()?.and_then(|found| found.redemption);
    match current.filter(|current| current.status == RedemptionStatus::Held) {
        Some(hold) => Ok(load::read(db, &[&OrderKeys::to_give_back(&hold)], &Cached::default(), None).await?.snapshot),
        None => Ok(Snapshot::default()),
    }
}

/// Adds what decides whether the customer may use the snapshot's codes: their templates' counters, and the coupons of those.
pub async fn load_for_codes(db: &Database, customer_id: &str, snapshot: &mut Snapshot<'_>) -> Result<()> {
    let ids = sql::distinct(snapshot.codes.values().map(|code| code.template_id));
    let owners = ids.iter().map(|id| (customer_id.to_owned(), *id)).collect();
    let mut reads = Reads::default();
    let counted = reads.add(
        sql::nonempty(ids.clone())
            .map(|ids| template::Entity::find().filter(sql::any_id(db, template::Column::Id, ids))),
    );
    let code_coupons = CodeCoupons::read(db, &mut reads, owners, ids, None);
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
