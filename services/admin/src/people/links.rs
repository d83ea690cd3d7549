//! The one-time links with which a person chooses a password: first as an invitation, and later as a reset.

use actix_web::post;
use actix_web::web::{Data, Path};
use auth::keys::{hash_secret, new_link};
use auth::{Caller, Permission, TeamAccess};
use chrono::{DateTime, TimeDelta, Utc};
use domain::id::PersonId;
use domain::identity::person::{Email, Person};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::identity::letters::{self, Letter, Topic};
use store::identity::people::{Account, Link};
use store::identity::{keys, people};
use store::{Database, Error, Outcome, Reader, ShopScope, Txn};
use utoipa::ToSchema;

use super::delivery::LinkDelivery;
use crate::audit::Action;

const INVITATION_LIFETIME: TimeDelta = TimeDelta::days(7);
const RESET_LIFETIME: TimeDelta = TimeDelta::hours(24);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PersonWithLink {
    #[serde(flatten)]
    pub person: Person,
    /// Shown this once, since only its hash is kept. Null when the request is a repeat.
    pub link: Option<String>,
}

impl PersonWithLink {
    pub(super) fn into_outcome(self) -> store::Result<Outcome<Self>> {
        let without_link = Self { person: self.person.clone(), link: None };
        Outcome::created(self)?.repeating_as(&without_link)
    }
}

/// Makes a link with which a person chooses a new password, in place of any earlier link.
///
/// It works once, for 24 hours, or for 7 days if they have no password yet. Using it also turns their TOTP off and ends
/// their sessions. If mail is set up, somebody who has no password yet is also sent the invitation again.
#[service_kit::route(
    tag = "people",
    params(("id" = Uuid, Path)),
    responses((status = 201, description = "The person, and their link.", body = PersonWithLink)),
    refusals(person_not_found),
    example(id = "$PERSON"),
)]
#[post("/people/{id}/reset-link")]
pub async fn create_reset_link(
    caller: TeamAccess,
    db: Data<Database>,
    delivery: LinkDelivery,
    id: Path<PersonId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<PersonWithLink>, Problem> {
    reset_link(&db, &delivery, &caller, *id, &key).await.map(Reply)
}

pub async fn reset_link(
    db: &Database,
    delivery: &LinkDelivery,
    caller: &TeamAccess,
    id: PersonId,
    key: &IdempotencyKey,
) -> Result<Outcome<PersonWithLink>, Problem> {
    let reset = |txn| async move {
        let (account, with_link) = replace_link(&txn, caller, id, &delivery.base_url).await?;
        delivery.invite(&txn, &account).await?;
        with_link.into_outcome()
    };
    Ok(db.write_once(caller.idempotency(key, &())?, reset).await?)
}

/// For whoever can open the database.
pub async fn reset_link_from_command_line(db: &Database, email: &Email, base_url: &str) -> store::Result<String> {
    let id = people::find_by_email(db, email).await?.ok_or(Error::NotFound("person"))?.id;
    let reset = |txn| async move { replace_link(&txn, &Caller::command_line(), id, base_url).await };
    Ok(db.write(reset).await?.1.link.unwrap_or_default())
}

async fn replace_link(
    txn: &Txn,
    caller: &Caller,
    id: PersonId,
    base_url: &str,
) -> store::Result<(Account, PersonWithLink)> {
    let mut account = people::lock(txn, caller.scope(), id).await?;
    let with_link = renew(&mut account, caller, base_url, txn.now());
    people::save(txn, &account).await?;
    Action::on_person("person.link_created", &account).record(txn, caller, &()).await?;
    Ok((account, with_link))
}

/// Gives the account a new link, which the caller must then store.
pub(super) fn renew(account: &mut Account, maker: &Caller, base_url: &str, now: DateTime<Utc>) -> PersonWithLink {
    let (link, token_hash) = new_link(base_url);
    let lifetime = if account.password_hash.is_some() { RESET_LIFETIME } else { INVITATION_LIFETIME };
    account.link = Some(Link {
        token_hash: token_hash.to_vec(),
        expires_at: now + lifetime,
        made_by: Some(maker.id()).filter(|id| !id.is_nil()),
    });
    PersonWithLink { person: account.person(now), link: Some(link) }
}

/// What a link that still works leads to.
pub struct Linked {
    pub account: Account,
    /// Only an owner's link turns TOTP off. Otherwise whoever could read somebody's mail would have their account.
    pub needs_code: bool,
}

/// For a stranger. Made-up tokens each cost a read, and must not be able to take every connection. It also says whether the
/// link needs a code.
pub async fn person_with_link(db: &Database, token: &str) -> store::Result<Option<(Person, bool)>> {
    let found = find_by_link(&db.for_reports(ShopScope::Everything), token).await?;
    Ok(found.map(|linked| (linked.account.person(db.now()), linked.needs_code)))
}

pub async fn find_by_link(sql: &impl Reader, token: &str) -> store::Result<Option<Linked>> {
    let token_hash = hash_secret(token.as_bytes());
    let account = match letters::find_by_link(sql, token_hash).await? {
        Some(Letter { to, topic: Topic::ForgottenPassword, .. }) => {
            return Ok(Some(Linked { needs_code: to.totp_secret.is_some(), account: to }));
        }
        Some(invitation) => Some(invitation.to),
        None => people::find_by_link(sql, token_hash).await?,
    };
    let Some(account) = account else { return Ok(None) };
    Ok(maker_still_may(sql, &account).await?.then_some(Linked { account, needs_code: false }))
}

async fn maker_still_may(sql: &impl Reader, account: &Account) -> store::Result<bool> {
    let Some(maker_id) = account.link.as_ref().and_then(|link| link.made_by) else { return Ok(true) };
    // A removal voids the maker's links, but misses one that was being made at that moment, and no event marks an expiry.
    let maker = match people::find(sql, maker_id.into()).await? {
        Some(maker) => Some(Caller::from(maker.person(sql.now()))),
        None => keys::find_live(sql, maker_id.into()).await?.map(Caller::from),
    };
    Ok(maker.is_some_and(|maker| maker.may(Permission::ManageTeam)))
}
