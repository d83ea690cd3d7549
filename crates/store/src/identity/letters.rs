//! Mail that is owed to people. A letter holds no words and no secret: both are made when it is sent.

use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::people::{self, Account};
use super::tables::letter::{Column, Entity, Model};
use crate::platform::jobs::{self, AT_ONCE, Kind};
use crate::{Reader, Result, Txn};

/// Its subject is the letter.
pub const JOB: Kind = Kind("send_letters");
const MAX_FOR_A_PERSON_IN_A_DAY: u64 = 100;

#[derive(Clone, Copy, PartialEq, Eq, strum::AsRefStr, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Topic {
    Invitation,
    ForgottenPassword,
    Approval,
    WebhookDisabled,
    NearlyOut,
    RanOut,
}

pub struct Letter {
    pub to: Account,
    pub topic: Topic,
    pub about: Uuid,
    pub is_sent: bool,
    /// It is not sent after this, and its link stops working.
    pub ends_at: DateTime<Utc>,
}

impl Topic {
    fn lifetime(self) -> TimeDelta {
        match self {
            Self::Invitation => TimeDelta::days(7),
            Self::ForgottenPassword => TimeDelta::hours(1),
            Self::Approval | Self::WebhookDisabled | Self::NearlyOut | Self::RanOut => TimeDelta::days(1),
        }
    }

    /// For this long, a person gets no second letter about the same thing.
    fn pause(self) -> TimeDelta {
        match self {
            Self::ForgottenPassword => TimeDelta::minutes(5),
            // Holds that come and go can take a template over the line many times.
            Self::NearlyOut | Self::RanOut => TimeDelta::days(1),
            Self::Invitation | Self::Approval | Self::WebhookDisabled => TimeDelta::zero(),
        }
    }

    /// What a letter's link replaces. Once that has changed, the link is void.
    fn stands_for(self, account: &Account, now: DateTime<Utc>) -> Option<Vec<u8>> {
        match self {
            Self::Invitation => account.link.as_ref().filter(|it| now < it.expires_at).map(|it| it.token_hash.clone()),
            Self::ForgottenPassword => account.password_hash.as_ref().map(|hash| Sha256::digest(hash).to_vec()),
            Self::Approval | Self::WebhookDisabled | Self::NearlyOut | Self::RanOut => None,
        }
    }
}

/// It is left out if the person has had too many, or one like it a moment ago.
pub async fn write(txn: &Txn, to: &Account, topic: Topic, about: Uuid) -> Result<()> {
    let now = txn.now();
    let since = |age: TimeDelta| {
        let of_person = Entity::find().filter(Column::PersonId.eq(to.id.0)).filter(Column::Topic.eq(topic.as_ref()));
        of_person.filter(Column::CreatedAt.gt(now - age)).filter(Column::CreatedAt.lte(now + age))
    };
    if sql::reaches(txn, since(topic.pause()).filter(Column::About.eq(about)), 1).await?
        || sql::reaches(txn, since(TimeDelta::days(1)), MAX_FOR_A_PERSON_IN_A_DAY).await?
    {
        return Ok(());
    }
    let (id, stands_for, topic) = (txn.new_id(), topic.stands_for(to, now), topic.as_ref().to_owned());
    let row =
        Model { id, person_id: to.id.0, topic, about, stands_for, token_hash: None, sent_at: None, created_at: now };
    sql::insert(txn, [row]).await?;
    jobs::enqueue(txn, JOB, id, to.shop_id.as_deref(), AT_ONCE).await
}

/// `None` if it has ended, its person is removed, or its link is void.
pub async fn find(sql: &impl Reader, id: Uuid) -> Result<Option<Letter>> {
    live(sql, Entity::find_by_id(id).one(sql).await?).await
}

/// As [`find`].
pub async fn find_by_link(sql: &impl Reader, token_hash: [u8; 32]) -> Result<Option<Letter>> {
    live(sql, Entity::find().filter(Column::TokenHash.eq(token_hash.to_vec())).one(sql).await?).await
}

async fn live(sql: &impl Reader, row: Option<Model>) -> Result<Option<Letter>> {
    let Some(row) = row else { return Ok(None) };
    let Some(to) = people::find(sql, row.person_id.into()).await? else { return Ok(None) };
    let topic: Topic = row.topic.parse()?;
    let ends_at = row.created_at + topic.lifetime();
    let is_live = sql.now() < ends_at && row.stands_for == topic.stands_for(&to, sql.now());
    Ok(is_live.then_some(Letter { to, topic, about: row.about, is_sent: row.sent_at.is_some(), ends_at }))
}

pub async fn set_link(txn: &Txn, id: Uuid, token_hash: [u8; 32]) -> Result<()> {
    set(txn, id, Column::TokenHash, Expr::val(token_hash.to_vec())).await
}

pub async fn note_sent(txn: &Txn, id: Uuid) -> Result<()> {
    set(txn, id, Column::SentAt, Expr::val(txn.now())).await
}

async fn set(txn: &Txn, id: Uuid, column: Column, value: Expr) -> Result<()> {
    Entity::update_many().filter(Column::Id.eq(id)).col_expr(column, value).exec(txn).await?;
    Ok(())
}

pub async fn delete(txn: &Txn, id: Uuid) -> Result<()> {
    Entity::delete_by_id(id).exec(txn).await?;
    Ok(())
}
