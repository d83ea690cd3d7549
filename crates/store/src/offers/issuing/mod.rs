//! Issuing coupons outside an order. Claims, grants and files all come through here.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use db::sql;
use db::sql::{ByHand, Writes};
use domain::Refusal;
use domain::events::event::Announcement;
use domain::files::grant::Grant;
use domain::id::TemplateId;
use domain::offers::coupon::{Coupon, CouponBatch, CouponRecord, CouponSource};
use domain::offers::issuing::Allotment;
use domain::offers::template::{Template, TemplateStatus};
use sea_orm::sea_query::Expr;
use sea_orm::{QuerySelect, Value};
use uuid::Uuid;

use crate::identity::former_ids::Accounts;
use crate::offers::tables::coupon;
use crate::offers::templates::counters::Moves;
use crate::offers::{announce, coupons, templates};
use crate::platform::outbox;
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

    /// [`Issuer::issue`] for a caller who has resolved former ids, or has more to write in the same round trip. Write it
    /// before issuing again.
    pub async fn plan(&mut self, source: CouponSource, source_id: Option<Uuid>, customers: &[&str]) -> Result<Issue> {
        self.plan_marked(source, source_id, customers, &[]).await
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
        let accounts = Accounts::read(self.txn, customers.iter().copied()).await?;
        let customers = Vec::from_iter(customers.iter().map(|id| accounts.resolve(id)));
        self.plan_marked(source, source_id, &customers, grant_ids).await?.write(self.txn).await
    }

    async fn plan_marked(
        &mut self,
        source: CouponSource,
        source_id: Option<Uuid>,
        customers: &[&str],
        grant_ids: &[&str],
    ) -> Result<Issue> {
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
        let mut writes = Writes::default();
        if !batch.coupons.is_empty() {
            writes = inserting(self.txn, &batch, source_id, self.template.reminder_of(expires_at))?;
            let reached = self.count(&mut writes, [(self.now, batch.coupons.len() as i64)])?;
            let announcements = [Announcement::CouponsIssued(batch)].into_iter().chain(reached);
            let row = |announcement| outbox::row(self.txn, &announcement, self.txn.trace_parent());
            writes.insert(announcements.map(row).collect::<Result<_>>()?);
        }
        let outcomes = verdicts.into_iter().filter_map(|verdict| verdict.map(|()| coupons.next()).transpose());
        Ok(Issue { outcomes: outcomes.collect(), writes })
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
        let mut writes = Writes::default();
        self.count(&mut writes, coupons.iter().map(|coupon| (coupon.created_at, -1)))?;
        Ok(writes.run(self.txn).await?)
    }

    /// Moves the counts of the coupons that were issued at some times, and gives the events of the limits that this reaches.
    fn count(
        &mut self,
        writes: &mut Writes,
        changes: impl IntoIterator<Item = (DateTime<Utc>, i64)>,
    ) -> Result<Vec<Announcement>> {
        let mut moves = Moves::default();
        for (time, change) in changes {
            moves.issue(self.template.id, time, change);
            self.template.issued += change;
        }
        let reached = moves.write(writes, self.txn, |_| Some(&self.template))?;
        reached.into_iter().map(|(name, template)| announce::of_template(self.txn, name, template)).collect()
    }
}

/// Coupons that have been decided, and are yet to be written.
#[must_use]
pub struct Issue {
    pub outcomes: Vec<Result<Coupon, Refusal>>,
    pub writes: Writes,
}

impl Issue {
    pub async fn write(self, txn: &Txn) -> Result<Vec<Result<Coupon, Refusal>>> {
        self.writes.run(txn).await?;
        Ok(self.outcomes)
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
    let is_counted = limit_may_be_reached && !customers.is_empty() && template.admit_to_wallet(source, now).is_ok();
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
fn inserting(
    txn: &Txn,
    batch: &CouponBatch,
    source_id: Option<Uuid>,
    remind_at: Option<DateTime<Utc>>,
) -> Result<Writes> {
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
        return Ok(writes);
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
    Ok(Writes::starting_with(ByHand { table: "coupons", text, values, rows: batch.coupons.len() }))
}
