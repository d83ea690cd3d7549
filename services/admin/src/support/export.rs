//! Coupons and orders as files, newest first, for the API and the console.

use actix_web::HttpResponse;
use auth::ShopAccess;
use domain::offers::coupon::MerchantCoupon;
use domain::offers::template::Template;
use domain::orders::redemption::Redemption;
use domain::page::Limit;
use service_kit::Problem;
use service_kit::http::csv_export::{Amounts, stream_csv, text_cell, time_cell};
use store::offers::templates;
use store::orders::{coupon_search, redemptions};
use store::{Database, ShopScope};

use super::search::Search;

const COUPON_HEADER: [&str; 12] = [
    "id",
    "template_id",
    "template_name",
    "customer_id",
    "status",
    "source",
    "created_at",
    "valid_from",
    "expires_at",
    "revoked_at",
    "revoked_because",
    "held_by",
];
const ORDER_HEADER: [&str; 12] = [
    "id",
    "order_id",
    "made_by",
    "customer_id",
    "status",
    "created_at",
    "confirmed_at",
    "currency",
    "subtotal",
    "discount",
    "total",
    "codes",
];

pub struct Export {
    pub db: Database,
    /// The caller's own shop, or the one that the operator has chosen.
    pub shop_id: Option<String>,
    pub amounts: Amounts,
}

impl Export {
    pub fn for_api(db: &Database, caller: &ShopAccess) -> Self {
        Self { db: db.clone(), shop_id: caller.shop_id.clone(), amounts: Amounts::MinorUnits }
    }

    fn scope(&self) -> ShopScope<'_> {
        ShopScope::of(self.shop_id.as_deref())
    }

    pub async fn of_coupons(self, caller: &ShopAccess, search: Search, name: &str) -> Result<HttpResponse, Problem> {
        let (caller, first_cursor) = (caller.clone(), search.cursor.map(Into::into));
        let pages = async move |cursor| {
            let (db, filter) = (&self.db.for_reports(caller.scope()), search.filter(&self.db, &caller).await?);
            let page = coupon_search::list(db, self.scope(), filter, cursor, Limit::EXPORT).await?;
            let templates = templates::find_many(db, page.data.iter().map(|it| it.template_id).collect()).await?;
            let row = |shown: MerchantCoupon| coupon_row(templates.get(&shown.coupon.template_id), shown);
            Ok(coupon_search::for_merchant(db, page).await?.for_export(|shown| shown.coupon.id, row))
        };
        stream_csv(name, COUPON_HEADER, first_cursor, pages).await
    }

    pub async fn of_redemptions(
        self,
        caller: &ShopAccess,
        search: Search,
        name: &str,
    ) -> Result<HttpResponse, Problem> {
        let (caller, first_cursor) = (caller.clone(), search.cursor.map(Into::into));
        let pages = async move |cursor| {
            let (db, filter) = (&self.db.for_reports(caller.scope()), search.filter(&self.db, &caller).await?);
            let page = redemptions::search::list(db, self.scope(), filter, cursor, Limit::EXPORT).await?;
            Ok(page.for_export(|order| order.id, |order| order_row(order, self.amounts)))
        };
        stream_csv(name, ORDER_HEADER, first_cursor, pages).await
    }
}

fn coupon_row(template: Option<&Template>, shown: MerchantCoupon) -> [String; 12] {
    let MerchantCoupon { coupon, revoked_at, revoked_because, held_by } = shown;
    [
        coupon.id.to_string(),
        coupon.template_id.to_string(),
        text_cell(template.map_or("", |template| &template.terms.name)),
        text_cell(&coupon.customer_id),
        coupon.status.as_ref().to_owned(),
        coupon.source.as_ref().to_owned(),
        time_cell(coupon.created_at),
        time_cell(coupon.valid_from),
        time_cell(coupon.expires_at),
        revoked_at.map(time_cell).unwrap_or_default(),
        revoked_because.map(|cause| cause.as_ref().to_owned()).unwrap_or_default(),
        text_cell(&held_by.unwrap_or_default()),
    ]
}

fn order_row(order: Redemption, amounts: Amounts) -> [String; 12] {
    let (price, currency) = (&order.price, order.cart.currency.as_str());
    let codes = Vec::from_iter(price.applied.iter().filter_map(|applied| applied.code.as_deref()));
    [
        order.id.to_string(),
        text_cell(&order.order_id),
        text_cell(&order.made_by.unwrap_or_default()),
        text_cell(&order.customer_id),
        order.status.as_ref().to_owned(),
        time_cell(order.created_at),
        order.confirmed_at.map(time_cell).unwrap_or_default(),
        currency.to_owned(),
        amounts.cell(price.subtotal, currency),
        amounts.cell(price.discount, currency),
        amounts.cell(price.total, currency),
        text_cell(&codes.join(" ")),
    ]
}
