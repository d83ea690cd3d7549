//! Which rows an order touches. They are found without locks, from facts that hardly ever change; when one has changed,
//! the plan finds its snapshot incomplete and the order starts again.

use chrono::{DateTime, Utc};
use db::sql;
use db::sql::Reads;
use domain::id::{CodeId, CouponId, RedemptionId, TemplateId};
use domain::offers::code::{FoundCodes, Typist};
use domain::offers::coupon::AfterHold;
use domain::offers::template::Template;
use domain::orders::checkout::{Hold, Named, RedemptionRecord};
use domain::orders::redemption::RedemptionStatus;
use sea_orm::{EntityTrait, FromQueryResult, QueryFilter, QuerySelect, QueryTrait, Select};
use serde::Deserialize;
use uuid::Uuid;

use super::current;
use super::use_keys::{self, UseKeys};
use crate::offers::codes;
use crate::offers::tables::{code, coupon};
use crate::orders::redemptions::price::BYTES_AS_A_REPLY;
use crate::orders::tables::{redemption, redemption_coupon};
use crate::platform::idempotency::Idempotency;
use crate::{Reader, Result, paging};

#[derive(Default)]
pub struct KeyQuery {
    pub redemption: Option<WantedRedemption>,
    /// The customer, and what they name.
    pub named: Option<(Typist, Named)>,
}

pub enum WantedRedemption {
    ById(RedemptionId),
    /// The one redemption of this order that has been neither replaced nor released.
    CurrentOf(String),
}

pub struct FoundKeys {
    pub redemption: Option<RedemptionKeys>,
    /// Those of the named coupons that are the customer's.
    pub coupons: Vec<(CouponId, TemplateId)>,
    pub codes: FoundCodes,
}

pub struct RedemptionKeys {
    pub id: RedemptionId,
    pub order_id: String,
    pub customer_id: String,
    /// As stored: a hold that has lapsed is `Held` until it has given back what it took.
    pub status: RedemptionStatus,
    pub expires_at: DateTime<Utc>,
    pub named: Named,
    /// About the size of its reply.
    pub bytes: usize,
    uses: Vec<UseKeys>,
}

#[derive(Deserialize, FromQueryResult)]
struct RedemptionRow {
    id: Uuid,
    order_id: String,
    customer_id: String,
    status: String,
    expires_at: DateTime<Utc>,
    named: String,
    bytes: i64,
}

#[derive(Deserialize, FromQueryResult)]
struct CouponRow {
    id: Uuid,
    template_id: Uuid,
    customer_id: String,
}

/// One round trip on one server, and one result for each query.
pub async fn find_keys(sql: &impl Reader, queries: &[&KeyQuery]) -> Result<Vec<Result<FoundKeys>>> {
    let (mut ids, mut order_ids) = (Vec::new(), Vec::new());
    for wanted in queries.iter().flat_map(|query| &query.redemption) {
        match wanted {
            WantedRedemption::ById(id) => ids.push(id.0),
            WantedRedemption::CurrentOf(order_id) => order_ids.push(order_id.clone()),
        }
    }
    let all_named = queries.iter().flat_map(|query| &query.named).map(|(_, named)| named);
    let coupon_ids: Vec<CouponId> = all_named.flat_map(|named| named.coupon_ids.clone()).collect();
    let typings: Vec<_> =
        queries.iter().flat_map(|query| &query.named).map(|(typist, named)| (typist, &named.codes[..])).collect();

    let mut reads = Reads::default();
    let with_ids = |ids| redemption::Entity::find().filter(sql::any_of(sql, redemption::Column::Id, ids));
    let by_id = reads.add(sql::nonempty(ids.clone()).map(with_ids).map(keys_of));
    let uses_by_id = sql::nonempty(ids).map(|ids| sql::any_of(sql, redemption_coupon::Column::RedemptionId, ids));
    let uses_by_id = reads.add(uses_by_id.filter(|_| !sql.is_sharded()).map(use_keys::select));
    let current = current::select(sql, order_ids).await?;
    let by_order = reads.add(current.clone().map(keys_of));
    let uses_by_order = reads.add(current.filter(|_| !sql.is_sharded()).map(|current| {
        let ids = current.select_only().column(redemption::Column::Id).into_query();
        use_keys::select(sql::any_selected(sql, redemption_coupon::Column::RedemptionId, ids))
    }));
    let coupons = reads.add(sql::nonempty(coupon_ids).map(|ids| {
        let columns = [coupon::Column::Id, coupon::Column::TemplateId, coupon::Column::CustomerId];
        let customer_ids = typings.iter().map(|(typist, _)| typist.customer_id.clone());
        (coupon::Entity::find().select_only().columns(columns).filter(sql::any_id(sql, coupon::Column::Id, ids)))
            .filter(sql::placed_by(sql, coupon::Column::CustomerId, customer_ids))
    }));
    let codes = reads.add(codes::typed::select(sql, &typings));

    let results = reads.run(sql).await?;
    let (by_id, by_order): (Vec<RedemptionRow>, Vec<RedemptionRow>) = (results.rows(by_id)?, results.rows(by_order)?);
    let keys = |rows: &[RedemptionRow]| rows.iter().map(|row| (row.id, row.customer_id.clone())).collect();
    let (uses_by_id, uses_by_order): (Vec<UseKeys>, Vec<UseKeys>) = match sql.is_sharded() {
        true => (use_keys::read_in_turn(sql, keys(&by_id)).await?, use_keys::read_in_turn(sql, keys(&by_order)).await?),
        false => (results.rows(uses_by_id)?, results.rows(uses_by_order)?),
    };
    let coupons: Vec<CouponRow> = results.rows(coupons)?;
    let mut codes = codes::typed::sort_out(sql, &typings, results.rows::<code::Model>(codes)?).await?.into_iter();
    let found = |query: &&KeyQuery| {
        let codes = query.named.as_ref().and_then(|_| codes.next()).unwrap_or_default();
        let redemption = match &query.redemption {
            None => None,
            Some(WantedRedemption::ById(id)) => by_id.iter().find(|row| row.id == id.0).zip(Some(&uses_by_id)),
            Some(WantedRedemption::CurrentOf(id)) => {
                by_order.iter().find(|row| row.order_id == *id).zip(Some(&uses_by_order))
            }
        };
        let redemption = redemption.map(|(row, uses)| RedemptionKeys::new(row, uses)).transpose()?;
        let Some((Typist { customer_id, .. }, named)) = &query.named else {
            return Ok(FoundKeys { redemption, coupons: Vec::new(), codes });
        };
        let own =
            coupons.iter().filter(|row| row.customer_id == *customer_id && named.coupon_ids.contains(&row.id.into()));
        let coupons = own.map(|row| (row.id.into(), row.template_id.into())).collect();
        Ok(FoundKeys { redemption, coupons, codes })
    };
    Ok(queries.iter().map(found).collect())
}

fn keys_of(redemptions: Select<redemption::Entity>) -> Select<redemption::Entity> {
    use redemption::Column::{CustomerId, ExpiresAt, Id, Named, OrderId, Status};
    let columns = redemptions.select_only().columns([Id, OrderId, CustomerId, Status, ExpiresAt, Named]);
    columns.expr_as(paging::size_in_sql(BYTES_AS_A_REPLY), "bytes")
}

impl RedemptionKeys {
    pub fn any_template_id(&self) -> Option<TemplateId> {
        self.uses.first().map(|used| used.template_id.into())
    }

    fn new(row: &RedemptionRow, uses: &[UseKeys]) -> Result<Self> {
        Ok(Self {
            id: row.id.into(),
            order_id: row.order_id.clone(),
            customer_id: row.customer_id.clone(),
            status: row.status.parse()?,
            expires_at: row.expires_at,
            named: serde_json::from_str(&row.named)?,
            bytes: row.bytes.try_into().unwrap_or_default(),
            uses: uses.iter().filter(|used| used.redemption_id == row.id).cloned().collect(),
        })
    }
}

/// What to lock and load for one order.
#[derive(Clone, Default)]
pub struct OrderKeys {
    pub order_id: String,
    pub idempotency: Option<Idempotency>,
    pub(super) customer_ids: Vec<String>,
    /// Whether the order's current redemption is wanted, whichever that is once the order is locked.
    pub(super) wants_current: bool,
    pub(super) redemption_id: Option<RedemptionId>,
    pub(super) refund_id: Option<String>,
    pub(super) coupon_ids: Vec<CouponId>,
    pub(super) code_ids: Vec<CodeId>,
    /// Used single-use codes, whose coupons a refund may have left in other wallets.
    pub(super) used_code_ids: Vec<CodeId>,
    pub(super) template_ids: Vec<TemplateId>,
    pub(super) locked_template_ids: Vec<TemplateId>,
    /// The templates of which the coupons that the first of the customers has must be counted.
    pub(super) counted_template_ids: Vec<TemplateId>,
    /// Those of them that have a code, which could use one of these coupons.
    pub(super) typed_template_ids: Vec<TemplateId>,
    pub(super) adds_ledger_entries: bool,
}

impl OrderKeys {
    pub fn to_hold(hold: &Hold, current: Option<&RedemptionKeys>) -> Self {
        let (order_id, customer_ids) = (hold.order_id.to_string(), vec![hold.customer_id.to_string()]);
        let mut keys =
            Self { order_id, customer_ids, wants_current: true, adds_ledger_entries: hold.confirms, ..Self::default() };
        if let Some(current) = current {
            keys.add_giving_back(current);
            let becomes_a_coupon =
                |it: &&UseKeys| !it.has_coupon && hold.named.coupon_ids.contains(&it.coupon_id.into());
            current.uses.iter().filter(becomes_a_coupon).for_each(|it| keys.add_template(it.template_id.into(), true));
        }
        keys
    }

    pub fn to_confirm(redemption: &RedemptionKeys) -> Self {
        let mut keys = Self { order_id: redemption.order_id.clone(), adds_ledger_entries: true, ..Self::default() };
        keys.add_redemption(redemption);
        keys
    }

    /// The same keys, for a caller who has the hold at hand.
    pub fn to_confirm_in_time(RedemptionRecord { redemption: hold, uses, .. }: &RedemptionRecord) -> Self {
        Self {
            order_id: hold.order_id.clone(),
            customer_ids: vec![hold.customer_id.clone()],
            redemption_id: Some(hold.id),
            coupon_ids: uses.iter().filter(|used| used.has_coupon).map(|used| used.coupon_id).collect(),
            adds_ledger_entries: true,
            ..Self::default()
        }
    }

    /// What it named must be added too.
    pub fn to_confirm_late(redemption: &RedemptionKeys) -> Self {
        let mut keys = Self::to_confirm(redemption);
        keys.add_giving_back(redemption);
        for used in &redemption.uses {
            keys.add_template(used.template_id.into(), false);
            used.code_id.into_iter().for_each(|code_id| keys.add_code(code_id.into(), used.template_id.into()));
        }
        keys
    }

    /// For a release or a lapse.
    pub fn to_give_back(redemption: &RedemptionKeys) -> Self {
        let mut keys = Self { order_id: redemption.order_id.clone(), ..Self::default() };
        keys.add_giving_back(redemption);
        keys
    }

    pub fn to_refund(redemption: &RedemptionKeys, refund_id: &str) -> Self {
        let mut keys = Self { refund_id: Some(refund_id.to_owned()), ..Self::to_confirm(redemption) };
        redemption.uses.iter().for_each(|used| keys.add_template(used.template_id.into(), used.budget.is_some()));
        // Whether a coupon is restored depends on the code that issued it. Another source's id finds no code.
        keys.code_ids.extend(redemption.uses.iter().filter_map(|used| used.source_id.map(CodeId)));
        keys
    }

    pub fn add_named(&mut self, found: &FoundKeys, has_budget: impl Fn(TemplateId) -> bool) {
        for (coupon_id, template_id) in &found.coupons {
            self.coupon_ids.push(*coupon_id);
            self.add_template(*template_id, has_budget(*template_id));
        }
        for code in &found.codes.records {
            self.add_code(code.id, code.template_id);
            self.used_code_ids.extend(code.may_move_its_coupon().then_some(code.id));
        }
    }

    /// For a hold that may apply it.
    pub fn add_automatic(&mut self, template: &Template) {
        self.counted_template_ids.extend(template.terms.per_customer_limit.map(|_| template.id));
        self.add_template(template.id, template.budget.is_some() || template.issues_coupons_to_orders());
    }

    pub fn template_ids(&self) -> &[TemplateId] {
        &self.template_ids
    }

    /// They may repeat.
    pub fn locked_template_ids(&self) -> &[TemplateId] {
        &self.locked_template_ids
    }

    fn add_redemption(&mut self, redemption: &RedemptionKeys) {
        self.redemption_id = Some(redemption.id);
        self.customer_ids.push(redemption.customer_id.clone());
        self.coupon_ids.extend(redemption.uses.iter().filter(|it| it.has_coupon).map(|it| CouponId(it.coupon_id)));
    }

    pub(super) fn add_giving_back(&mut self, redemption: &RedemptionKeys) {
        self.add_redemption(redemption);
        for used in redemption.uses.iter().filter(|_| redemption.status == RedemptionStatus::Held) {
            let after_hold: Option<AfterHold> = used.status_after_hold.as_ref().and_then(|after| after.parse().ok());
            let returns_stock = matches!(after_hold, Some(AfterHold::Revoked | AfterHold::Void));
            self.add_template(used.template_id.into(), used.budget.is_some() || returns_stock);
            self.code_ids.extend(used.source_id.filter(|_| after_hold == Some(AfterHold::Void)).map(CodeId));
        }
    }

    fn add_code(&mut self, code_id: CodeId, template_id: TemplateId) {
        self.code_ids.push(code_id);
        self.counted_template_ids.push(template_id);
        self.typed_template_ids.push(template_id);
        self.add_template(template_id, true);
    }

    fn add_template(&mut self, id: TemplateId, is_locked: bool) {
        self.template_ids.push(id);
        self.locked_template_ids.extend(is_locked.then_some(id));
    }
}
