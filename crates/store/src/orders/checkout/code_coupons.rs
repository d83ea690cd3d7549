//! What customers have already of the templates that a hold may issue from: those of their codes, and automatic ones
//! with a limit.

use db::shards::locking::RowLock;
use db::sql;
use db::sql::{Pending, Reads, Results};
use domain::id::TemplateId;
use domain::offers::coupon::CouponStatus;
use domain::orders::checkout::Snapshot;
use sea_orm::sea_query::{Expr, Query};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, ExprTrait, FromQueryResult, QueryFilter, QuerySelect, QueryTrait, Select,
};
use serde::Deserialize;
use uuid::Uuid;

use super::MAX_GROUP_SIZE;
use crate::offers::coupons;
use crate::offers::tables::coupon::{Column, Entity, Model};
use crate::{Reader, Result};

pub(super) struct CodeCoupons {
    owners: Vec<(String, TemplateId)>,
    counts: Pending<Count>,
    usable: Pending<Model>,
}

#[derive(Deserialize, FromQueryResult)]
struct Count {
    customer_id: String,
    template_id: Uuid,
    coupons: i64,
}

/// How many coupons of each of the templates count against each of the customers' limits, where any do.
pub(super) fn select_counts(
    sql: &impl Reader,
    customers: Vec<String>,
    template_ids: Vec<TemplateId>,
) -> Select<Entity> {
    let owned = coupons::counting_against_limit(coupons::select_owned(sql, customers, template_ids));
    let counts = owned
        .select_only()
        .columns([Column::CustomerId, Column::TemplateId])
        .expr_as(Expr::cust("count(*)"), "coupons");
    counts.group_by(Column::CustomerId).group_by(Column::TemplateId)
}

impl CodeCoupons {
    /// `typed` are the templates of the codes, and `lock` is taken on the coupons that those could use.
    pub fn read(
        sql: &impl Reader,
        reads: &mut Reads,
        owners: Vec<(String, TemplateId)>,
        typed: impl IntoIterator<Item = TemplateId>,
        lock: Option<RowLock>,
    ) -> Self {
        let customers = sql::nonempty(owners.iter().map(|(customer_id, _)| customer_id.clone()));
        let template_ids = sql::distinct(owners.iter().map(|(_, id)| *id));
        let counts = reads.add(customers.clone().map(|customers| select_counts(sql, customers, template_ids)));
        let owned =
            customers.zip(sql::nonempty(typed)).map(|(who, ids)| coupons::select_owned(sql, who, ids).select_only());
        let theirs = sql::placed_by(sql, Column::CustomerId, owners.iter().map(|(id, _)| id.clone()));
        let usable = reads.add_locking(owned.map(|owned| first_usable(sql, owned).filter(theirs)), lock);
        Self { owners, counts, usable }
    }

    pub fn add_to(self, snapshot: &mut Snapshot, results: &Results) -> Result<()> {
        snapshot.owned.extend(self.owners.into_iter().map(|owner| (owner, 0)));
        for count in results.rows(self.counts)? {
            let owner = (count.customer_id, count.template_id.into());
            snapshot.owned.entry(owner).and_modify(|owned| *owned = count.coupons);
        }
        for row in results.rows(self.usable)? {
            snapshot.coupons.insert(row.id.into(), coupons::from_row(row)?);
        }
        Ok(())
    }
}

/// Those that expire first: enough for every order of a group to be the same customer's.
fn first_usable(sql: &impl Reader, owned: Select<Entity>) -> Select<Entity> {
    let now = sql.now();
    let is_free =
        Condition::any().add(Column::Status.eq(CouponStatus::Available.as_ref())).add(Column::HeldUntil.lte(now));
    let rank = Expr::cust("row_number() OVER (PARTITION BY customer_id, template_id ORDER BY expires_at, id)");
    let ranked = owned.column(Column::Id).expr_as(rank, "rank").filter(is_free).filter(Column::ExpiresAt.gt(now));
    let mut first = Query::select();
    first
        .column("id")
        .from_subquery(ranked.into_query(), "ranked")
        .and_where(Expr::col("rank").lte(MAX_GROUP_SIZE as i64));
    Entity::find().filter(sql::any_selected(sql, Column::Id, first))
}
