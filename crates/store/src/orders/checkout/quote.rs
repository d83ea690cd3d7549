//! What a quote reads. It takes no lock.

use std::borrow::Cow;

use db::sql;
use db::sql::Reads;
use domain::id::{CouponId, TemplateId};
use domain::offers::coupon::CouponRecord;
use domain::orders::checkout::Snapshot;
use domain::orders::redemption::{OrderName, RedemptionStatus};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::load::Cached;
use super::{KeyQuery, OrderKeys, WantedRedemption, code_coupons, find_keys, load};
use crate::offers::tables::coupon::{Column, Entity, Model};
use crate::offers::tables::template;
use crate::offers::takings::Wanted;
use crate::offers::{coupons, templates};
use crate::orders::takings::PendingTakings;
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

/// Adds what decides whether the customer may use the snapshot's codes and the `wanted` templates. `typed` are the templates of the
/// codes' campaigns, whose counters are read too.
pub async fn load_limits(
    db: &Database,
    (customer_id, typed): (Option<&str>, Vec<TemplateId>),
    wanted: &Wanted,
    snapshot: &mut Snapshot<'_>,
) -> Result<()> {
    let mut reads = Reads::default();
    let with_ids = |ids| template::Entity::find().filter(sql::any_id(db, template::Column::Id, ids));
    let counted = reads.add(sql::nonempty(typed.clone()).map(with_ids));
    let owners = typed.into_iter().filter_map(|id| Some((customer_id?.to_owned(), id)));
    let usable = reads.add(code_coupons::select(db, owners.collect()));
    let used_codes =
        sql::nonempty(snapshot.codes.values().filter(|code| code.may_move_its_coupon()).map(|code| code.id));
    let restored = reads.add(used_codes.map(|ids| coupons::select_restored(db, ids)));
    let takings = PendingTakings::read(db, &mut reads, wanted);
    let results = reads.run(db).await?;
    for row in results.rows::<Model>(restored)?.into_iter().chain(results.rows(usable)?) {
        snapshot.coupons.insert(row.id.into(), coupons::from_row(row)?);
    }
    for row in results.rows::<template::Model>(counted)? {
        snapshot.templates.insert(row.id.into(), Cow::Owned(templates::from_row(row)?));
    }
    snapshot.takings = takings.takings(wanted, &results)?;
    Ok(())
}
