use actix_web::http::StatusCode;
use actix_web::post;
use actix_web::web::{Data, Path};
use auth::CheckoutAccess;
use domain::cart::MAX_LINES;
use domain::coupon::CouponStatus;
use domain::input::{ExternalId, List};
use domain::redemption::{Redemption, RedemptionStatus};
use domain::refund::{Refund, RefundedLine, Return, Returned};
use domain::{Invalid, Refusal};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use store::ledger::Entries;
use store::tables::{coupon, redemption, redemption_coupon, refund};
use store::{Txn, coupons, outbox, redemptions, sql, templates};
use utoipa::ToSchema;
use uuid::Uuid;

use super::Checkout;
use super::MAX_BODY_BYTES;
use super::order::{Order, lock_redemption};

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct RefundRequest {
    /// Yours, and unique within the order. A repeat gets the first reply, for good.
    refund_id: ExternalId,
    /// Leave it out to refund all that is left.
    #[schema(value_type = Option<Vec<Return>>, min_items = 1, max_items = 2000)]
    lines: Option<List<Return, MAX_LINES>>,
}

impl RefundRequest {
    /// What makes two requests the same, whatever the order of their lines.
    fn canonical(&self) -> serde_json::Result<String> {
        let mut lines = self.lines.as_ref().map(|lines| lines.to_vec());
        lines.iter_mut().for_each(|lines| lines.sort_by(|a, b| a.id.cmp(&b.id)));
        serde_json::to_string(&lines)
    }
}

/// Works out what to pay back for returned units, and reverses their discount.
#[utoipa::path(tag = "checkout", request_body = RefundRequest, responses((status = 201, description = "The refund.", body = Refund)))]
#[post("/redemptions/{id}/refunds")]
pub async fn refund_redemption(
    caller: CheckoutAccess,
    checkout: Data<Checkout>,
    id: Path<Uuid>,
    key: IdempotencyKey,
    body: JsonBody<RefundRequest, MAX_BODY_BYTES>,
) -> Result<Reply, Problem> {
    let _turns = checkout.turns.take_for(&checkout.db, *id).await?;
    Ok(checkout.db.write_once(caller.idempotency(&key, &body.0)?, |txn| refund(txn, *id, &body.0)).await?)
}

async fn refund(txn: Txn, id: Uuid, request: &RefundRequest) -> store::Result<Reply> {
    let (mut order, row) = lock_redemption(&txn, id).await?;
    let (refund_id, canonical) = (request.refund_id.to_string(), request.canonical()?);
    if let Some(first) = refund::Entity::find_by_id((id, refund_id.clone())).one(&txn).await? {
        if first.request != canonical {
            return Err(Invalid::new("refund_id", "was used for a refund of other lines").into());
        }
        return Ok(Reply { status: StatusCode::CREATED, body: first.reply, body_for_repeats: None });
    }
    if !row.is(RedemptionStatus::Confirmed) {
        return Err(Refusal::OrderNotConfirmed.into());
    }

    let redemption = redemptions::from_row(&row, store::now())?;
    let mut returned: Returned = serde_json::from_str(&row.returned)?;
    let lines = returned.take_back(&redemption.cart, &redemption.price, request.lines.as_deref())?;
    let remember = redemption::Entity::update_many()
        .col_expr(redemption::Column::Returned, Expr::val(serde_json::to_string(&returned)?));
    remember.filter(redemption::Column::Id.eq(id)).exec(&txn).await?;
    let restored_coupon_ids = reverse_discounts(&mut order, &redemption, &returned, &lines).await?;

    let entries = Entries::begin(&txn).await?;
    let created_at = entries.time;
    let reversals = lines.iter().map(|line| (line.id.as_str(), line.allocations.as_slice())).collect();
    entries.add(&redemption, Some(&refund_id), reversals).await?;
    let refund = Refund {
        id: Uuid::now_v7(),
        refund_id,
        redemption_id: id,
        order_id: redemption.order_id,
        currency: redemption.cart.currency.as_str().to_owned(),
        amount: lines.iter().map(|line| line.amount).sum(),
        discount_reversed: lines.iter().map(|line| line.discount_reversed).sum(),
        lines,
        restored_coupon_ids,
        version: 1,
        created_at,
    };
    outbox::announce(&txn, "refund.created", refund.id, &refund).await?;
    let reply = Reply::created(&refund)?;
    let row = refund::Model {
        redemption_id: id,
        refund_id: refund.refund_id,
        request: canonical,
        reply: reply.body.clone(),
        created_at,
    };
    sql::insert(&txn, [row]).await?;
    Ok(reply)
}

/// Gives the reversed discounts back to their budgets, and returns the coupons that go back to the wallet.
async fn reverse_discounts(
    order: &mut Order<'_>,
    redemption: &Redemption,
    returned: &Returned,
    lines: &[RefundedLine],
) -> store::Result<Vec<Uuid>> {
    use redemption_coupon::{Column, Entity};
    let uses = order.uses(redemption.id).await?;
    let terms = templates::find_many(order.txn, uses.iter().map(|used| used.template_id).collect()).await?;
    order
        .lock_templates(
            terms.values().filter(|template| template.budget.is_some()).map(|template| template.id).collect(),
        )
        .await?;

    let mut restored_ids = Vec::new();
    // A coupon that is back in the wallet has nothing left to reverse, and may be another order's by now.
    for used in uses.into_iter().filter(|used| !used.restored) {
        let shares =
            lines.iter().flat_map(|line| &line.allocations).filter(|share| share.template_id == used.template_id);
        let reversed: i64 = shares.map(|share| share.amount).sum();
        order.spend_budget(used.template_id, -reversed).await?;
        let restored = terms.get(&used.template_id).is_some_and(|template| template.terms.restore_on_refund)
            && returned.undoes(&redemption.cart, &redemption.price, used.template_id)
            && restore(order.txn, used.coupon_id).await?;
        restored_ids.extend(restored.then_some(used.coupon_id));
        Entity::update_many()
            .col_expr(Column::Reversed, Expr::val(used.reversed + reversed))
            .col_expr(Column::Restored, Expr::val(restored))
            .filter(Column::RedemptionId.eq(used.redemption_id))
            .filter(Column::TemplateId.eq(used.template_id))
            .exec(order.txn)
            .await?;
    }
    Ok(restored_ids)
}

/// Puts a coupon back in the wallet, unless it was revoked while it was held.
async fn restore(txn: &Txn, id: Uuid) -> store::Result<bool> {
    let restore = coupons::set_status(CouponStatus::Available).filter(coupon::Column::Id.eq(id));
    let restored = restore.filter(coupon::Column::StatusAfterHold.is_null()).exec_with_returning(txn).await?;
    let is_restored = !restored.is_empty();
    outbox::announce_coupons(txn, "restored", restored).await?;
    Ok(is_restored)
}
