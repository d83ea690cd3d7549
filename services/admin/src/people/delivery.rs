//! How a one-time link reaches its person: in the reply, and by mail if the operator has set that up.

use std::convert::Infallible;
use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::web::Data;
use actix_web::{FromRequest, HttpRequest};
use domain::identity::person::Email;
use store::identity::letters::{self, Topic};
use store::identity::people::{self, Account};
use store::{Database, ShopScope, Txn};

use crate::addresses::Addresses;

pub struct LinkDelivery {
    pub base_url: String,
    pub has_mail: bool,
}

impl FromRequest for LinkDelivery {
    type Error = Infallible;
    type Future = Ready<Result<Self, Infallible>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Ok(Self::of(request)))
    }
}

impl LinkDelivery {
    pub fn of(request: &HttpRequest) -> Self {
        let addresses = request.app_data::<Data<Addresses>>();
        Self {
            base_url: addresses.map(|it| it.admin(request)).unwrap_or_default(),
            has_mail: addresses.is_some_and(|it| it.has_mail_server),
        }
    }

    /// A link for somebody who has a password is not sent. It turns their TOTP off, so its maker chooses how it reaches them.
    pub(super) async fn invite(&self, txn: &Txn, account: &Account) -> store::Result<()> {
        if self.has_mail && account.password_hash.is_none() {
            letters::write(txn, account, Topic::Invitation, account.id.0).await?;
        }
        Ok(())
    }
}

/// Somebody who is only invited gets none, since their invitation may have been withdrawn.
pub(super) async fn send_reset_link(db: &Database, email: &Email) -> store::Result<()> {
    let write = |txn| async move {
        let Some(found) = people::find_by_email(&txn, email).await?.filter(|it| it.password_hash.is_some()) else {
            return Ok(());
        };
        let account = people::lock(&txn, ShopScope::Everything, found.id).await?;
        letters::write(&txn, &account, Topic::ForgottenPassword, account.id.0).await
    };
    db.write(write).await
}
