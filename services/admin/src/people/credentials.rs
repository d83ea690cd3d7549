//! What people do with their own password and second factor: signing in, and setting or changing either.

use actix_web::HttpRequest;
use actix_web::http::StatusCode;
use auth::sessions::{self, Session};
use auth::totp::TotpSecret;
use auth::{AccountAccess, Caller, Passwords, TrustedProxies};
use chrono::{DateTime, Utc};
use domain::Invalid;
use domain::identity::person::{Email, NewPassword, Person};
use domain::time_zone::TimeZone;
use service_kit::{Problem, Settings};
use store::identity::people::Account;
use store::identity::sessions::{Holder, delete_of_person};
use store::identity::{password_attempts, people};
use store::{Database, Error, ShopScope, Txn};

use super::delivery;
use super::links::{Linked, find_by_link};
use crate::audit::Action;

pub struct Credentials {
    db: Database,
    passwords: Passwords,
    proxies: TrustedProxies,
}

/// What somebody types to show who they are.
pub struct Proof<'a> {
    pub password: &'a str,
    /// From their authenticator app, or empty.
    pub code: &'a str,
    /// From [`Credentials::address_of`].
    pub address: &'a str,
}

impl Credentials {
    pub fn new(db: &Database, settings: &Settings) -> anyhow::Result<Self> {
        Ok(Self { db: db.clone(), passwords: Passwords::default(), proxies: TrustedProxies::new(settings)? })
    }

    pub fn address_of(&self, request: &HttpRequest) -> String {
        self.proxies.subscriber_of(request).map(|address| address.to_string()).unwrap_or_default()
    }

    /// Gives the session's token. Every refusal is the same, so that none tells whether the account exists.
    pub async fn sign_in(&self, email: &str, proof: &Proof<'_>, zone: TimeZone) -> Result<String, Problem> {
        let refusal =
            || Problem::new(StatusCode::UNAUTHORIZED, "unauthenticated", "The email, password or code is wrong.");
        self.count_attempt(email, proof.address).await?;
        let account = match Email::try_from(email.to_owned()) {
            Ok(email) => people::find_by_email(&self.db, &email).await?,
            Err(_) => None,
        };
        let is_right =
            self.passwords.matches(proof.password, account.as_ref().and_then(|it| it.password_hash.as_deref())).await?;
        // The code is tried here too, so that a right password with a wrong code takes no longer than a wrong password.
        let checked = &account
            .filter(|it| is_right && use_code(&mut it.clone(), proof.code, self.db.now()))
            .ok_or_else(refusal)?;
        let start = |txn| async move {
            let mut account = lock_unchanged(&txn, checked).await?;
            if !use_code(&mut account, proof.code, self.db.now()) {
                return Ok(None);
            }
            password_attempts::forget(&txn, email, Some(proof.address)).await?;
            start_session(&txn, account, zone).await.map(Some)
        };
        match self.db.write(start).await {
            Ok(None) | Err(Error::NotFound(_)) => Err(refusal()),
            outcome => Ok(outcome?.unwrap_or_default()),
        }
    }

    /// Uses a one-time link up, and gives the token of the person's only session. `None` if the link does not work. The code and
    /// the address are those of a [`Proof`].
    pub async fn join(
        &self,
        link: &str,
        password: &NewPassword,
        (code, address): (&str, &str),
        zone: TimeZone,
    ) -> Result<Option<String>, Problem> {
        let Some(Linked { account: seen, needs_code }) = find_by_link(&self.db, link).await? else { return Ok(None) };
        if needs_code {
            self.count_attempt(&seen.email, address).await?;
        }
        let hash = &self.passwords.hash(password).await?;
        let join = |txn| async move {
            people::lock(&txn, ShopScope::Everything, seen.id).await?;
            let Some(Linked { account: mut before, needs_code }) = find_by_link(&txn, link).await? else {
                return Ok(None);
            };
            if needs_code && !use_code(&mut before, code, self.db.now()) {
                return Err(Invalid::new("code", "This is not the code that the app should show now.").into());
            }
            let action = if before.password_hash.is_some() { "person.password_reset" } else { "person.joined" };
            let totp_secret = before.totp_secret.clone().filter(|_| needs_code);
            let account = Account { password_hash: Some(hash.clone()), totp_secret, link: None, ..before };
            delete_of_person(&txn, account.id, None).await?;
            password_attempts::forget(&txn, &account.email, None).await?;
            Action::on_person(action, &account).record(&txn, &Caller::from(account.person(self.db.now())), &()).await?;
            start_session(&txn, account, zone).await.map(Some)
        };
        Ok(self.db.write(join).await?)
    }

    /// It ends alike whether or not the account exists.
    pub async fn ask_for_reset_link(&self, email: &Email, address: &str) -> Result<(), Problem> {
        // Counted apart from the email's passwords, so that asking keeps nobody from signing in.
        self.count_attempt(&format!("link for {}", email.as_str()), address).await?;
        Ok(delivery::send_reset_link(&self.db, email).await?)
    }

    pub async fn own_person(&self, caller: &AccountAccess) -> store::Result<Person> {
        Ok(self.own_account(caller).await?.person(self.db.now()))
    }

    async fn own_account(&self, caller: &AccountAccess) -> store::Result<Account> {
        people::find(&self.db, caller.id().into()).await?.ok_or(Error::NotFound("person"))
    }

    pub async fn change_password(
        &self,
        caller: &AccountAccess,
        session: &Session,
        proof: &Proof<'_>,
        new: &NewPassword,
    ) -> Result<(), Problem> {
        let checked = self.check_own_password(caller, proof).await?;
        let hash = self.passwords.hash(new).await?;
        let change = |account: Account| Account { password_hash: Some(hash.clone()), link: None, ..account };
        self.change(session, &checked, "person.password_changed", change).await
    }

    /// The proof's code must come from the new secret, which shows that the app has it.
    pub async fn turn_totp_on(
        &self,
        caller: &AccountAccess,
        session: &Session,
        proof: &Proof<'_>,
        secret: &TotpSecret,
    ) -> Result<(), Problem> {
        let checked = self.check_own_password(caller, proof).await?;
        let wrong_code = || Problem::invalid("code", "This is not the code that the app should show now.");
        let totp_step = secret.accepted_step(proof.code, self.db.now(), 0).ok_or_else(wrong_code)?;
        let change = |account: Account| Account { totp_secret: Some(secret.as_bytes().to_vec()), totp_step, ..account };
        self.change(session, &checked, "person.totp_enabled", change).await
    }

    pub async fn turn_totp_off(
        &self,
        caller: &AccountAccess,
        session: &Session,
        proof: &Proof<'_>,
    ) -> Result<(), Problem> {
        let checked = self.check_own_password(caller, proof).await?;
        self.change(session, &checked, "person.totp_disabled", |account| Account { totp_secret: None, ..account }).await
    }

    /// It is limited as signing in is, since whoever finds a browser open could otherwise guess the password there.
    async fn check_own_password(&self, caller: &AccountAccess, proof: &Proof<'_>) -> Result<Account, Problem> {
        let account = self.own_account(caller).await?;
        let email = &account.email;
        self.count_attempt(email, proof.address).await?;
        if !self.passwords.matches(proof.password, account.password_hash.as_deref()).await? {
            return Err(Problem::invalid("password", "This is not your password."));
        }
        self.db.write(|txn| async move { password_attempts::forget(&txn, email, Some(proof.address)).await }).await?;
        Ok(account)
    }

    /// Also ends the person's other sessions, which were let in by what is being changed.
    async fn change(
        &self,
        session: &Session,
        checked: &Account,
        action: &str,
        change: impl Fn(Account) -> Account,
    ) -> Result<(), Problem> {
        let change = &change;
        let save = |txn| async move {
            let account = change(lock_unchanged(&txn, checked).await?);
            people::save(&txn, &account).await?;
            delete_of_person(&txn, account.id, Some(session.token_hash)).await?;
            Action::on_person(action, &account).record(&txn, &session.caller, &()).await
        };
        Ok(self.db.write(save).await?)
    }

    async fn count_attempt(&self, email: &str, address: &str) -> Result<(), Problem> {
        let Some(wait) = password_attempts::count(&self.db, email, address).await? else { return Ok(()) };
        let detail = "There have been too many wrong tries. Wait 15 minutes, and try again.";
        Err(Problem::too_many("rate_limited", detail, wait.to_std().unwrap_or_default()))
    }
}

/// A password is checked outside the transaction, and so may have been replaced meanwhile.
async fn lock_unchanged(txn: &Txn, checked: &Account) -> store::Result<Account> {
    let account = people::lock(txn, ShopScope::Everything, checked.id).await?;
    if account.password_hash == checked.password_hash { Ok(account) } else { Err(Error::NotFound("person")) }
}

/// Whether the account needs no code, or takes this one. It then takes neither this one nor an earlier one again.
fn use_code(account: &mut Account, code: &str, now: DateTime<Utc>) -> bool {
    let Some(secret) = &account.totp_secret else { return true };
    let step = TotpSecret::from_bytes(secret).accepted_step(code, now, account.totp_step);
    account.totp_step = step.unwrap_or(account.totp_step);
    step.is_some()
}

async fn start_session(txn: &Txn, account: Account, zone: TimeZone) -> store::Result<String> {
    let account = Account { last_signed_in_at: Some(txn.now()), ..account };
    people::save(txn, &account).await?;
    sessions::start_in(txn, Holder::Person(account.id), zone.name()).await
}
