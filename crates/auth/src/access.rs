//! Extractors that prove a permission. Each is a handler's first argument, so that it refuses first.

use std::future::{Ready, ready};
use std::ops::Deref;
use std::sync::Arc;

use actix_web::dev::Payload;
use actix_web::http::StatusCode;
use actix_web::{FromRequest, HttpRequest};
use domain::identity::key::Role;
use service_kit::Problem;
use service_kit::http::query;
use uuid::Uuid;

use crate::authenticator::{Identity, identity_of};
use crate::{Actor, Caller, Permission};

/// An access type, which tells the API's reference who may call the routes that take it.
pub trait Access {
    /// The roles of keys, and then `token` for a customer's token, or `session` for the one that signing in gave.
    fn callers() -> Vec<&'static str>;
}

/// A role counts if its keys have the permission at their widest, which for most is with no shop.
pub(crate) fn key_roles_with(permission: Permission) -> Vec<&'static str> {
    static ROLES: [Role; 4] = [Role::Operator, Role::Shop, Role::Viewer, Role::Checkout];
    let widest = |role| Caller { actor: Actor::Key { id: Uuid::nil().into(), role }, shop_id: None };
    ROLES.iter().filter(|role| widest(**role).may(permission)).map(AsRef::as_ref).collect()
}

/// The query is looked at only once the caller has passed, so that a stranger learns nothing else about the request.
pub(crate) fn require(request: &HttpRequest, permission: Permission) -> Result<Arc<Caller>, Problem> {
    match identity_of(request)? {
        Identity::Caller(caller) if caller.may(permission) => query::refuse_unexpected(request).map(|()| caller),
        Identity::Caller(caller) => {
            let (role, limit) = (caller.role_name(), if caller.shop_id.is_some() { " of one shop" } else { "" });
            Err(forbidden(match caller.actor {
                Actor::Key { .. } => format!("A key{limit} with the role {role} may not do this."),
                Actor::Person { .. } => format!("A person{limit} with the role {role} may not do this."),
            }))
        }
        Identity::Customer(_) => {
            Err(forbidden("A customer token may only call the routes of its own customer.".to_owned()))
        }
    }
}

pub(crate) fn forbidden(detail: String) -> Problem {
    Problem::new(StatusCode::FORBIDDEN, "forbidden", detail)
}

/// Declares an access type that wraps `$inner`, and can stand in for `$target`.
macro_rules! access {
    ($(#[$doc:meta])* $name:ident($inner:ty) as $target:ty, $permission:ident, $wrap:expr) => {
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name($inner);

        impl Deref for $name {
            type Target = $target;

            fn deref(&self) -> &$target {
                &self.0
            }
        }

        impl Access for $name {
            fn callers() -> Vec<&'static str> {
                key_roles_with(Permission::$permission)
            }
        }

        impl FromRequest for $name {
            type Error = Problem;
            type Future = Ready<Result<Self, Problem>>;

            fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
                ready(require(request, Permission::$permission).map($wrap).map(Self))
            }
        }
    };
    ($(#[$doc:meta])* $name:ident(Caller), $permission:ident) => {
        access!($(#[$doc])* $name(Arc<Caller>) as Caller, $permission, std::convert::identity);
    };
    ($(#[$doc:meta])* $name:ident(ShopAccess), $permission:ident) => {
        access!($(#[$doc])* $name(ShopAccess) as ShopAccess, $permission, ShopAccess);
    };
}

access!(
    /// Reading templates, searching coupons and orders, and trying a cart: every role of the admin service. Those of a
    /// shop get what is its own, and those of the platform get everything.
    ShopAccess(Caller), Read
);
access!(
    /// Reading the ledger, the audit trail, events, codes and files, and exporting: every role but support.
    ReportAccess(ShopAccess), Report
);
access!(
    /// Changing templates, codes, files and locations: owners, marketers, and operator and shop keys.
    MarketerAccess(ShopAccess), Market
);
access!(
    /// Granting and revoking one coupon: owners, support, and operator and shop keys.
    SupportAccess(ShopAccess), Support
);
access!(
    /// Webhooks: owners, and operator and shop keys.
    OwnerAccess(ShopAccess), ManageWebhooks
);
access!(
    /// People, keys and approval: owners, and operator keys.
    TeamAccess(ShopAccess), ManageTeam
);
access!(
    /// What concerns every shop: the platform's owners, and operator keys.
    OperatorAccess(ShopAccess), Operate
);
access!(
    /// The Counter page: cashiers, owners, and operator and shop keys.
    CounterAccess(ShopAccess),
    RunCounter
);
access!(
    /// A person's own password and second factor. No key has these.
    AccountAccess(ShopAccess), KeepOwnAccount
);
access!(
    /// The platform's backend, for any customer at any shop.
    CheckoutAccess(Caller), ActForCustomers
);
access!(
    /// Quotes and orders: the platform's backend, or one shop's. The handler must keep to [`Caller::scope`].
    OrderAccess(Caller), Order
);

impl ShopAccess {
    /// Passes if the caller may see a `resource` of this shop. Another shop's looks the same as one that does not exist.
    pub fn check_owner(&self, resource: &'static str, shop_id: Option<&str>) -> store::Result<()> {
        match &self.shop_id {
            Some(own) if Some(own.as_str()) != shop_id => Err(store::Error::NotFound(resource)),
            _ => Ok(()),
        }
    }
}
