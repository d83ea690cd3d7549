//! Issuing coupons outside an order. Claims, grants and files all come through here.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, NaiveDate, Utc};
use db::sql;
use db::sql::Writes;
use domain::Refusal;
use domain::events::event::Announcement;
use domain::files::grant::Grant;
use domain::id::TemplateId;
use domain::offers::coupon::{Coupon, CouponBatch, CouponRecord, CouponSource};
use domain::offers::issuing::Allotment;
use domain::offers::template::{Template, TemplateStatus};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, Value};
use uuid::Uuid;

use crate::offers::tables::{coupon, template};
use crate::offers::{announce, coupons, templates};
use crate::platform::cache_marks::MarkKind;
use crate::platform::{cache_marks, outbox};
use crate::{Reader, Result, Txn};

/// A locked template. While it exists, nobody else can issue the template or change it.
pub struct Issuer<'t> {
    txn: &'t Txn,
    template: Template,
    now: DateTime<Utc>,
}

impl<'t> Issuer<'t> {
    pub async fn lock(txn: &'t Txn, template_id: TemplateId) -> Result<Self> {
        let template = templates::lock(txn, template_id).await?;
        // The clock is read after the wait for the lock, so that waiting cannot carry a claim past the end.
        Ok(Self { txn, template, now: txn.now() })
    }

    pub fn template(&self) -> &Template {
        &self.template
    }

    pub fn status(&self) -> TemplateStatus {
        self.template.status_at(self.now)
    }

    /// Issues a coupon to each customer in turn, for as long as the rules allow, and gives each one's outcome.
    /// `source_id` is the distribution or the code behind them.
    pub async fn issue(
        &mut self,
        source: CouponSource,
        source_id: Option<Uuid>,
        customers: &[&str],
    ) -> Result<Vec<Result<Coupon, Refusal>>> {
        self.issue_marked(source, source_id, customers, &[]).await
    }

    /// [`Issuer::issue`] for grants that have no coupon yet. Each coupon keeps its grant's id.
    pub async fn issue_grants(&mut self, grants: &[&Grant]) -> Result<Vec<Result<Coupon, Refusal>>> {
        let (customers, ids): (Vec<_>, Vec<_>) =
            grants.iter().map(|grant| (grant.customer_id.as_str(), grant.id.as_str())).unzip();
        self.issue_marked(CouponSource::Grant, None, &customers, &ids).await
    }

    async fn issue_marked(
        &mut self,
        source: CouponSource,
        source_id: Option<Uuid>,
        customers: &[&str],
        grant_ids: &[&str],
    ) -> Result<Vec<Result<Coupon, Refusal>>> {
        let mut allotment = allotment(self.txn, &self.template, source, self.now, customers).await?;
        let verdicts: Vec<_> = customers.iter().map(|customer_id| allotment.take(customer_id)).collect();
        let of_winners = |texts: &[&str]| -> Vec<String> {
            texts
                .iter()
                .zip(&verdicts)
                .filter(|(_, verdict)| verdict.is_ok())
                .map(|(text, _)| (*text).to_owned())
                .collect()
        };
        let (valid_from, expires_at) = self.template.validity(self.now);
        let batch = CouponBatch {
            template_id: self.template.id,
            source,
            valid_from,
            expires_at,
            created_at: self.now,
            coupons: of_winners(customers)
                .into_iter()
                .map(|customer_id| (self.txn.new_id().into(), customer_id))
                .collect(),
            grant_ids: of_winners(grant_ids),
            shop_id: self.template.terms.shop_id.clone(),
        };
        let mut coupons = batch.iter().collect::<Vec<_>>().into_iter();
        if !batch.coupons.is_empty() {
            insert(self.txn, &batch, source_id, self.template.reminder_of(expires_at)).await?;
            let issued = batch.coupons.len() as i64;
            self.count(self.now.date_naive(), issued).await?;
            outbox::write(self.txn, &Announcement::CouponsIssued(batch), self.txn.trace_parent()).await?;
            for name in self.template.limits_just_reached(issued, 0) {
                announce::template(self.txn, name, &self.template).await?;
            }
        }
        Ok(verdicts.into_iter().filter_map(|verdict| verdict.map(|()| coupons.next()).transpose()).collect())
    }

    /// [`Issuer::issue`] for one customer, whose refusal is the error.
    pub async fn issue_one(
        &mut self,
        source: CouponSource,
        source_id: Option<Uuid>,
        customer_id: &str,
    ) -> Result<Coupon> {
        let outcome = self.issue(source, source_id, &[customer_id]).await?.pop();
        Ok(outcome.ok_or(sea_orm::DbErr::RecordNotInserted)??)
    }

    /// Gives back the stock of coupons that are revoked or voided.
    pub async fn take_back(&mut self, coupons: &[CouponRecord]) -> Result<()> {
        let mut days = BTreeMap::<NaiveDate, i64>::new();
        coupons.iter().for_each(|coupon| *days.entry(coupon.created_at.date_naive()).or_default() -= 1);
        for (day, change) in days {
            self.count(day, change).await?;
        }
        Ok(())
    }

    /// Moves the count of coupons that were issued on a day.
    async fn count(&mut self, day: NaiveDate, change: i64) -> Result<()> {
        let by_day = [self.template.id.0.into(), day.to_string().into(), change.into()];
        self.txn.execute_raw(sql::statement(self.txn, include_str!("count_day.sql"), by_day)).await?;
        let remaining_before = self.template.remaining();
        self.template.issued += change;
        template::Entity::update_many()
            .col_expr(template::Column::Issued, Expr::val(self.template.issued))
            .filter(template::Column::Id.eq(self.template.id.0))
            .exec(self.txn)
            .await?;
        cache_marks::leave(self.txn, &self.template, MarkKind::of_counting(remaining_before, self.template.remaining()))
            .await
    }
}

/// What these customers may be given. It is only binding while the template is locked.
pub async fn allotment(
    sql: &impl Reader,
    template: &Template,
    source: CouponSource,
    now: DateTime<Utc>,
    customers: &[&str],
) -> Result<Allotment> {
    let limit_may_be_reached = template.terms.per_customer_limit.is_some() && template.issued > 0;
    let is_counted = limit_may_be_reached && !customers.is_empty() && template.admit(source, now).is_ok();
    let owned = if is_counted { count_owned(sql, template.id, customers).await? } else { HashMap::new() };
    Ok(Allotment::new(template, source, now, owned))
}

/// How many of the template's coupons count against each customer's limit.
pub(crate) async fn count_owned(sql: &impl Reader, id: TemplateId, customers: &[&str]) -> Result<HashMap<String, i64>> {
    if sql.is_sharded() {
        let owned = coupons::select_owned(sql, customers.iter().map(|id| (*id).to_owned()).collect(), vec![id]);
        let counts = coupons::counting_against_limit(owned).select_only().column(coupon::Column::CustomerId);
        let counts = counts.expr(Expr::cust("count(*)")).group_by(coupon::Column::CustomerId);
        return Ok(sql::tuples_by_key(sql, counts).await?.into_iter().collect());
    }
    let (text, list): (_, Value) = if sql::is_postgres(sql) {
        let list: Vec<String> = customers.iter().map(|id| (*id).to_owned()).collect();
        (include_str!("count_owned.postgres.sql"), list.into())
    } else {
        (include_str!("count_owned.sqlite.sql"), serde_json::to_string(customers)?.into())
    };
    Ok(sql::rows(sql, text, [id.0.into(), list]).await?.into_iter().collect())
}

/// On one server, it is one prepared statement for any number of coupons.
async fn insert(
    txn: &Txn,
    batch: &CouponBatch,
    source_id: Option<Uuid>,
    remind_at: Option<DateTime<Utc>>,
) -> Result<()> {
    if txn.is_sharded() {
        let row = |coupon: Coupon| coupon::Model {
            id: coupon.id.0,
            template_id: coupon.template_id.0,
            customer_id: coupon.customer_id,
            status: coupon.status.as_ref().to_owned(),
            source: coupon.source.as_ref().to_owned(),
            source_id,
            grant_id: coupon.grant_id,
            held_until: None,
            status_after_hold: None,
            was_restored: false,
            remind_at,
            valid_from: coupon.valid_from,
            expires_at: coupon.expires_at,
            version: coupon.version,
            created_at: coupon.created_at,
        };
        let mut writes = Writes::default();
        writes.insert(batch.iter().map(row).collect());
        return Ok(writes.run(txn).await?);
    }
    let mut values: Vec<Value> = vec![
        batch.template_id.0.into(),
        batch.source.as_ref().into(),
        source_id.into(),
        batch.valid_from.into(),
        batch.expires_at.into(),
        batch.created_at.into(),
        remind_at.into(),
    ];
    let text = if sql::is_postgres(txn) {
        let (ids, customers): (Vec<Uuid>, Vec<String>) =
            batch.coupons.iter().map(|(id, customer)| (id.0, customer.clone())).unzip();
        values.extend([ids.into(), customers.into(), batch.grant_ids.clone().into()]);
        include_str!("insert.postgres.sql")
    } else {
        values.extend([serde_json::to_string(&batch.coupons)?.into(), serde_json::to_string(&batch.grant_ids)?.into()]);
        include_str!("insert.sqlite.sql")
    };
    txn.execute_raw(sql::statement(txn, text, values)).await?;
    Ok(())
}
