//! What quotes must know of their customers, for many quotes at once.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use db::{Reader, sql};
use domain::id::TemplateId;
use domain::offers::coupon::CouponStatus;
use domain::offers::limits::Taking;
use domain::orders::checkout::WalletCoupon;
use sea_orm::sea_query::{Expr, UnionType};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select,
};
use uuid::Uuid;

use crate::identity::former_ids::Accounts;
use crate::identity::tables::merged_customer;
use crate::offers::tables::coupon::{Column, Entity};
use crate::offers::{coupons, takings};
use crate::{Database, Result};

/// A quote weighs this many of a wallet's available coupons, those that expire first.
const MAX_WALLET_COUPONS: usize = 1000;
/// Customers who have more than this together are read one by one.
const MAX_COUPONS_READ_TOGETHER: usize = 8192;

pub struct CustomerQuery {
    pub customer_id: String,
    /// Automatic templates with a limit for each customer.
    pub limited: Vec<TemplateId>,
}

pub struct CustomerFacts {
    /// If the id is a former one. Ask again about this.
    pub account: Option<String>,
    pub wallet: Vec<WalletCoupon>,
    /// The coupons that count against those limits.
    pub owned: Vec<Taking>,
}

/// The columns of [`with_columns`]. The last is the time of issue, for a coupon that counts against a limit.
type Row = (String, Uuid, Uuid, DateTime<Utc>, DateTime<Utc>, bool, Option<DateTime<Utc>>);

/// One answer for each query, from one statement.
pub async fn customers_to_quote(db: &Database, queries: &[&CustomerQuery]) -> Result<Vec<CustomerFacts>> {
    let customers = sql::distinct(queries.iter().map(|query| query.customer_id.clone()));
    let limited = sql::nonempty(queries.iter().flat_map(|query| query.limited.iter().copied()));
    let available = coupons::having(Some(CouponStatus::Available), db.now());
    let counted = limited.map(|ids| sql::any_id(db, Column::TemplateId, ids).and(coupons::counts_against_limit()));
    let theirs = Entity::find().filter(sql::any_of(db, Column::CustomerId, customers));
    let wanted = theirs.filter(Condition::any().add(available.clone()).add_option(counted));
    let (mut wanted, ids) = (with_columns(wanted, available), || queries.iter().map(|query| &*query.customer_id));
    // A former id shows as a row with no coupon, so that the rest need no second read. Shards take no such union.
    if let Some(former) = Accounts::select(db, ids()).filter(|_| !db.is_sharded()) {
        let (none, now) = (Expr::val(Uuid::nil()), Expr::val(db.now()));
        let blanks = [none.clone(), none, now.clone(), now.clone(), Expr::val(false), now];
        let former = former.select_only().column(merged_customer::Column::CustomerId).exprs(blanks);
        QueryTrait::query(&mut wanted).union(UnionType::All, former.into_query());
    }
    let rows: Vec<Row> = sql::tuples_by_key(db, wanted.limit(MAX_COUPONS_READ_TOGETHER as u64)).await?;
    let may_have_former =
        db.is_sharded() || rows.len() == MAX_COUPONS_READ_TOGETHER || rows.iter().any(|(_, id, ..)| id.is_nil());
    let accounts = Accounts::read(db, ids().filter(|_| may_have_former)).await?;
    if rows.len() == MAX_COUPONS_READ_TOGETHER {
        let mut all = Vec::with_capacity(queries.len());
        for query in queries {
            all.push(read_alone(db, query, &accounts).await?);
        }
        return Ok(all);
    }

    let mut by_customer: HashMap<&str, Vec<&Row>> = HashMap::with_capacity(queries.len());
    rows.iter().for_each(|row| by_customer.entry(&row.0).or_default().push(row));
    let facts = |CustomerQuery { customer_id, limited }: &CustomerQuery| {
        let own = || by_customer.get(&**customer_id).into_iter().flatten().copied();
        let counted = |&(_, id, template_id, .., issued_at): &Row| {
            Some(Taking::of_coupon(template_id.into(), id.into(), issued_at?))
                .filter(|it| limited.contains(&it.template_id))
        };
        CustomerFacts {
            account: accounts.get(customer_id).map(String::from),
            wallet: wallet_among(own()),
            owned: own().filter_map(counted).collect(),
        }
    };
    Ok(queries.iter().copied().map(facts).collect())
}

async fn read_alone(
    db: &Database,
    CustomerQuery { customer_id, limited }: &CustomerQuery,
    accounts: &Accounts,
) -> Result<CustomerFacts> {
    let available = coupons::having(Some(CouponStatus::Available), db.now());
    let own = Entity::find().filter(Column::CustomerId.eq(customer_id)).filter(available.clone());
    let first = own.order_by_asc(Column::ExpiresAt).order_by_asc(Column::Id).limit(MAX_WALLET_COUPONS as u64);
    let rows: Vec<Row> = sql::tuples_by_key(db, with_columns(first, available)).await?;
    let owned = takings::select_owned(db, vec![customer_id.clone()], limited.clone());
    let owned: Vec<(String, Uuid, Uuid, DateTime<Utc>)> = sql::tuples_by_key(db, owned).await?;
    Ok(CustomerFacts {
        account: accounts.get(customer_id).map(String::from),
        wallet: wallet_among(rows.iter()),
        owned: owned
            .into_iter()
            .map(|(_, id, template_id, at)| Taking::of_coupon(template_id.into(), id.into(), at))
            .collect(),
    })
}

fn with_columns(coupons: Select<Entity>, available: Condition) -> Select<Entity> {
    let columns = [Column::CustomerId, Column::Id, Column::TemplateId, Column::ValidFrom, Column::ExpiresAt];
    coupons
        .select_only()
        .columns(columns)
        .expr(Expr::from(available))
        .expr(Expr::case(coupons::counts_against_limit(), Column::CreatedAt.into_expr()))
}

fn wallet_among<'r>(rows: impl Iterator<Item = &'r Row>) -> Vec<WalletCoupon> {
    let if_available = |&(_, id, template_id, valid_from, expires_at, is_available, _): &Row| {
        is_available.then(|| WalletCoupon { id: id.into(), template_id: template_id.into(), valid_from, expires_at })
    };
    let mut wallet = Vec::from_iter(rows.filter_map(if_available));
    wallet.sort_unstable_by_key(|coupon| (coupon.expires_at, coupon.id));
    wallet.truncate(MAX_WALLET_COUPONS);
    wallet
}
