//! People and their credentials. Of those who were removed, only the names are ever read.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use db::sql;
use domain::Refusal;
use domain::id::PersonId;
use domain::identity::person::{Email, NamedPerson, Person, PersonRole, PersonStatus};
use domain::page::{Limit, Page};
use sea_orm::sea_query::Expr;
use sea_orm::{ActiveModelTrait, ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryTrait, Select};
use uuid::Uuid;

use crate::identity::sessions;
use crate::identity::tables::person::{Column, Entity, Model};
use crate::{Error, Reader, Result, ShopScope, Txn, paging};

const MAX_PEOPLE: u64 = 1000;

/// A person with their secrets. It has no `Debug`, so that it cannot be logged.
#[derive(Clone)]
pub struct Account {
    pub id: PersonId,
    pub email: String,
    pub name: Option<String>,
    pub role: PersonRole,
    pub shop_id: Option<String>,
    pub password_hash: Option<String>,
    pub totp_secret: Option<Vec<u8>>,
    /// The time step of the last code that was accepted.
    pub totp_step: i64,
    pub link: Option<Link>,
    pub last_signed_in_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}

/// A one-time link with which a person chooses a password.
#[derive(Clone)]
pub struct Link {
    pub token_hash: Vec<u8>,
    pub expires_at: DateTime<Utc>,
    /// A key or a person. `None` for the command line.
    pub made_by: Option<Uuid>,
}

impl Account {
    pub fn new(
        clock: &db::Clock,
        email: &Email,
        name: Option<String>,
        role: PersonRole,
        shop_id: Option<String>,
    ) -> Self {
        Self {
            id: clock.new_id().into(),
            email: email.as_str().to_owned(),
            name,
            role,
            shop_id,
            password_hash: None,
            totp_secret: None,
            totp_step: 0,
            link: None,
            last_signed_in_at: None,
            created_at: clock.now(),
        }
    }

    /// What an owner may see of it.
    pub fn person(&self, now: DateTime<Utc>) -> Person {
        Person {
            id: self.id,
            email: self.email.clone(),
            name: self.name.clone(),
            role: self.role,
            shop_id: self.shop_id.clone(),
            status: if self.password_hash.is_some() { PersonStatus::Active } else { PersonStatus::Invited },
            has_totp: self.totp_secret.is_some(),
            link_expires_at: self.link.as_ref().map(|link| link.expires_at).filter(|end| *end > now),
            last_signed_in_at: self.last_signed_in_at,
            created_at: self.created_at,
        }
    }
}

pub async fn insert(txn: &Txn, account: &Account) -> Result<()> {
    if with_email(&account.email).one(txn).await?.is_some() {
        return Err(Refusal::EmailTaken.into());
    }
    check_room_at(txn, account.shop_id.as_deref()).await?;
    Ok(sql::insert(txn, [to_row(account.clone())]).await?)
}

/// `None` is the platform.
pub async fn check_room_at(txn: &Txn, shop_id: Option<&str>) -> Result<()> {
    let colleagues = present().filter(sql::equals_or_null(Column::ShopId, shop_id));
    if sql::reaches(txn, colleagues, MAX_PEOPLE).await? { Err(Refusal::TooManyPeople.into()) } else { Ok(()) }
}

pub async fn find(sql: &impl Reader, id: PersonId) -> Result<Option<Account>> {
    one(sql, present().filter(Column::Id.eq(id.0))).await
}

pub async fn find_by_email(sql: &impl Reader, email: &Email) -> Result<Option<Account>> {
    one(sql, with_email(email.as_str())).await
}

/// The account whose unexpired link has this token.
pub async fn find_by_link(sql: &impl Reader, token_hash: [u8; 32]) -> Result<Option<Account>> {
    let with_link = present().filter(Column::LinkHash.eq(token_hash.to_vec()));
    one(sql, with_link.filter(Column::LinkExpiresAt.gt(sql.now()))).await
}

/// For a transaction that will [`save`] or [`remove`] it.
pub async fn lock(txn: &Txn, scope: ShopScope<'_>, id: PersonId) -> Result<Account> {
    let select = scope.narrow(present(), Column::ShopId).filter(Column::Id.eq(id.0));
    one(txn, sql::for_writing(select)).await?.ok_or(Error::NotFound("person"))
}

pub async fn save(txn: &Txn, account: &Account) -> Result<()> {
    to_row(account.clone()).into_active_model().reset_all().update(txn).await?;
    Ok(())
}

/// Discards their secrets, ends their sessions, and voids the links that they made.
pub async fn remove(txn: &Txn, account: &Account) -> Result<()> {
    let bare = Account { password_hash: None, totp_secret: None, link: None, ..account.clone() };
    Model { removed_at: Some(txn.now()), ..to_row(bare) }.into_active_model().reset_all().update(txn).await?;
    sessions::delete_of_person(txn, account.id, None).await?;
    void_links_made_by(txn, account.id.0).await
}

/// `maker` is a key or a person.
pub async fn void_links_made_by(txn: &Txn, maker: Uuid) -> Result<()> {
    let void = Entity::update_many()
        .col_expr(Column::LinkHash, Expr::val(None::<Vec<u8>>))
        .col_expr(Column::LinkExpiresAt, Expr::val(None::<DateTime<Utc>>))
        .col_expr(Column::LinkMadeBy, Expr::val(None::<Uuid>));
    void.filter(Column::LinkMadeBy.eq(maker)).exec(txn).await?;
    Ok(())
}

/// Those of a shop, or of the platform, who have one of these roles and have chosen a password.
pub async fn with_roles(sql: &impl Reader, shop_id: Option<&str>, roles: &[PersonRole]) -> Result<Vec<Account>> {
    let own = present().filter(sql::equals_or_null(Column::ShopId, shop_id)).filter(Column::PasswordHash.is_not_null());
    let rows = own.filter(Column::Role.is_in(roles.iter().map(PersonRole::as_ref))).all(sql).await?;
    rows.into_iter().map(from_row).collect()
}

pub struct Filter<'a> {
    pub email: Option<&'a Email>,
    pub shop_id: Option<&'a str>,
}

/// A page of people, newest first.
pub async fn list(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    filter: Filter<'_>,
    cursor: Option<PersonId>,
    limit: Limit,
) -> Result<Page<Person>> {
    let people = scope
        .narrow(present(), Column::ShopId)
        .apply_if(filter.email, |select, email| select.filter(Column::Email.eq(email.as_str())))
        .apply_if(filter.shop_id, |select, id| select.filter(Column::ShopId.eq(id)));
    let rows = paging::newest_first(sql, people, Column::Id, cursor.map(Into::into), limit).await?;
    rows.try_map(|row| Ok(from_row(row)?.person(sql.now())))
}

/// Those of the ids that are people's, whether or not they have been removed.
pub async fn names_of(sql: &impl Reader, ids: impl Iterator<Item = Uuid>) -> Result<HashMap<Uuid, NamedPerson>> {
    let rows = Entity::find().filter(sql::any_id(sql, Column::Id, sql::distinct(ids))).all(sql).await?;
    let named = |row: Model| (row.id, NamedPerson { id: row.id.into(), email: row.email, name: row.name });
    Ok(rows.into_iter().map(named).collect())
}

fn present() -> Select<Entity> {
    Entity::find().filter(Column::RemovedAt.is_null())
}

fn with_email(email: &str) -> Select<Entity> {
    present().filter(Column::Email.eq(email))
}

/// Somebody with a later version's role may do nothing here, and so counts as unknown.
async fn one(sql: &impl Reader, select: Select<Entity>) -> Result<Option<Account>> {
    Ok(select.one(sql).await?.and_then(|row| from_row(row).ok()))
}

fn from_row(row: Model) -> Result<Account> {
    let link = |(token_hash, expires_at)| Link { token_hash, expires_at, made_by: row.link_made_by };
    Ok(Account {
        id: row.id.into(),
        email: row.email,
        name: row.name,
        role: row.role.parse()?,
        shop_id: row.shop_id,
        password_hash: row.password_hash,
        totp_secret: row.totp_secret,
        totp_step: row.totp_step,
        link: row.link_hash.zip(row.link_expires_at).map(link),
        last_signed_in_at: row.last_signed_in_at,
        created_at: row.created_at,
    })
}

fn to_row(account: Account) -> Model {
    Model {
        id: account.id.0,
        email: account.email,
        name: account.name,
        role: account.role.as_ref().to_owned(),
        shop_id: account.shop_id,
        password_hash: account.password_hash,
        totp_secret: account.totp_secret,
        totp_step: account.totp_step,
        link_expires_at: account.link.as_ref().map(|link| link.expires_at),
        link_made_by: account.link.as_ref().and_then(|link| link.made_by),
        link_hash: account.link.map(|link| link.token_hash),
        last_signed_in_at: account.last_signed_in_at,
        removed_at: None,
        created_at: account.created_at,
    }
}
