//! What to lock and load for one order, by what is to be done with it.

use chrono::{DateTime, Utc};
use domain::id::{CodeId, CouponId, RedemptionId, TemplateId};
use domain::offers::code::CodeRecord;
use domain::offers::coupon::AfterHold;
use domain::offers::limits::Claimant;
use domain::offers::template::Template;
use domain::orders::checkout::{Hold, RedemptionRecord};
use domain::orders::redemption::{OrderName, RedemptionStatus};

use super::keys::RedemptionKeys;
use super::use_keys::UseKeys;
use crate::offers::takings::Wanted;
use crate::platform::idempotency::Idempotency;

#[derive(Clone, Default)]
pub struct OrderKeys {
    pub name: OrderName,
    pub idempotency: Option<Idempotency>,
    /// Where the request's refusal is kept, if a later try of it must get the same.
    pub refusal_key: Option<Idempotency>,
    pub(super) customer_ids: Vec<String>,
    /// Whether the order's current redemption is wanted, whichever that is once the order is locked.
    pub(super) wants_current: bool,
    pub(super) redemption_id: Option<RedemptionId>,
    pub(super) refund_id: Option<String>,
    pub(super) amendment_id: Option<String>,
    pub(super) coupon_ids: Vec<CouponId>,
    pub(super) code_ids: Vec<CodeId>,
    /// Used single-use codes, whose coupons a refund may have left in other wallets.
    pub(super) used_code_ids: Vec<CodeId>,
    pub(super) template_ids: Vec<TemplateId>,
    pub(super) locked_template_ids: Vec<TemplateId>,
    pub(super) takings: Wanted,
    /// Each customer who types a code, with the templates whose coupons it could use.
    pub(super) typed: Vec<(String, TemplateId)>,
    pub(super) adds_ledger_entries: bool,
    /// Whether it only spends the hold's coupons, and so needs none of the uses that have no coupon.
    pub(super) only_spends: bool,
}

impl OrderKeys {
    pub fn to_hold(hold: &Hold, current: Option<&RedemptionKeys>) -> Self {
        let (name, customer_ids) = (hold.order_name(), vec![hold.holder().to_owned()]);
        let mut keys =
            Self { name, customer_ids, wants_current: true, adds_ledger_entries: hold.confirms, ..Self::default() };
        if let Some(current) = current {
            keys.add_giving_back(current);
            let becomes_a_coupon =
                |it: &&UseKeys| !it.has_coupon && hold.named.coupon_ids.contains(&it.coupon_id.into());
            current.uses.iter().filter(becomes_a_coupon).for_each(|it| keys.add_template(it.template_id.into(), true));
        }
        keys
    }

    pub fn to_void(name: &OrderName, current: Option<&RedemptionKeys>) -> Self {
        let mut keys = Self { name: name.clone(), wants_current: true, ..Self::default() };
        current.into_iter().for_each(|current| keys.add_giving_back(current));
        keys
    }

    pub fn to_confirm(redemption: &RedemptionKeys) -> Self {
        Self { only_spends: true, ..Self::to_add_to_ledger(redemption) }
    }

    /// The same keys, for a caller who has the hold at hand. All of its coupons must be its customer's.
    pub fn to_confirm_in_time(RedemptionRecord { redemption: hold, uses, .. }: &RedemptionRecord) -> Self {
        Self {
            name: hold.order_name(),
            customer_ids: vec![hold.customer_id.clone()],
            redemption_id: Some(hold.id),
            coupon_ids: uses.iter().filter(|used| used.has_coupon).map(|used| used.coupon_id).collect(),
            adds_ledger_entries: true,
            only_spends: true,
            ..Self::default()
        }
    }

    /// What it named must be added too, and the campaigns of its codes.
    pub fn to_confirm_late(redemption: &RedemptionKeys) -> Self {
        let mut keys = Self::to_add_to_ledger(redemption);
        keys.add_giving_back(redemption);
        for used in &redemption.uses {
            keys.add_template(used.template_id.into(), false);
            keys.code_ids.extend(used.code_id.map(CodeId));
        }
        keys
    }

    /// For a release or a lapse.
    pub fn to_give_back(redemption: &RedemptionKeys) -> Self {
        let mut keys = Self { name: redemption.name.clone(), ..Self::default() };
        keys.add_giving_back(redemption);
        keys
    }

    pub fn to_refund(redemption: &RedemptionKeys, refund_id: &str) -> Self {
        Self { refund_id: Some(refund_id.to_owned()), ..Self::to_change_paid(redemption) }
    }

    /// The limits of its templates must be added too.
    pub fn to_amend(redemption: &RedemptionKeys, amendment_id: &str) -> Self {
        Self { amendment_id: Some(amendment_id.to_owned()), ..Self::to_change_paid(redemption) }
    }

    fn to_add_to_ledger(redemption: &RedemptionKeys) -> Self {
        let mut keys = Self { name: redemption.name.clone(), adds_ledger_entries: true, ..Self::default() };
        keys.add_redemption(redemption);
        keys
    }

    fn to_change_paid(redemption: &RedemptionKeys) -> Self {
        let mut keys = Self::to_add_to_ledger(redemption);
        for used in &redemption.uses {
            let may_return_stock = used.code_id.is_some() && used.code_id == used.source_id;
            keys.add_template(used.template_id.into(), used.budget.is_some() || may_return_stock);
        }
        // Whether a coupon is restored depends on the code that issued it. Another source's id finds no code.
        keys.code_ids.extend(redemption.uses.iter().filter_map(|used| used.source_id.map(CodeId)));
        keys
    }

    /// `owner` is its customer, if that may be another than the order's.
    pub fn add_coupon(
        &mut self,
        id: CouponId,
        owner: Option<&str>,
        template: &Template,
        claimant: Claimant,
        now: DateTime<Utc>,
    ) {
        self.coupon_ids.push(id);
        self.customer_ids.extend(owner.map(String::from));
        self.add_template(template.id, template.budget.is_some());
        if template.terms.per_customer_budget.is_some() || !claimant.identities.is_empty() {
            self.add_limits(template, claimant, now);
        }
    }

    pub fn add_code(&mut self, code: &CodeRecord) {
        self.code_ids.push(code.id);
        self.used_code_ids.extend(code.may_move_its_coupon().then_some(code.id));
    }

    /// For each template of a code's campaign.
    pub fn add_typed(&mut self, template: &Template, claimant: Claimant, now: DateTime<Utc>) {
        self.typed.extend(claimant.customer_id.map(|id| (id.to_owned(), template.id)));
        self.add_template(template.id, true);
        self.add_limits(template, claimant, now);
    }

    /// For a hold that may apply it.
    pub fn add_automatic(&mut self, template: &Template, claimant: Claimant, now: DateTime<Utc>) {
        self.add_template(template.id, template.budget.is_some() || template.stock.is_some());
        if claimant.customer_id.is_some() {
            self.add_limits(template, claimant, now);
        }
    }

    pub fn add_limits(&mut self, template: &Template, claimant: Claimant, now: DateTime<Utc>) {
        self.locked_template_ids.extend(template.terms.has_customer_limits().then_some(template.id));
        self.takings.add(template, claimant, now);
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
        self.customer_ids.extend(redemption.uses.iter().filter_map(|used| used.presented_from.clone()));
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

    fn add_template(&mut self, id: TemplateId, is_locked: bool) {
        self.template_ids.push(id);
        self.locked_template_ids.extend(is_locked.then_some(id));
    }
}
