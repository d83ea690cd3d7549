//! Who is calling, and the one table of what each role may do.

use domain::id::{KeyId, PersonId};
use domain::identity::key::{Key, Role};
use domain::identity::person::{Person, PersonRole};
use serde::Serialize;
use service_kit::Problem;
use service_kit::http::idempotency::IdempotencyKey;
use store::ShopScope;
use store::platform::idempotency::Idempotency;
use uuid::Uuid;

/// The holder of a live key, or a person who is signed in.
#[derive(Debug)]
pub struct Caller {
    pub actor: Actor,
    /// The one shop that they are limited to.
    pub shop_id: Option<String>,
}

#[derive(Debug)]
pub enum Actor {
    Key { id: KeyId, role: Role },
    Person { id: PersonId, role: PersonRole, shown_as: String },
}

/// Each has an access type, which says what it covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    Read,
    Report,
    Market,
    Support,
    ManageWebhooks,
    ManageTeam,
    Operate,
    KeepOwnAccount,
    RunCounter,
    Order,
    ActForCustomers,
}

impl From<Key> for Caller {
    fn from(key: Key) -> Self {
        Self { actor: Actor::Key { id: key.id, role: key.role }, shop_id: key.shop_id }
    }
}

impl From<Person> for Caller {
    fn from(person: Person) -> Self {
        let shown_as = person.name.unwrap_or(person.email);
        Self { actor: Actor::Person { id: person.id, role: person.role, shown_as }, shop_id: person.shop_id }
    }
}

impl Caller {
    /// Whoever can open the database. The audit trail shows them as an operator key whose id is all zeros.
    pub fn command_line() -> Self {
        Self { actor: Actor::Key { id: Uuid::nil().into(), role: Role::Operator }, shop_id: None }
    }

    pub fn may(&self, permission: Permission) -> bool {
        use Permission::*;
        let granted: &[Permission] = match self.actor {
            Actor::Key { role, .. } => match role {
                Role::Operator => return permission != KeepOwnAccount,
                // It manages no keys, so that one which has leaked cannot make others that outlive it.
                Role::Shop => &[Read, Report, Market, Support, ManageWebhooks, RunCounter],
                Role::Checkout => &[Order, ActForCustomers],
                Role::Viewer => &[Read, Report],
            },
            Actor::Person { role, .. } => match role {
                PersonRole::Owner => {
                    &[KeepOwnAccount, Read, Report, Market, Support, ManageWebhooks, ManageTeam, Operate, RunCounter]
                }
                PersonRole::Marketer => &[KeepOwnAccount, Read, Report, Market],
                PersonRole::Support => &[KeepOwnAccount, Read, Support],
                PersonRole::Viewer => &[KeepOwnAccount, Read, Report],
                PersonRole::Cashier => &[KeepOwnAccount, RunCounter],
            },
        };
        let spans_all_shops = matches!(permission, Operate | ActForCustomers);
        granted.contains(&permission) && !(spans_all_shops && self.shop_id.is_some())
    }

    /// The key's or the person's.
    pub fn id(&self) -> Uuid {
        match self.actor {
            Actor::Key { id, .. } => id.0,
            Actor::Person { id, .. } => id.0,
        }
    }

    pub fn role_name(&self) -> &str {
        match &self.actor {
            Actor::Key { role, .. } => role.as_ref(),
            Actor::Person { role, .. } => role.as_ref(),
        }
    }

    /// Whether they may grant only what is marked for support staff.
    pub fn is_support_staff(&self) -> bool {
        matches!(self.actor, Actor::Person { role: PersonRole::Support, .. })
    }

    /// A person's name, or else their email. `None` for a key.
    pub fn person_name(&self) -> Option<&str> {
        if let Actor::Person { shown_as, .. } = &self.actor { Some(shown_as) } else { None }
    }

    /// The rows that the caller may see.
    pub fn scope(&self) -> ShopScope<'_> {
        ShopScope::of(self.shop_id.as_deref())
    }

    /// Keys of one role and shop share their idempotency keys, so a retry survives the rotation of a key.
    pub fn idempotency(&self, key: &IdempotencyKey, request: &impl Serialize) -> Result<Option<Idempotency>, Problem> {
        match self.actor {
            Actor::Key { role, .. } => key.identify(&(role, &self.shop_id), request),
            Actor::Person { id, .. } => key.identify(&("person", id), request),
        }
    }
}
