//! Reading the coupons that count against the limits of customers and of their identities.

use chrono::{DateTime, TimeDelta, Utc};
use db::sql::{Pending, Reads, Results};
use db::{Reader, sql};
use domain::id::{IdentityHash, TemplateId};
use domain::offers::limits::{Claimant, Taking, Takings};
use domain::offers::template::Template;
use sea_orm::sea_query::{Expr, ExprTrait};
use sea_orm::{ColumnTrait, EntityTrait, FromQueryResult, QueryFilter, QuerySelect, Select};
use serde::Deserialize;
use uuid::Uuid;

use crate::Result;
use crate::offers::coupons;
use crate::offers::tables::{coupon, coupon_identity};

/// Whose takings to read, of which templates.
#[derive(Clone, Default)]
pub struct Wanted {
    pub(crate) customers: Vec<String>,
    pub(crate) identities: Vec<IdentityHash>,
    pub(crate) templates: Vec<TemplateId>,
    /// Whether the customers' coupons do not tell all, so that their orders must be read too.
    pub(crate) needs_orders: bool,
    since: Option<DateTime<Utc>>,
}

impl Wanted {
    /// It adds nothing for a template that has no limit for each customer.
    pub fn add(&mut self, template: &Template, claimant: Claimant, now: DateTime<Utc>) {
        if !template.terms.has_customer_limits() {
            return;
        }
        let is_new = |id: &&str| self.customers.last().is_none_or(|last| last != id);
        self.customers.extend(claimant.customer_id.filter(is_new).map(String::from));
        self.identities.extend(claimant.identities);
        self.templates.extend(template.campaign_ids());
        self.needs_orders |= template.terms.per_customer_budget.is_some() || !template.campaign.is_empty();
        // The clock is read again when the limit is judged, and may have been put back a little by then.
        self.reach_back_to(Some(template.terms.limits_count_from(now - TimeDelta::hours(1))));
    }

    pub fn merge(&mut self, other: &Self) {
        self.customers.extend_from_slice(&other.customers);
        self.identities.extend(&other.identities);
        self.templates.extend(&other.templates);
        self.needs_orders |= other.needs_orders;
        self.reach_back_to(other.since);
    }

    fn reach_back_to(&mut self, time: Option<DateTime<Utc>>) {
        self.since = self.since.into_iter().chain(time).min();
    }

    pub fn templates(&self) -> Vec<TemplateId> {
        sql::distinct(self.templates.iter().copied())
    }

    pub(crate) fn since(&self) -> DateTime<Utc> {
        self.since.unwrap_or_default()
    }

    /// With a place for each who is wanted.
    fn nothing_taken(&self) -> Takings {
        Takings {
            templates: self.templates.iter().copied().collect(),
            of_customers: self.customers.iter().map(|id| (id.clone(), Vec::new())).collect(),
            of_identities: self.identities.iter().map(|identity| (*identity, Vec::new())).collect(),
        }
    }
}

#[derive(Deserialize, FromQueryResult)]
pub(crate) struct Owned {
    pub customer_id: String,
    pub id: Uuid,
    pub template_id: Uuid,
    pub created_at: DateTime<Utc>,
}

impl Owned {
    pub fn add_to(self, takings: &mut Takings) {
        let taking = Taking::of_coupon(self.template_id.into(), self.id.into(), self.created_at);
        takings.of_customers.entry(self.customer_id).or_default().push(taking);
    }
}

pub(crate) fn select_owned(
    sql: &impl Reader,
    customers: Vec<String>,
    templates: Vec<TemplateId>,
) -> Select<coupon::Entity> {
    use coupon::Column::{CreatedAt, CustomerId, Id, TemplateId};
    let owned = coupons::counting_against_limit(coupons::select_owned(sql, customers, templates));
    owned.select_only().columns([CustomerId, Id, TemplateId, CreatedAt])
}

pub(crate) struct PendingCoupons {
    owned: Pending<Owned>,
    claimed: Pending<coupon_identity::Model>,
}

impl PendingCoupons {
    pub fn read(sql: &impl Reader, reads: &mut Reads, wanted: &Wanted) -> Self {
        let owned = sql::nonempty(wanted.customers.iter().cloned()).map(|customers| {
            select_owned(sql, customers, wanted.templates()).filter(coupon::Column::CreatedAt.gte(wanted.since()))
        });
        let claimed = sql::nonempty(wanted.identities.iter().copied()).map(|identities| {
            use coupon_identity::{Column, Entity};
            let of_templates = sql::without_index(sql::any_id(sql, Column::TemplateId, wanted.templates()));
            // A subquery and not a join, so that every plan reads by primary key.
            let status = "(SELECT status FROM coupons WHERE id = coupon_identities.coupon_id \
                          AND customer_id = coupon_identities.customer_id)";
            (Entity::find().filter(sql::any_id(sql, Column::Identity, identities)))
                .filter(of_templates)
                .filter(Expr::cust(status).ne("revoked"))
        });
        Self { owned: reads.add(owned), claimed: reads.add(claimed) }
    }

    pub fn takings(self, wanted: &Wanted, results: &Results) -> Result<Takings> {
        let mut takings = wanted.nothing_taken();
        results.rows(self.owned)?.into_iter().for_each(|owned| owned.add_to(&mut takings));
        for row in results.rows(self.claimed)? {
            let taking = Taking::of_coupon(row.template_id.into(), row.coupon_id.into(), row.created_at);
            takings.of_identities.entry(row.identity.into()).or_default().push(taking);
        }
        Ok(takings)
    }
}
