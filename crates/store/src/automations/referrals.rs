//! Referral codes: giving an advocate theirs, and saying who may use one.

use db::{Reader, sql};
use domain::automations::automation::AutomationStatus;
use domain::id::{AutomationId, IdentityHash};
use domain::offers::code::{CodeRecord, Referral};
use domain::offers::coupon_code;
use domain::{Invalid, Refusal};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, QueryTrait};
use uuid::Uuid;

use super::rows;
use crate::identity::former_ids;
use crate::offers::codes::texts::NewCode;
use crate::offers::tables::{code, coupon_identity};
use crate::offers::{codes, templates};
use crate::orders::tables::{order_identity, redemption, redemption_shop};
use crate::{Error, Result, ShopScope, Txn};

/// Shorter than a coupon's own code, so that the two are never taken for each other.
const LENGTH: usize = 10;

/// Those of an account and its former ids, oldest first.
pub(super) async fn codes_of(sql: &impl Reader, account: &str) -> Result<Vec<CodeRecord>> {
    let ids = former_ids::with_own(sql, account).await?;
    let own = code::Entity::find()
        .filter(sql::any_of(sql, code::Column::AdvocateId, ids))
        .filter(code::Column::AdvocateId.is_not_null());
    let mut codes = Vec::from_iter(own.all(sql).await?.into_iter().map(codes::from_row));
    codes.sort_by_key(|code| code.id);
    Ok(codes)
}

pub(super) fn is_of(code: &CodeRecord, id: AutomationId) -> bool {
    code.referral.as_ref().is_some_and(|referral| referral.automation_id == id)
}

/// The same each time, even if the merchant has disabled it.
pub async fn give_code(txn: &Txn, scope: ShopScope<'_>, id: AutomationId, customer_id: &str) -> Result<String> {
    let (automation, account) =
        (rows::lock_one(txn, scope, id).await?, former_ids::account_of(txn, customer_id).await?);
    let template_id =
        automation.trigger.friend_template_id.ok_or(Invalid::new("automation_id", "is no referral scheme"))?;
    if automation.status == AutomationStatus::Ended {
        return Err(Refusal::AutomationEnded.into());
    } else if let Some(code) = codes_of(txn, &account).await?.into_iter().find(|code| is_of(code, id)) {
        return Ok(code.code);
    }
    let text = String::from_iter(coupon_code::generate(Uuid::new_v4()).chars().take(LENGTH));
    let code = text.try_into().map_err(|_| Error::Busy)?;
    let code = NewCode { code, customer_id: None, max_uses: None, expires_at: None, imported: None };
    let (template, referral) =
        (templates::latest_version(txn, template_id).await?, Referral { automation_id: id, advocate_id: account });
    Ok(codes::manage::insert_chosen(txn, &template, code, Some(referral)).await?.code)
}

/// Why this customer may not use the code. That a friend has it only once is the limit of its template, and is exact.
pub async fn obstacle(
    sql: &impl Reader,
    referral: &Referral,
    customer_id: &str,
    identities: &[IdentityHash],
) -> Result<Option<Refusal>> {
    let automation = rows::read(sql, rows::one(ShopScope::Everything, referral.automation_id)).await?.pop();
    let automation = automation.ok_or(Error::NotFound("automation"))?;
    let (advocate, friend) =
        (former_ids::account_of(sql, &referral.advocate_id).await?, former_ids::account_of(sql, customer_id).await?);
    let by_identity =
        order_identity::Entity::find().filter(sql::any_id(sql, order_identity::Column::Identity, identities.to_vec()));
    let by_identity = by_identity.select_only().column(order_identity::Column::RedemptionId).into_query();
    let sharing = || sql::any_selected(sql, redemption::Column::Id, by_identity.clone());
    let claimed = coupon_identity::Entity::find()
        .filter(coupon_identity::Column::CustomerId.eq(&advocate))
        .filter(sql::any_id(sql, coupon_identity::Column::Identity, identities.to_vec()));
    let ordered = redemption::Entity::find().filter(sharing()).filter(redemption::Column::CustomerId.eq(&advocate));
    let shop_id = automation.shop_id.as_deref();
    // A replacement may have dropped the limit, which is what keeps a friend to one use.
    let friends =
        templates::latest_version(sql, automation.trigger.friend_template_id.unwrap_or_default()).await?.terms;
    Ok(match automation.status {
        _ if !friends.is_once_for_each() => Some(Refusal::NotEligible),
        AutomationStatus::Ended => Some(Refusal::CodeExpired),
        AutomationStatus::Paused => Some(Refusal::TemplatePaused),
        _ if advocate == friend || sql::reaches(sql, ordered, 1).await? || sql::reaches(sql, claimed, 1).await? => {
            Some(Refusal::OwnReferral)
        }
        _ if friend.is_empty() => Some(Refusal::CustomerRequired),
        _ => {
            let own = first_order_at(sql, shop_id, redemption::Column::CustomerId.eq(&friend)).await?;
            own.or(first_order_at(sql, shop_id, sharing()).await?).map(|_| Refusal::NotANewCustomer)
        }
    })
}

/// The first of some orders to be confirmed with a line of the shop, or at all.
pub(super) async fn first_order_at(sql: &impl Reader, shop_id: Option<&str>, orders: Expr) -> Result<Option<Uuid>> {
    let has_a_line_of = |shop_id: &str| {
        let own = redemption_shop::Entity::find().filter(redemption_shop::Column::ShopId.eq(shop_id));
        let same = redemption_shop::Column::RedemptionId.into_expr().eq(redemption::Column::Id.into_expr());
        Expr::exists(own.filter(same).into_query())
    };
    // Sorted here, so that no plan can go through all orders by their times.
    let confirmed =
        redemption::Entity::find().filter(orders).apply_if(shop_id, |orders, id| orders.filter(has_a_line_of(id)));
    let times = confirmed.select_only().columns([redemption::Column::ConfirmedAt, redemption::Column::Id]);
    let times: Vec<(Option<chrono::DateTime<chrono::Utc>>, Uuid)> = times.into_tuple().all(sql).await?;
    Ok(times.into_iter().filter(|(time, _)| time.is_some()).min().map(|(_, id)| id))
}
