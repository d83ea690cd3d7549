//! Extractors that prove a permission. Each is a handler's first argument, so that it refuses first.

use std::future::{Ready, ready};
use std::ops::Deref;
use std::sync::Arc;

use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::web::Path;
use actix_web::{FromRequest, HttpRequest};
use domain::id::KeyId;
use domain::input::ExternalId;
use domain::key::{Key, Role};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::query;
use store::ShopScope;
use store::idempotency::Idempotency;

use crate::authenticator::{Identity, identity_of};

/// The holder of a live key.
#[derive(Debug)]
pub struct Caller {
    pub key_id: KeyId,
    pub role: Role,
    /// Set for a shop key, and for no other.
    pub shop_id: Option<String>,
}

impl From<Key> for Caller {
    fn from(key: Key) -> Self {
        Self { key_id: key.id, role: key.role, shop_id: key.shop_id }
    }
}

impl Caller {
    /// Keys of one role and shop share their idempotency keys, so a retry survives the rotation of a key.
    pub fn idempotency(&self, key: &IdempotencyKey, request: &impl Serialize) -> Result<Option<Idempotency>, Problem> {
        key.identify(&(self.role, &self.shop_id), request)
    }
}

/// The query is looked at only once the caller has passed, so that a stranger learns nothing else about the request.
fn require(request: &HttpRequest, roles: &[Role]) -> Result<Arc<Caller>, Problem> {
    match identity_of(request)? {
        Identity::Key(caller) if roles.contains(&caller.role) => query::refuse_unexpected(request).map(|()| caller),
        Identity::Key(caller) => Err(forbidden(format!("A {} key may not call this route.", caller.role.as_ref()))),
        Identity::Customer(_) => {
            Err(forbidden("A customer token may only call the routes of its own customer.".to_owned()))
        }
    }
}

pub(crate) fn forbidden(detail: String) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, "forbidden", detail)
}

macro_rules! key_access {
    ($(#[$doc:meta])* $name:ident, $roles:expr) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name(Arc<Caller>);

        impl Deref for $name {
            type Target = Caller;

            fn deref(&self) -> &Caller {
                &self.0
            }
        }

        impl FromRequest for $name {
            type Error = Problem;
            type Future = Ready<Result<Self, Problem>>;

            fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
                ready(require(request, &$roles).map(Self))
            }
        }
    };
}

key_access!(
    /// The operator, and nobody else.
    OperatorAccess, [Role::Operator]
);
key_access!(
    /// A shop, for what is its own; or the operator, for everything.
    ShopAccess, [Role::Operator, Role::Shop]
);
key_access!(
    /// The platform's backend, for any customer.
    CheckoutAccess, [Role::Operator, Role::Checkout]
);

impl From<OperatorAccess> for ShopAccess {
    fn from(operator: OperatorAccess) -> Self {
        Self(operator.0)
    }
}

impl ShopAccess {
    /// Passes if the caller may see a `resource` of this shop. Another shop's looks the same as one that does not exist.
    pub fn check_owner(&self, resource: &'static str, shop_id: Option<&str>) -> store::Result<()> {
        match &self.shop_id {
            Some(own) if Some(own.as_str()) != shop_id => Err(store::Error::NotFound(resource)),
            _ => Ok(()),
        }
    }

    /// The rows that the caller may see.
    pub fn scope(&self) -> ShopScope<'_> {
        self.shop_id.as_deref().map_or(ShopScope::Everything, ShopScope::Only)
    }
}

/// The right to act for the customer whom the path names: the platform's backend has it, and so has that customer's token.
pub struct CustomerAccess {
    pub customer_id: ExternalId,
}

impl CustomerAccess {
    fn check(request: &HttpRequest) -> Result<Self, Problem> {
        #[derive(Deserialize)]
        struct Customer {
            id: String,
        }
        let given = Path::<Customer>::extract(request).into_inner().map_err(Problem::internal)?.into_inner().id;
        if !matches!(identity_of(request)?, Identity::Customer(own) if own.as_str() == given) {
            require(request, &[Role::Operator, Role::Checkout])?;
        }
        query::refuse_unexpected(request)?;
        // Bytes that are not UTF-8 are decoded to this character, which would make one customer of several.
        if given.contains(char::REPLACEMENT_CHARACTER) && !request.uri().path().to_uppercase().contains("%EF%BF%BD") {
            return Err(Problem::invalid("customer_id", "must be percent-encoded UTF-8"));
        }
        Ok(Self { customer_id: given.try_into().map_err(|reason| Problem::invalid("customer_id", reason))? })
    }

    /// A customer's idempotency keys are their own, whoever sends them.
    pub fn idempotency(&self, key: &IdempotencyKey, request: &impl Serialize) -> Result<Option<Idempotency>, Problem> {
        key.identify(&("customer", &self.customer_id), request)
    }
}

impl FromRequest for CustomerAccess {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Self::check(request))
    }
}
