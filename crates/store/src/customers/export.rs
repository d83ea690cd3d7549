//! What is stored about a customer, as JSON. Orders, refunds and amendments can be megabytes each, so they are read a few at a time.

use db::sql;
use domain::customers::CustomerData;
use domain::id::IdentityHash;
use domain::orders::refund::Refund;
use domain::page::Limit;
use futures_util::{Stream, StreamExt, stream};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};
use serde::Serialize;
use uuid::Uuid;

use crate::automations::progress;
use crate::discovery::{check_ins, follows, likes};
use crate::identity::former_ids;
use crate::offers::tables::{code, coupon, coupon_identity};
use crate::offers::{codes, coupons};
use crate::orders::redemptions;
use crate::orders::redemptions::contents::BYTES_AS_A_REPLY;
use crate::orders::tables::{amendment, redemption, refund};
use crate::{Database, Reader, Result, paging};

const MAX_LISTED: u64 = Limit::CUSTOMER_DATA.get() as u64;

enum Part {
    Text(String),
    Orders(Vec<Uuid>),
    Refunds(Vec<(Uuid, String)>),
    Amendments(Vec<(Uuid, String)>),
}

/// The parts of one [`CustomerData`].
pub async fn read(db: Database, customer_id: &str) -> Result<impl Stream<Item = Result<String>> + use<>> {
    let customer_id = &former_ids::account_of(&db, customer_id).await?;
    let own = redemption::Entity::find().filter(redemption::Column::CustomerId.eq(customer_id)).select_only();
    let own = own.column(redemption::Column::Id).expr(paging::size_in_sql(BYTES_AS_A_REPLY));
    let orders: Vec<(Uuid, i64)> =
        own.order_by_desc(redemption::Column::Id).limit(MAX_LISTED).into_tuple().all(&db).await?;
    let of_orders = sql::any_id(&db, refund::Column::RedemptionId, orders.iter().map(|(id, _)| *id));
    let own = refund::Entity::find().filter(of_orders).select_only();
    let own = own
        .columns([refund::Column::RedemptionId, refund::Column::RefundId])
        .expr(paging::size_in_sql("octet_length(reply)"));
    let refunds: Vec<(Uuid, String, i64)> =
        own.order_by_desc(refund::Column::CreatedAt).limit(MAX_LISTED).into_tuple().all(&db).await?;
    let amendments = {
        use amendment::Column::{AmendmentId, CreatedAt, RedemptionId};
        let own = amendment::Entity::find()
            .filter(sql::any_id(&db, RedemptionId, orders.iter().map(|(id, _)| *id)))
            .select_only();
        let own = own.columns([RedemptionId, AmendmentId]).expr(paging::size_in_sql("octet_length(reply)"));
        own.order_by_desc(CreatedAt).limit(MAX_LISTED).into_tuple::<(Uuid, String, i64)>().all(&db).await?
    };
    let mut rest = read_the_small_lists(&db, customer_id).await?;
    rest.is_complete &= orders.len().max(refunds.len()).max(amendments.len()) < MAX_LISTED as usize;

    let text = |text: &str| [Part::Text(text.to_owned())];
    let [refunds, amendments] =
        [refunds, amendments].map(|all| all.into_iter().map(|(id, name, bytes)| ((id, name), bytes)));
    let parts = (text(r#"{"redemptions":["#).into_iter())
        .chain(paging::in_pages(orders).into_iter().map(Part::Orders))
        .chain(text(r#"],"refunds":["#))
        .chain(paging::in_pages(refunds).into_iter().map(Part::Refunds))
        .chain(text(r#"],"amendments":["#))
        .chain(paging::in_pages(amendments).into_iter().map(Part::Amendments))
        .chain(text(&serde_json::to_string(&rest)?.replacen('{', "],", 1)));
    let mut is_first_of_list = true;
    let written = stream::iter(parts).then(move |part| write(db.clone(), part));
    Ok(written.map(move |written| {
        let (is_of_items, text) = written?;
        let needs_comma = is_of_items && !is_first_of_list && !text.is_empty();
        is_first_of_list = !is_of_items || (is_first_of_list && text.is_empty());
        Ok(if needs_comma { format!(",{text}") } else { text })
    }))
}

/// Also says whether the text is items of a list. There are none if those holds have just been deleted.
async fn write(db: Database, part: Part) -> Result<(bool, String)> {
    Ok(match part {
        Part::Text(text) => (false, text),
        Part::Orders(ids) => {
            let orders = redemption::Entity::find().filter(sql::any_id(&db, redemption::Column::Id, ids));
            let (rows, now) = (orders.order_by_desc(redemption::Column::Id).all(&db).await?, db.now());
            (true, items(rows.iter().map(|row| redemptions::from_row(row, now)))?)
        }
        Part::Amendments(keys) => {
            use amendment::Column::{AmendmentId, CreatedAt, RedemptionId, Reply};
            let is = |(id, name): (Uuid, String)| RedemptionId.eq(id).and(AmendmentId.eq(name));
            let these =
                amendment::Entity::find().filter(keys.into_iter().map(is).fold(Condition::any(), Condition::add));
            (
                true,
                these
                    .order_by_desc(CreatedAt)
                    .select_only()
                    .column(Reply)
                    .into_tuple::<String>()
                    .all(&db)
                    .await?
                    .join(","),
            )
        }
        Part::Refunds(keys) => {
            let is =
                |(id, name): (Uuid, String)| refund::Column::RedemptionId.eq(id).and(refund::Column::RefundId.eq(name));
            let refunds =
                refund::Entity::find().filter(keys.into_iter().map(is).fold(Condition::any(), Condition::add));
            let rows = refunds.order_by_desc(refund::Column::CreatedAt).all(&db).await?;
            (true, items(rows.iter().map(|row| Ok(serde_json::from_str::<Refund>(&row.reply)?)))?)
        }
    })
}

fn items(items: impl Iterator<Item = Result<impl Serialize>>) -> Result<String> {
    Ok(items.map(|item| Ok(serde_json::to_string(&item?)?)).collect::<Result<Vec<_>>>()?.join(","))
}

async fn read_the_small_lists(sql: &impl Reader, customer_id: &str) -> Result<CustomerData> {
    let now = sql.now();
    let own = coupons::select(None, now).filter(coupon::Column::CustomerId.eq(customer_id));
    let coupon_rows = own.order_by_desc(coupon::Column::Id).limit(MAX_LISTED).all(sql).await?;
    let used = sql::any_id(sql, code::Column::Id, coupon_rows.iter().filter_map(|row| row.source_id))
        .or(Expr::cust("uses_before > 0"))
        .and(code::Column::UsedBy.eq(customer_id));
    let own = code::Entity::find().filter(used.or(code::Column::CustomerId.eq(customer_id)));
    let code_rows = own.order_by_desc(code::Column::Id).limit(MAX_LISTED).all(sql).await?;
    let follows = follows::list(sql, customer_id, follows::Filter::default(), None, Limit::CUSTOMER_DATA).await?;
    let likes = likes::of_customer(sql, customer_id, None, None, Limit::CUSTOMER_DATA).await?;
    let rewards = progress::rewards_of(sql, customer_id, MAX_LISTED).await?;
    let mut progress = progress::read(sql, crate::ShopScope::Everything, customer_id).await?;
    progress.retain(|it| it.has_begun());
    Ok(CustomerData {
        customer_id: customer_id.to_owned(),
        former_ids: former_ids::of_account(sql, customer_id).await?,
        is_complete: ![coupon_rows.len(), code_rows.len(), likes.data.len(), rewards.len()]
            .contains(&(MAX_LISTED as usize)),
        coupons: coupon_rows.into_iter().map(|row| Ok(coupons::from_row(row)?.at(now))).collect::<Result<_>>()?,
        redemptions: Vec::new(),
        refunds: Vec::new(),
        amendments: Vec::new(),
        identities: identities_of(sql, customer_id).await?,
        codes: codes::search::view(sql, code_rows.into_iter().map(codes::from_row).collect()).await?,
        rewards,
        progress,
        assignments: crate::reporting::uplift::assignments_of(sql, customer_id).await?,
        follows: follows.data,
        likes: likes.data,
        check_ins: check_ins::calendar(sql, customer_id).await?.days().rev().collect(),
    })
}

async fn identities_of(sql: &impl Reader, customer_id: &str) -> Result<Vec<IdentityHash>> {
    let claimed =
        coupon_identity::Entity::find().filter(coupon_identity::Column::CustomerId.eq(customer_id)).all(sql).await?;
    let of_orders =
        redemptions::identities::of_customer(sql, customer_id).await?.into_iter().flat_map(|(_, it)| it.identities);
    Ok(sql::distinct(of_orders.chain(claimed.into_iter().map(|row| row.identity.into()))))
}
