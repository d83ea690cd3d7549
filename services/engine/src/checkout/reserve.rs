//! Taking coupons, stock and budget for a hold, and giving them back.

use chrono::{DateTime, Utc};
use domain::cart::Cart;
use domain::coupon::{CouponSource, CouponStatus};
use domain::price::Price;
use domain::pricing;
use domain::redemption::RedemptionStatus;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, DbErr, EntityTrait, ExprTrait, QueryFilter, QueryOrder};
use store::coupons::{self, AfterHold};
use store::tables::{coupon, redemption, redemption_coupon};
use store::{Error, codes, outbox, revoking, sql, templates};
use uuid::Uuid;

use super::candidates::{CodeUse, Standing};
use super::order::{Order, counted_templates};
use super::selection::Selection;

/// What a hold is for.
pub struct Reservation<'a> {
    pub redemption_id: Uuid,
    pub selection: &'a Selection,
    pub cart: &'a Cart,
    pub until: DateTime<Utc>,
}

impl Order<'_> {
    /// Gives back what `previous` holds, if anything, and takes exactly what the selection names, or fails. The
    /// caller stores the rows that this returns once the redemption exists.
    pub async fn reserve(
        &mut self,
        wanted: Reservation<'_>,
        previous: Option<&redemption::Model>,
    ) -> store::Result<(Price, Vec<redemption_coupon::Model>)> {
        let selection = wanted.selection;
        let previous = previous.filter(|previous| previous.is(RedemptionStatus::Held));
        let mut counted = selection.counted_templates();
        if let Some(previous) = previous {
            counted.extend(counted_templates(self.txn, previous.id).await?);
        }
        self.lock_templates(counted).await?;
        let mut carried_over = Vec::new();
        if let Some(previous) = previous {
            // A coupon that the live hold issued from a code goes on into this one if it is named, and is still voidable.
            let named = selection.coupons.iter().map(|coupon| coupon.id).filter(|_| previous.expires_at > store::now());
            carried_over = self.give_back_locked(previous.id, &named.collect::<Vec<_>>()).await?;
        }

        let (mut price, code_uses) = self.price_under_locks(selection, wanted.cart).await?;
        let mut uses = Vec::new();
        for applied in price.applied.clone() {
            let code_use = code_uses.iter().find(|code_use| Some(&code_use.code.code) == applied.code.as_ref());
            let (coupon_id, after_hold) = match (applied.coupon_id, code_use) {
                (Some(coupon_id), _) => (coupon_id, AfterHold::Available),
                (None, Some(code_use)) => self.coupon_behind(code_use, selection.customer_id.as_str()).await?,
                (None, None) => return Err(DbErr::Custom("a discount has neither coupon nor code".to_owned()).into()),
            };
            price.assign_coupon(applied.template_id, coupon_id);
            let carried = carried_over.iter().find(|coupon| coupon.id == coupon_id);
            self.hold_coupon(coupon_id, wanted.until, carried.map_or(after_hold, |_| AfterHold::Void)).await?;
            self.spend_budget(applied.template_id, applied.amount).await?;
            uses.push(redemption_coupon::Model {
                redemption_id: wanted.redemption_id,
                template_id: applied.template_id,
                coupon_id,
                code_id: code_use.and_then(CodeUse::code_used).or(carried.and_then(|coupon| coupon.source_id)),
                amount: applied.amount,
                reversed: 0,
                restored: false,
            });
        }
        Ok((price, uses))
    }

    /// Reads everything that can change again, from SQL: a hold is never granted on cached data.
    async fn price_under_locks(&self, selection: &Selection, cart: &Cart) -> store::Result<(Price, Vec<CodeUse>)> {
        let mut coupons = match selection.coupons.as_slice() {
            [] => Vec::new(),
            _ => {
                sql::for_writing(selection.named.coupons_of(self.txn, selection.customer_id.as_str()))
                    .all(self.txn)
                    .await?
            }
        };
        coupons.retain(|coupon| selection.templates.find(coupon.template_id).is_some());
        let mut current_codes = Vec::new();
        for code in &selection.codes {
            current_codes.push(match code {
                Some(code) => codes::refresh(self.txn, code.id).await?,
                None => None,
            });
        }
        let ids = selection.templates.iter().map(|template| template.id).collect();
        let templates = templates::find_many(self.txn, ids).await?;
        let mut standing =
            Standing { selection, templates, coupons: &coupons, codes: Vec::new(), now: store::now(), is_hold: true };
        standing.judge_codes(self.txn, current_codes).await?;

        let price = pricing::price(cart, &standing.candidates()?);
        if !price.unusable.is_empty() {
            return Err(Error::Unusable(price.unusable));
        }
        Ok((price, standing.codes.into_iter().flatten().collect()))
    }

    async fn coupon_behind(&mut self, code_use: &CodeUse, customer_id: &str) -> store::Result<(Uuid, AfterHold)> {
        if let Some(own) = &code_use.coupon {
            return Ok((own.id, AfterHold::Available));
        }
        let code = &code_use.code;
        let issued =
            self.template(code.template_id).await?.issue_one(CouponSource::Code, Some(code.id), customer_id).await?;
        if code.is_single_use() {
            codes::set_user(self.txn, code.id, Some(customer_id)).await?;
        }
        Ok((issued.id, AfterHold::Void))
    }

    async fn hold_coupon(&self, id: Uuid, until: DateTime<Utc>, after_hold: AfterHold) -> store::Result<()> {
        use coupon::Column;
        coupon::Entity::update_many()
            .col_expr(Column::Status, Expr::val(CouponStatus::Held.as_ref()))
            .col_expr(Column::HeldUntil, Expr::val(until))
            .col_expr(Column::StatusAfterHold, Expr::val(after_hold.as_ref()))
            .col_expr(Column::Version, Column::Version.into_expr().add(1))
            .filter(Column::Id.eq(id))
            .exec(self.txn)
            .await?;
        Ok(())
    }

    /// Gives back whatever the redemption still holds.
    pub async fn give_back(&mut self, redemption: &redemption::Model) -> store::Result<()> {
        if redemption.is(RedemptionStatus::Held) {
            self.lock_templates(counted_templates(self.txn, redemption.id).await?).await?;
            self.give_back_locked(redemption.id, &[]).await?;
        }
        Ok(())
    }

    /// Returns the coupons that would have been voided, had they not been among those to `spare`.
    async fn give_back_locked(&mut self, redemption_id: Uuid, spare: &[Uuid]) -> store::Result<Vec<coupon::Model>> {
        let mut spared = Vec::new();
        let (txn, uses) = (self.txn, self.uses(redemption_id).await?);
        for used in &uses {
            self.spend_budget(used.template_id, -used.amount).await?;
        }
        let ids = uses.iter().map(|used| used.coupon_id).collect();
        let held =
            coupon::Entity::find().filter(sql::any_of(txn, coupon::Column::Id, ids)).order_by_asc(coupon::Column::Id);
        for coupon in sql::for_writing(held).all(txn).await? {
            match coupon.after_hold() {
                Some(AfterHold::Revoked) => {
                    revoking::revoke_now(txn, self.template(coupon.template_id).await?, vec![coupon.id]).await?
                }
                Some(AfterHold::Void) if !spare.contains(&coupon.id) => self.void(coupon).await?,
                after_hold => {
                    coupons::set_status(CouponStatus::Available)
                        .filter(coupon::Column::Id.eq(coupon.id))
                        .exec(txn)
                        .await?;
                    spared.extend((after_hold == Some(AfterHold::Void)).then_some(coupon));
                }
            }
        }
        Ok(spared)
    }

    /// Undoes the issue of a coupon from a code: the stock, the customer's allowance and the code all come back.
    async fn void(&mut self, coupon: coupon::Model) -> store::Result<()> {
        self.template(coupon.template_id).await?.take_back(std::slice::from_ref(&coupon)).await?;
        coupon::Entity::delete_by_id(coupon.id).exec(self.txn).await?;
        if let Some(code_id) = coupon.source_id {
            codes::set_user(self.txn, code_id, None).await?;
        }
        let status = CouponStatus::Revoked.as_ref().to_owned();
        let last_seen = coupon::Model { status, held_until: None, version: coupon.version + 1, ..coupon };
        outbox::announce_coupons(self.txn, "voided", vec![last_seen]).await
    }
}
