//! Unused coupons that follow their template to a later end, a few at a time.

use chrono::{DateTime, Utc};
use db::sql;
use db::sql::Writes;
use domain::id::{CouponId, TemplateId};
use domain::offers::coupon::{CouponRecord, CouponSource, CouponStatus};
use domain::offers::template::Template;
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use uuid::Uuid;

use super::{revoke, update_of};
use crate::offers::tables::coupon;
use crate::offers::tables::coupon_extension::{Column, Entity, Model};
use crate::offers::{announce, templates};
use crate::platform::jobs;
use crate::platform::jobs::{AT_ONCE, Kind};
use crate::{Reader, Result, Txn};

/// Its subject is the template.
pub const JOB: Kind = Kind("extend_coupons");
const COUPONS_PER_STEP: u64 = 2000;

/// Extends the first coupons in this transaction, which has locked their template, and leaves the rest to [`advance`].
pub async fn begin(txn: &Txn, template: &Template, old_end: DateTime<Utc>) -> Result<()> {
    let (template_id, new_end) = (template.id, template.terms.ends_at);
    // The coupons that are still on their way to the old end go straight to the new one.
    let under_way = (Entity::update_many().filter(Column::TemplateId.eq(template_id.0)))
        .filter(Column::NewEnd.between(old_end, new_end));
    under_way.col_expr(Column::NewEnd, Expr::val(new_end)).exec(txn).await?;
    let extension = Model { id: txn.new_id(), template_id: template_id.0, old_end, new_end, last_coupon_id: None };
    sql::insert(txn, [extension.clone()]).await?;
    extend_next(txn, template, extension).await?;
    jobs::enqueue(txn, JOB, template_id, template.terms.shop_id.as_deref(), AT_ONCE).await
}

/// `template` still has its old end.
pub async fn would_extend_any(sql: &impl Reader, template: &Template, new_end: DateTime<Utc>) -> Result<bool> {
    use coupon::Column::{ExpiresAt, Source, Status, TemplateId};
    let unused = (coupon::Entity::find().filter(TemplateId.eq(template.id.0)))
        .filter(Status.is_in([CouponStatus::Available.as_ref(), CouponStatus::Held.as_ref()]))
        .filter(Source.ne(CouponSource::Automatic.as_ref()));
    let following = unused.filter(ExpiresAt.gte(template.terms.ends_at)).filter(ExpiresAt.lt(new_end));
    Ok(template.terms.valid_for_seconds.is_none() && following.one(sql).await?.is_some())
}

/// False if there was nothing left to do.
pub async fn advance(txn: &Txn, template_id: TemplateId) -> Result<bool> {
    let template = templates::lock(txn, template_id).await?;
    match Entity::find().filter(Column::TemplateId.eq(template_id.0)).order_by_asc(Column::Id).one(txn).await? {
        Some(extension) => extend_next(txn, &template, extension).await.map(|()| true),
        None => Ok(false),
    }
}

async fn extend_next(txn: &Txn, template: &Template, extension: Model) -> Result<()> {
    use coupon::Column::{ExpiresAt, Id, TemplateId};
    let next = (coupon::Entity::find().filter(TemplateId.eq(extension.template_id)))
        .apply_if(extension.last_coupon_id, |select, last| select.filter(Id.gt(last)));
    let next = next.order_by_asc(Id).limit(COUPONS_PER_STEP).select_only().columns([Id, ExpiresAt]);
    let seen: Vec<(Uuid, DateTime<Utc>)> = next.into_tuple().all(txn).await?;
    // One that ends later than the old end was issued before the template was shortened.
    let follows =
        |end| template.terms.valid_for_seconds.is_none() && (extension.old_end..extension.new_end).contains(end);
    let to_old_end = seen.iter().filter(|(_, expires_at)| follows(expires_at));
    let mut coupons = revoke::lock(txn, to_old_end.map(|(id, _)| CouponId(*id)).collect()).await?;
    coupons.retain(|it| {
        matches!(it.status, CouponStatus::Available | CouponStatus::Held) && it.source != CouponSource::Automatic
    });
    let extend =
        |coupon: CouponRecord| CouponRecord { expires_at: extension.new_end, version: coupon.version + 1, ..coupon };
    let extended: Vec<CouponRecord> = coupons.into_iter().map(extend).collect();

    let mut writes = Writes::default();
    let row = |coupon: &CouponRecord| coupon::ActiveModel {
        expires_at: Set(coupon.expires_at),
        remind_at: Set(template.reminder_of(coupon.expires_at)),
        ..update_of(coupon.clone())
    };
    writes.update(extended.iter().map(row).collect());
    writes.run(txn).await?;
    announce::coupons(txn, "extended", template, extended).await?;
    match seen.get(COUPONS_PER_STEP as usize - 1) {
        Some((last, _)) => {
            let progress = Entity::update_many().col_expr(Column::LastCouponId, Expr::val(*last));
            progress.filter(Column::Id.eq(extension.id)).exec(txn).await?;
        }
        None => _ = Entity::delete_by_id(extension.id).exec(txn).await?,
    }
    Ok(())
}
