//! What the clients asked for and were told, and the promises found broken so far.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use uuid::Uuid;

const EXAMPLES_SHOWN: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// Something that was acknowledged is gone, or is not as it was acknowledged.
    Lost,
    /// Something exists that nobody was told of, or a repeated request acted again.
    MadeTwice,
    SpentTwice,
    LimitPassed,
    /// A counter differs from what it counts.
    Miscounted,
    FalselyAbsent,
    /// A reply that the contract does not allow, such as a 500.
    WrongReply,
    /// Work was still undone long after the faults had stopped.
    Unfinished,
    Crashed,
    MemoryGrows,
    /// The run did too little to show anything.
    TooIdle,
}

#[derive(Clone)]
pub struct Template {
    pub id: Uuid,
    /// The first of the versions that draw on its stock, which may be itself.
    pub stock_of: Uuid,
    /// With every addition that was acknowledged.
    pub stock: Option<i64>,
    pub per_customer_limit: Option<i64>,
    pub budget: Option<i64>,
    pub restores: bool,
    pub is_automatic: bool,
    pub code: Option<String>,
}

#[derive(Clone)]
pub struct Campaign {
    pub code: String,
    /// Its versions, oldest first.
    pub in_euros: Vec<Template>,
    /// For one whose limit is for each calendar day, how many hours its zone is ahead of UTC.
    pub zone_hours: Option<i64>,
}

#[derive(Clone)]
pub struct Coupon {
    pub id: Uuid,
    pub template: Uuid,
    pub customer: String,
}

pub struct File {
    pub distribution: Uuid,
    pub template: Uuid,
    pub rows: i64,
    pub customers: BTreeSet<String>,
}

/// A template of which a code or a list was revoked.
pub struct Revocation {
    pub template: Uuid,
    /// The customers who must have one coupon of it in the end. Nobody else may.
    pub keeping: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Confirmed,
    Released,
    /// Abandoned, or its confirmation was refused.
    Lapsed,
    /// A confirmation was refused, but an earlier try of it got no answer and may yet have counted.
    Unknown,
}

pub struct Order {
    pub redemption: Uuid,
    pub ending: Ending,
    pub discount: i64,
    /// A sale in one call may find no offer, and then has nothing to put in the ledger.
    pub has_offers: bool,
    /// By how much each refund and amendment changed the discount, by its id.
    pub changes: BTreeMap<String, i64>,
    /// What the customer has paid in all.
    pub paid: i64,
    /// Its customer, if the automations count it.
    pub loyal_customer: Option<String>,
    pub paid_for_goods: i64,
    pub is_wholly_refunded: bool,
    /// Whether it is in the currency of the offer that has a control group.
    pub is_compared: bool,
}

/// Those who have checked in, and liked the reward for it.
#[derive(Default)]
pub struct Regulars {
    pub reward: Uuid,
    pub stock: u64,
    pub customers: BTreeSet<String>,
    /// As often as a reply had each.
    pub coupons: Vec<Coupon>,
}

#[derive(Default)]
pub struct History {
    /// Those that shoppers claim from, oldest first.
    pub on_sale: RefCell<Vec<Template>>,
    /// Automatic ones, each on a category of its own, in the order of the categories.
    pub calendar: RefCell<Vec<Template>>,
    /// Those that shoppers do not claim from.
    pub in_bulk: RefCell<Vec<Template>>,
    pub campaigns: RefCell<Vec<Campaign>>,
    pub claims: RefCell<Vec<Coupon>>,
    /// By template and customer: claims that were refused after a try that got no answer, and may yet have counted.
    pub doubtful_claims: RefCell<BTreeMap<(Uuid, String), usize>>,
    pub files: RefCell<Vec<File>>,
    /// Each import, and its rows.
    pub imports: RefCell<Vec<(Uuid, i64)>>,
    pub revocations: RefCell<Vec<Revocation>>,
    pub grants: RefCell<BTreeSet<String>>,
    /// Those whose sign-up was acknowledged.
    pub newcomers: RefCell<BTreeSet<String>>,
    pub orders: RefCell<Vec<Order>>,
    pub regulars: RefCell<Regulars>,
    counts: RefCell<BTreeMap<String, u64>>,
    violations: RefCell<BTreeMap<Rule, Vec<String>>>,
}

impl History {
    pub fn count(&self, what: &str) {
        *self.counts.borrow_mut().entry(what.to_owned()).or_default() += 1;
    }

    pub fn counted(&self, what: &str) -> u64 {
        self.counts.borrow().get(what).copied().unwrap_or(0)
    }

    pub fn violated(&self, rule: Rule, how: String) {
        self.violations.borrow_mut().entry(rule).or_default().push(how);
    }

    pub fn require(&self, holds: bool, rule: Rule, how: impl FnOnce() -> String) {
        if !holds {
            self.violated(rule, how());
        }
    }

    pub fn templates(&self) -> Vec<Template> {
        [&self.on_sale, &self.calendar, &self.in_bulk].into_iter().flat_map(|some| some.borrow().clone()).collect()
    }

    pub fn all_violations(&self) -> String {
        format!("{:#?}\n", self.violations.borrow())
    }

    /// Says whether every promise was kept.
    pub fn report(&self) -> bool {
        println!();
        for (what, count) in &*self.counts.borrow() {
            println!("{count:>9}  {what}");
        }
        let violations = self.violations.borrow();
        for (rule, examples) in &*violations {
            println!("\nBROKEN {rule:?}: {} times", examples.len());
            examples.iter().take(EXAMPLES_SHOWN).for_each(|example| println!("  {example}"));
        }
        if violations.is_empty() {
            println!("\nEvery promise was kept.");
        }
        violations.is_empty()
    }
}
