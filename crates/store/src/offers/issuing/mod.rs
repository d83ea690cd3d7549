//! Issuing coupons outside an order. Claims, grants and files all come through here.

mod statements;

use chrono::{DateTime, Utc};
use db::sql::Writes;
use domain::Refusal;
use domain::events::event::Announcement;
use domain::files::grant::Grant;
use domain::id::{CouponId, IdentityHash, TemplateId};
use domain::offers::coupon::{Coupon, CouponBatch, CouponRecord, CouponSource};
use domain::offers::issuing::Allotment;
use domain::offers::limits::{Claimant, Taking, Takings};
use domain::offers::particulars::Particulars;
use domain::offers::template::{Template, TemplateStatus};
use uuid::Uuid;

use self::statements::{inserting, owned_by};
use crate::identity::former_ids::{self, Accounts};
use crate::offers::assignments::List;
use crate::offers::coupons::own_codes;
use crate::offers::tables::coupon_identity;
use crate::offers::templates::counters::Moves;
use crate::offers::{announce, templates};
use crate::platform::outbox;
use crate::{Error, Reader, Result, Txn};

/// A locked template. While it exists, nobody else can issue the template or change it.
pub struct Issuer<'t> {
    txn: &'t Txn,
    template: Template,
    now: DateTime<Utc>,
    /// Of the coupons that it issues from here on.
    pub particulars: Particulars,
    /// For their events.
    pub source_name: Option<String>,
    /// For claims with identities: what those have had, which is partly in orders. It is read under the lock.
    pub known_takings: Option<Takings>,
}

impl<'t> Issuer<'t> {
    pub async fn lock(txn: &'t Txn, template_id: TemplateId) -> Result<Self> {
        let template = templates::lock(txn, template_id).await?;
        // The clock is read after the wait for the lock, so that waiting cannot carry a claim past the end.
        Ok(Self {
            txn,
            template,
            now: txn.now(),
            particulars: Particulars::default(),
            source_name: None,
            known_takings: None,
        })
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
    pub async fn plan(
        &mut self,
        source: CouponSource,
        source_id: Option<Uuid>,
        customers: &[Claimant<'_>],
    ) -> Result<Issue> {
        self.plan_marked(source, source_id, customers, &[]).await
    }

    /// [`Issuer::issue`] for grants that have no coupon yet. Each coupon keeps its grant's id.
    pub async fn issue_grants(&mut self, grants: &[&Grant]) -> Result<Vec<Result<Coupon, Refusal>>> {
        let mut outcomes = Vec::with_capacity(grants.len());
        for alike in grants.chunk_by(|this, that| this.particulars() == that.particulars()) {
            self.particulars = alike[0].particulars();
            let (customers, ids): (Vec<_>, Vec<_>) =
                alike.iter().map(|it| (it.customer_id.as_str(), it.id.as_str())).unzip();
            outcomes.extend(match self.issue_marked(CouponSource::Grant, None, &customers, &ids).await {
                // Nobody waits for the answer to a message, whose dates may have passed on the way.
                Err(Error::Invalid(_)) => vec![Err(Refusal::CouponExpired); alike.len()],
                issued => issued?,
            });
        }
        Ok(outcomes)
    }

    /// What counts against the claimants' limits of a template of this campaign.
    pub(crate) async fn takings(&self, template: &Template, claimants: &[Claimant<'_>]) -> Result<Takings> {
        match &self.known_takings {
            Some(known) => Ok(known.clone()),
            None => owned_by(self.txn, template, claimants).await,
        }
    }

    async fn issue_marked(
        &mut self,
        source: CouponSource,
        source_id: Option<Uuid>,
        customers: &[&str],
        grant_ids: &[&str],
    ) -> Result<Vec<Result<Coupon, Refusal>>> {
        let accounts = Accounts::read(self.txn, customers.iter().copied()).await?;
        let customers = Vec::from_iter(customers.iter().map(|id| accounts.resolve(id).into()));
        self.plan_marked(source, source_id, &customers, grant_ids).await?.write(self.txn).await
    }

    async fn plan_marked(
        &mut self,
        source: CouponSource,
        source_id: Option<Uuid>,
        customers: &[Claimant<'_>],
        grant_ids: &[&str],
    ) -> Result<Issue> {
        let (template, now) = (&self.template, self.now);
        let (valid_from, expires_at) = match template.admit_to_wallet(source, now) {
            Ok(()) => self.particulars.validity(template, now)?,
            Err(refusal) => {
                return Ok(Issue { outcomes: vec![Err(refusal); customers.len()], writes: Writes::default() });
            }
        };
        let list = List::read(self.txn, template, customers.iter().filter_map(|it| it.customer_id)).await?;
        let mut allotment =
            Allotment::new(template, source, now, self.takings(template, customers).await?, &list.sides);
        let verdicts: Vec<_> = customers.iter().map(|claimant| allotment.take(*claimant)).collect();
        let places = Vec::from_iter((0..customers.len()).filter(|place| verdicts[*place].is_ok()));
        let coupon_of =
            |place: &usize| (self.txn.new_id().into(), customers[*place].customer_id.unwrap_or_default().to_owned());
        let batch = CouponBatch {
            template_id: template.id,
            source,
            valid_from,
            expires_at,
            created_at: now,
            coupons: places.iter().map(coupon_of).collect(),
            grant_ids: places.iter().filter_map(|place| grant_ids.get(*place)).map(|id| (*id).to_owned()).collect(),
            codes: own_codes::fresh(self.txn, if self.particulars.with_code { places.len() } else { 0 }).await?,
            metadata: self.particulars.metadata.clone(),
            shop_id: template.terms.shop_id.clone(),
            about: Some(template.about_issue(source_id, self.source_name.clone())),
        };
        let mut identities = Vec::new();
        for (claimant, (id, _)) in places.iter().map(|place| customers[*place]).zip(&batch.coupons) {
            identities.extend(identity_rows(claimant, *id, template.id, now));
            self.known_takings.iter_mut().for_each(|it| it.add(claimant, Taking::of_coupon(template.id, *id, now)));
        }
        let mut coupons = batch.iter().collect::<Vec<_>>().into_iter();
        let mut writes = Writes::default();
        if !batch.coupons.is_empty() {
            writes = inserting(self.txn, &batch, source_id, self.template.reminder_of(expires_at))?;
            writes.insert(identities);
            let reached = self.count(&mut writes, [(self.now, batch.coupons.len() as i64)])?;
            let announcements = [Announcement::CouponsIssued(batch)].into_iter().chain(reached);
            let row = |announcement| outbox::row(self.txn, &announcement, self.txn.trace_parent());
            writes.insert(announcements.map(row).collect::<Result<_>>()?);
        }
        if self.template.terms.control_basis_points.is_some() {
            // Not those who came after the stock had gone, on either side.
            let was_considered = |(_, verdict): &(_, &Result<(), Refusal>)| **verdict != Err(Refusal::SoldOut);
            let assigned =
                customers.iter().zip(&verdicts).filter(was_considered).filter_map(|(claimant, _)| claimant.customer_id);
            list.add(self.txn, &mut writes, &self.template, assigned.collect()).await?;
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

    /// Puts a customer whom [`Issuer::issue_one`] refused on the control group's list, since that refusal undid its own transaction.
    pub async fn note_kept_from(&self, customer_id: &str) -> Result<()> {
        let (account, mut writes) = (former_ids::account_of(self.txn, customer_id).await?, Writes::default());
        if self.template.keeps_from(&account) {
            let list = List::read(self.txn, &self.template, [&*account].into_iter()).await?;
            list.add(self.txn, &mut writes, &self.template, vec![&account]).await?;
        }
        Ok(writes.run(self.txn).await?)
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
        let reached = moves.write(writes, self.txn, |id| Some(&self.template).filter(|it| it.id == id))?;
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

pub(crate) fn identity_rows(
    claimant: Claimant,
    id: CouponId,
    template_id: TemplateId,
    now: DateTime<Utc>,
) -> Vec<coupon_identity::Model> {
    let row = |identity: &IdentityHash| coupon_identity::Model {
        customer_id: claimant.customer_id.unwrap_or_default().to_owned(),
        coupon_id: id.0,
        identity: identity.0,
        template_id: template_id.0,
        created_at: now,
    };
    claimant.identities.iter().map(row).collect()
}

/// What each of these customers would be told in turn. It is only binding while the template is locked.
pub async fn predict(
    sql: &impl Reader,
    template: &Template,
    source: CouponSource,
    customers: &[&str],
) -> Result<Vec<Option<Refusal>>> {
    let claimants = Vec::from_iter(customers.iter().map(|id| Claimant::from(*id)));
    let sides = List::read(sql, template, customers.iter().copied()).await?.sides;
    let mut allotment = Allotment::new(template, source, sql.now(), owned_by(sql, template, &claimants).await?, &sides);
    Ok(claimants.into_iter().map(|claimant| allotment.take(claimant).err()).collect())
}
