//! Extractors that prove the right to act for the customer whom the path names.

use std::future::{Ready, ready};
use std::pin::Pin;

use actix_web::dev::Payload;
use actix_web::web::{Data, Path};
use actix_web::{FromRequest, HttpRequest};
use domain::input::ExternalId;
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::query;
use store::ShopScope;
use store::platform::idempotency::Idempotency;

use crate::Permission;
use crate::access::{Access, key_roles_with, require};
use crate::authenticator::{Authenticator, Identity, identity_of};

/// All that a customer does: the platform's backend has it, and so has that customer's token.
pub struct CustomerAccess {
    /// The account, if the path has a former id.
    pub customer_id: ExternalId,
    given_id: ExternalId,
}

/// Claims and the wallet. One shop's backend has this too, and the handler must then keep to that shop.
pub struct WalletAccess {
    pub customer_id: ExternalId,
    pub only_shop: Option<String>,
    /// Whether it is the customer themselves, whose word for who they are cannot be taken.
    pub is_token: bool,
}

fn check(request: &HttpRequest, permission: Permission) -> Result<WalletAccess, Problem> {
    #[derive(Deserialize)]
    struct Customer {
        id: String,
    }
    let given = Path::<Customer>::extract(request).into_inner().map_err(Problem::internal)?.into_inner().id;
    let (only_shop, is_token) = match identity_of(request)? {
        Identity::Customer(own) if own.as_str() == given => (None, true),
        _ => (require(request, permission)?.shop_id.clone(), false),
    };
    query::refuse_unexpected(request)?;
    // Bytes that are not UTF-8 are decoded to this character, which would make one customer of several.
    if given.contains(char::REPLACEMENT_CHARACTER) && !request.uri().path().to_uppercase().contains("%EF%BF%BD") {
        return Err(Problem::invalid("customer_id", "must be percent-encoded UTF-8"));
    }
    let customer_id = given.try_into().map_err(|reason| Problem::invalid("customer_id", reason))?;
    Ok(WalletAccess { customer_id, only_shop, is_token })
}

impl CustomerAccess {
    const PERMISSION: Permission = Permission::ActForCustomers;

    /// A customer's idempotency keys are their own, whoever sends them.
    pub fn idempotency(&self, key: &IdempotencyKey, request: &impl Serialize) -> Result<Option<Idempotency>, Problem> {
        key.identify(&("customer", &self.given_id), request)
    }
}

impl WalletAccess {
    const PERMISSION: Permission = Permission::Order;

    pub fn scope(&self) -> ShopScope<'_> {
        ShopScope::of(self.only_shop.as_deref())
    }

    /// As [`CustomerAccess::idempotency`], except that one shop's backend cannot be given the replies of others.
    pub fn idempotency(&self, key: &IdempotencyKey, request: &impl Serialize) -> Result<Option<Idempotency>, Problem> {
        match &self.only_shop {
            Some(shop_id) => key.identify(&("customer", &self.customer_id, shop_id), request),
            None => key.identify(&("customer", &self.customer_id), request),
        }
    }
}

impl Access for CustomerAccess {
    fn callers() -> Vec<&'static str> {
        [key_roles_with(Self::PERMISSION), vec!["token"]].concat()
    }
}

impl FromRequest for CustomerAccess {
    type Error = Problem;
    type Future = Pin<Box<dyn Future<Output = Result<Self, Problem>>>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let (checked, authenticator) = (check(request, Self::PERMISSION), Data::<Authenticator>::extract(request));
        Box::pin(async move {
            let given_id = checked?.customer_id;
            let account = authenticator.await.map_err(Problem::internal)?.accounts.of(&given_id).await?;
            Ok(Self { customer_id: account.unwrap_or_else(|| given_id.clone()), given_id })
        })
    }
}

impl Access for WalletAccess {
    fn callers() -> Vec<&'static str> {
        [key_roles_with(Self::PERMISSION), vec!["token"]].concat()
    }
}

impl FromRequest for WalletAccess {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(check(request, Self::PERMISSION))
    }
}
