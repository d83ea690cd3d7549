//! What a quote reads. It takes no lock.

use std::borrow::Cow;

use db::sql;
use db::sql::Reads;
use domain::id::{CouponId, TemplateId};
use domain::offers::coupon::{CouponRecord, CouponStatus};
use domain::orders::checkout::Snapshot;
use domain::orders::redemption::RedemptionStatus;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::code_coupons::CodeCoupons;
use super::{KeyQuery, OrderKeys, WantedRedemption, find_keys, load};
use crate::offers::tables::coupon::{Column, Entity};
use crate::offers::tables::template;
use crate::offers::{coupons, templates};
use crate::{Database, Result};

/// A quote weighs this many of a wallet's available coupons, those that expire first.
const MAX_WALLET_COUPONS: u64 = 1000;

/// Those of the named coupons that are the customer's, or with `None` the available ones of the wallet.
pub async fn coupons_to_quote(
    db: &Database,
    customer_id: &str,
    named: Option<&[CouponId]>,
) -> Result<Vec<CouponRecord>> {
    let select = match named {
        Some([]) => return Ok(Vec::new()),
        Some(ids) => Entity::find().filter(sql::any_id(db, Column::Id, ids.iter().copied())),
        None => coupons::select(Some(CouponStatus::Available), db.now())
            .order_by_asc(Column::ExpiresAt)
            .order_by_asc(Column::Id)
            .limit(MAX_WALLET_COUPONS),
    };
    sql::by_key(db, select.filter(Column::CustomerId.eq(customer_id)))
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

/// Reads again those of the snapshot's templates whose counters decide, since cached counters trail. It also adds what the
/// customer has of the templates of its codes, and of the automatic ones with a limit. With none of those, it runs no SQL.
pub async fn load_counters(db: &Database, customer_id: Option<&str>, snapshot: &mut Snapshot<'_>) -> Result<()> {
    let of_codes: Vec<TemplateId> = snapshot.codes.values().map(|code| code.template_id).collect();
    let (mut counted, mut limited) = (of_codes.clone(), of_codes);
    for template in snapshot.templates.values() {
        let is_automatic = template.terms.automatic;
        counted.extend((template.budget.is_some() || is_automatic && template.has_limits()).then_some(template.id));
        limited.extend((is_automatic && template.terms.per_customer_limit.is_some()).then_some(template.id));
    }
    let counted = sql::nonempty(counted);

    let mut reads = Reads::default();
    let counted =
        reads.add(counted.map(|ids| template::Entity::find().filter(sql::any_id(db, template::Column::Id, ids))));
    let owners = limited.into_iter().filter_map(|id| Some((customer_id?.to_owned(), id))).collect();
    let code_coupons = CodeCoupons::read(db, &mut reads, owners, None);
    let used_codes =
        sql::nonempty(snapshot.codes.values().filter(|code| code.may_move_its_coupon()).map(|code| code.id));
    let restored = reads.add(used_codes.map(|ids| coupons::select_restored(db, ids)));
    let results = reads.run(db).await?;
    for row in results.rows::<crate::offers::tables::coupon::Model>(restored)? {
        snapshot.coupons.insert(row.id.into(), coupons::from_row(row)?);
    }
    for row in results.rows::<template::Model>(counted)? {
        snapshot.templates.insert(row.id.into(), Cow::Owned(templates::from_row(row)?));
    }
    code_coupons.add_to(snapshot, &results)
}
