//! The ledger: every discount that was confirmed or reversed, line by line. Entries are only added, and never behind a
//! time up to which the ledger has been read.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use domain::price::Allocation;
use domain::redemption::Redemption;
use sea_orm::sea_query::Expr;
use sea_orm::{DbErr, EntityTrait, QuerySelect};
use uuid::Uuid;

use crate::sql::{self, LockSpace};
use crate::tables::{ledger_entry, ledger_seal};
use crate::{Database, Result, Txn};

/// The kind of an entry whose amount is a discount given.
pub const CONFIRMATION: &str = "confirmation";
/// The kind of an entry whose amount, a negative one, is a discount reversed.
pub const REFUND: &str = "refund";

/// The right to add entries at one time. Take it after every other lock, since a reader waits for whoever holds it.
pub struct Entries<'t> {
    txn: &'t Txn,
    pub time: DateTime<Utc>,
}

impl<'t> Entries<'t> {
    pub async fn begin(txn: &'t Txn) -> Result<Self> {
        sql::lock_shared(txn, LockSpace::Ledger).await?;
        Ok(Self { txn, time: ledger_time(txn).await? })
    }

    /// Adds an entry for each allocation of each line: a refund's, if there is a `refund_id`.
    pub async fn add(
        self,
        order: &Redemption,
        refund_id: Option<&str>,
        lines: Vec<(&str, &[Allocation])>,
    ) -> Result<()> {
        let shops: HashMap<&str, Option<&str>> =
            order.cart.lines.iter().map(|line| (line.id.as_str(), line.shop())).collect();
        let (kind, sign) = if refund_id.is_some() { (REFUND, -1) } else { (CONFIRMATION, 1) };
        // 40 random bits keep writers apart, and the 22 below them keep one writer's entries in order.
        let first_id = first_id_at(self.time).as_u128() | (Uuid::new_v4().as_u128() & (((1 << 40) - 1) << 22));
        let mut rows = Vec::new();
        for (line_id, allocations) in lines {
            for share in allocations {
                rows.push(ledger_entry::Model {
                    id: Uuid::from_u128(first_id + rows.len() as u128),
                    kind: kind.to_owned(),
                    occurred_at: self.time,
                    order_id: order.order_id.clone(),
                    redemption_id: order.id,
                    refund_id: refund_id.map(String::from),
                    line_id: line_id.to_owned(),
                    shop_id: shops.get(line_id).copied().flatten().map(String::from),
                    template_id: share.template_id,
                    coupon_id: share.coupon_id.ok_or(DbErr::Type("a held discount has no coupon".to_owned()))?,
                    funder: share.funder.as_ref().to_owned(),
                    currency: order.cart.currency.as_str().to_owned(),
                    amount: sign * share.amount,
                });
            }
        }
        Ok(sql::insert(self.txn, rows).await?)
    }
}

/// Waits for the writers of the moment, and returns a time before which the ledger is complete for good.
pub async fn seal(db: &Database) -> Result<DateTime<Utc>> {
    db.write(|txn| async move {
        sql::lock(&txn, LockSpace::Ledger, &[]).await?;
        // Past every entry so far, even one written in this same microsecond.
        let time = ledger_time(&txn).await? + chrono::TimeDelta::microseconds(1);
        let seal = Expr::val(time.timestamp_micros());
        ledger_seal::Entity::update_many().col_expr(ledger_seal::Column::SealedAtMicros, seal).exec(&txn).await?;
        Ok(time)
    })
    .await
}

/// The database's clock, which all processes share, but never a time behind the seal.
async fn ledger_time(txn: &Txn) -> Result<DateTime<Utc>> {
    let clock = if sql::is_postgres(txn) { Expr::cust("clock_timestamp()") } else { Expr::val(crate::now()) };
    let read = ledger_seal::Entity::find().select_only().column(ledger_seal::Column::SealedAtMicros).expr(clock);
    let (sealed, now): (i64, DateTime<Utc>) =
        read.into_tuple().one(txn).await?.ok_or(DbErr::RecordNotFound("ledger_seal".to_owned()))?;
    Ok(now.max(DateTime::from_timestamp_micros(sealed).unwrap_or_default()))
}

/// The lowest id of an entry at that time. It is a UUIDv7 with the microseconds after the milliseconds, so that one
/// index serves both cursors and time ranges.
pub fn first_id_at(time: DateTime<Utc>) -> Uuid {
    const VERSION_AND_VARIANT: u128 = 0x7 << 76 | 0b10 << 62;
    let micros = u128::try_from(time.timestamp_micros()).unwrap_or_default();
    Uuid::from_u128((micros / 1000) << 80 | (micros % 1000) << 64 | VERSION_AND_VARIANT)
}
