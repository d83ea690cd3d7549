//! Marks: what the cache must be told about a change. A mark commits with its change, the writer acts on it at once,
//! and the sweeper acts on it again in case the writer died or could not reach Redis.

use db::{CommitListener, Note, Topic, sql};
use domain::id::TemplateId;
use domain::offers::template::Template;
use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::{EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect};

use crate::platform::tables::cache_mark;
use crate::{Database, Reader, Result, Txn};

pub const LEFT: Topic = Topic("cache_marks");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
pub enum MarkKind {
    Created,
    /// The cached copy is wrong, and must not be served again.
    Changed,
    /// Only a counter moved. This is left to the sweeper, so that a sale refreshes the cache twice a second and not
    /// once for each coupon.
    Counted,
    /// As `Counted`, for a counter that limits an automatic template, and so is in its issuer's book too.
    CountedInBook,
}

impl MarkKind {
    pub fn is_left_to_the_sweeper(self) -> bool {
        matches!(self, Self::Counted | Self::CountedInBook)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mark {
    pub template_id: TemplateId,
    pub shop_id: Option<String>,
    pub kind: MarkKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MarkId(i64);

#[async_trait::async_trait]
pub trait MarkListener: Send + Sync {
    /// Called after the commit and before the reply. A failure is the sweeper's to make good.
    async fn committed(&self, mark: &Mark);
}

struct Marks<Listener>(Listener);

#[async_trait::async_trait]
impl<Listener: MarkListener> CommitListener for Marks<Listener> {
    async fn committed(&self, note: Note) {
        if let Some(mark) = note.downcast_ref() {
            self.0.committed(mark).await;
        }
    }
}

/// Only the first listener counts: a process has one catalog.
pub fn send_to(db: &Database, listener: impl MarkListener + 'static) {
    db.tell_of_commits(Marks(listener));
}

pub async fn leave(txn: &Txn, template: &Template, kind: MarkKind) -> Result<()> {
    Ok(sql::insert(txn, [prepare(txn, template.id, template.terms.shop_id.clone(), kind)]).await?)
}

/// The row of a mark, for the caller to insert in this transaction.
pub(crate) fn prepare(
    txn: &Txn,
    template_id: TemplateId,
    shop_id: Option<String>,
    kind: MarkKind,
) -> cache_mark::ActiveModel {
    let mark = Mark { template_id, shop_id, kind };
    let row = cache_mark::ActiveModel {
        id: NotSet,
        template_id: Set(mark.template_id.0),
        shop_id: Set(mark.shop_id.clone()),
        kind: Set(kind.as_ref().to_owned()),
    };
    txn.wake(LEFT);
    if !kind.is_left_to_the_sweeper() {
        txn.leave_note(mark);
    }
    row
}

/// The marks that have waited longest, oldest first.
pub async fn oldest(sql: &impl Reader, limit: u64) -> Result<Vec<(MarkId, Mark)>> {
    let rows = cache_mark::Entity::find().order_by_asc(cache_mark::Column::Id).limit(limit).all(sql).await?;
    Ok(rows.into_iter().map(from_row).collect())
}

fn from_row(row: cache_mark::Model) -> (MarkId, Mark) {
    // A kind from a later version is taken for the one that is always safe to act on.
    let kind = row.kind.parse().unwrap_or(MarkKind::Changed);
    (MarkId(row.id), Mark { template_id: row.template_id.into(), shop_id: row.shop_id, kind })
}

/// By exact id: a mark with a lower id may have committed since these were read.
pub async fn delete(txn: &Txn, ids: &[MarkId]) -> Result<()> {
    let ids: Vec<i64> = ids.iter().map(|id| id.0).collect();
    cache_mark::Entity::delete_many().filter(sql::any_of(txn, cache_mark::Column::Id, ids)).exec(txn).await?;
    Ok(())
}

/// How many changes the cache has yet to be told of.
pub async fn count(db: &Database) -> Result<u64> {
    Ok(cache_mark::Entity::find().count(db).await?)
}
