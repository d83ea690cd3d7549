//! What support staff need: finding coupons and redemptions, and revoking a coupon.

use actix_web::web::{Data, Json, Path};
use actix_web::{get, post};
use auth::ShopAccess;
use domain::Refusal;
use domain::code::Code;
use domain::coupon::{Coupon, CouponStatus};
use domain::input::ExternalId;
use domain::redemption::Redemption;
use sea_orm::sea_query::{Expr, SelectStatement};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};
use serde::Deserialize;
use serde_json::json;
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use service_kit::http::openapi::Routes;
use domain::page::{Limit, Page};
use service_kit::http::query::Query;
use store::issuing::Issuer;
use store::tables::{code, coupon, redemption, redemption_coupon, redemption_shop, template};
use store::{Database, Error, Txn, codes, coupons, redemptions, revoking, sql};
use utoipa::IntoParams;
use uuid::Uuid;

use crate::audit::Action;
use crate::templates::find_owning;

pub fn routes(routes: &mut Routes) {
    routes.service(list_coupons).service(revoke_coupon).service(list_redemptions);
}

#[derive(Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Search {
    #[param(value_type = Option<String>)]
    pub customer_id: Option<ExternalId>,
    pub template_id: Option<Uuid>,
    /// Whether or not the code is disabled by now.
    #[param(value_type = Option<String>)]
    pub code: Option<Code>,
    pub code_id: Option<Uuid>,
    #[param(value_type = Option<String>)]
    pub order_id: Option<ExternalId>,
    #[serde(default)]
    pub limit: Limit,
    pub cursor: Option<Uuid>,
}

impl Search {
    /// The codes to search by, if any were asked for. A shop finds only its own, so that it cannot try others' here.
    async fn code_ids(&self, db: &Database, caller: &ShopAccess) -> store::Result<Option<Vec<Uuid>>> {
        let mut ids = match (&self.code, self.code_id) {
            (None, None) => return Ok(None),
            (None, Some(id)) => vec![id],
            (Some(code), _) => codes::ids_ever_spelt(db, code).await?,
        };
        ids.retain(|id| self.code_id.is_none_or(|wanted| wanted == *id));
        let own = code::Entity::find()
            .select_only()
            .column(code::Column::Id)
            .filter(code::Column::Id.is_in(ids))
            .filter(code::Column::TemplateId.in_subquery(own_templates(caller)));
        Ok(Some(own.into_tuple().all(db).await?))
    }
}

fn own_templates(caller: &ShopAccess) -> SelectStatement {
    caller
        .own(template::Entity::find(), template::Column::ShopId)
        .select_only()
        .column(template::Column::Id)
        .into_query()
}

/// A column of the coupons that redemptions have used.
fn uses(column: redemption_coupon::Column, condition: Expr) -> SelectStatement {
    redemption_coupon::Entity::find().select_only().column(column).filter(condition).into_query()
}

/// Lists coupons, newest first. A shop sees those of its own templates.
#[utoipa::path(tag = "support", params(Search), responses((status = 200, description = "A page.", body = Page<Coupon>)))]
#[get("/coupons")]
async fn list_coupons(
    caller: ShopAccess,
    db: Data<Database>,
    search: Query<Search>,
) -> Result<Json<Page<Coupon>>, Problem> {
    Ok(Json(find_coupons(&db, &caller, search.0).await?))
}

pub async fn find_coupons(db: &Database, caller: &ShopAccess, search: Search) -> store::Result<Page<Coupon>> {
    use coupon::Column;
    let now = store::now();
    let select = coupons::select(None, now)
        .apply_if(caller.shop_id.as_ref(), |select, _| {
            select.filter(Column::TemplateId.in_subquery(own_templates(caller)))
        })
        .apply_if(search.code_ids(db, caller).await?, |select, ids| {
            // Written out, so that the partial index matches.
            select.filter(Expr::cust("source = 'code'")).filter(Column::SourceId.is_in(ids))
        })
        .apply_if(search.customer_id, |select, id| select.filter(Column::CustomerId.eq(id.as_str())))
        .apply_if(search.template_id, |select, id| select.filter(Column::TemplateId.eq(id)))
        .apply_if(search.order_id, |select, id| {
            let of_order = redemption::Entity::find().filter(redemption::Column::OrderId.eq(id.as_str()));
            let ids = of_order.select_only().column(redemption::Column::Id).into_query();
            let used =
                uses(redemption_coupon::Column::CouponId, redemption_coupon::Column::RedemptionId.in_subquery(ids));
            select.filter(Column::Id.in_subquery(used))
        });
    let rows = sql::newest_first(db, select, Column::Id, search.cursor, search.limit).await?;
    rows.try_map(|row| coupons::from_row(row, now))
}

/// Lists redemptions, newest first. A shop sees its own lines of the orders that it has a part in.
#[utoipa::path(tag = "support", params(Search), responses((status = 200, description = "A page.", body = Page<Redemption>)))]
#[get("/redemptions")]
async fn list_redemptions(
    caller: ShopAccess,
    db: Data<Database>,
    search: Query<Search>,
) -> Result<Json<Page<Redemption>>, Problem> {
    Ok(Json(find_redemptions(&db, &caller, search.0).await?))
}

pub async fn find_redemptions(db: &Database, caller: &ShopAccess, search: Search) -> store::Result<Page<Redemption>> {
    use redemption::Column;
    use redemption_coupon::Column::{CodeId, RedemptionId, TemplateId};
    let now = store::now();
    if let Some(id) = search.template_id {
        // Otherwise a shop could learn which of its orders used a rival's coupons.
        find_owning(db, caller, "template", id).await?;
    }
    let select = redemption::Entity::find()
        .apply_if(caller.shop_id.as_ref(), |select, _| {
            let own = caller.own(redemption_shop::Entity::find(), redemption_shop::Column::ShopId);
            select.filter(
                Column::Id.in_subquery(own.select_only().column(redemption_shop::Column::RedemptionId).into_query()),
            )
        })
        .apply_if(search.code_ids(db, caller).await?, |select, ids| {
            select.filter(Column::Id.in_subquery(uses(RedemptionId, CodeId.is_in(ids))))
        })
        .apply_if(search.customer_id, |select, id| select.filter(Column::CustomerId.eq(id.as_str())))
        .apply_if(search.order_id, |select, id| select.filter(Column::OrderId.eq(id.as_str())))
        .apply_if(search.template_id, |select, id| {
            select.filter(Column::Id.in_subquery(uses(RedemptionId, TemplateId.eq(id))))
        });
    let rows = sql::newest_first(db, select, Column::Id, search.cursor, search.limit).await?;
    let page = rows.try_map(|row| redemptions::from_row(&row, now))?;
    Ok(page.map(|whole| caller.shop_id.iter().fold(whole, |whole, shop| whole.part_of(shop))))
}

/// Revokes an unused coupon, and gives back its stock and the customer's allowance. A held coupon is revoked once its
/// hold ends unconfirmed.
#[utoipa::path(tag = "support", responses((status = 200, description = "The coupon: revoked, or still held.", body = Coupon)))]
#[post("/coupons/{id}/revoke")]
async fn revoke_coupon(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<Uuid>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply, Problem> {
    Ok(db.write_once(caller.idempotency(&key, &())?, |txn| revoke(txn, &caller, *id)).await?)
}

pub async fn revoke(txn: Txn, caller: &ShopAccess, id: Uuid) -> store::Result<Reply> {
    let read = async |select: sea_orm::Select<coupon::Entity>| select.one(&txn).await?.ok_or(Error::NotFound("coupon"));
    let template = find_owning(&txn, caller, "coupon", read(coupon::Entity::find_by_id(id)).await?.template_id).await?;
    let mut issuer = Issuer::lock(&txn, template.id).await?;
    let coupon = read(sql::for_writing(coupon::Entity::find_by_id(id))).await?;
    if coupon.is(CouponStatus::Redeemed) {
        return Err(Refusal::CouponRedeemed.into());
    }
    let details = json!({"customer_id": coupon.customer_id});
    if revoking::revoke(&txn, &mut issuer, &[coupon]).await? > 0 {
        Action::in_template("coupon.revoked", id, &template).record(&txn, caller, &details).await?;
    }
    Ok(Reply::ok(&coupons::from_row(read(coupon::Entity::find_by_id(id)).await?, store::now())?)?)
}
