//! Finding the codes that customers type.

use std::collections::HashMap;

use db::sql;
use db::sql::{Pending, Reads, Results};
use domain::id::TemplateId;
use domain::offers::code::{CodeRecord, FoundCodes, Typist};
use domain::offers::code_text::TypedCode;
use domain::offers::coupon::CouponRecord;
use sea_orm::sea_query::{Expr, Query};
use sea_orm::{ColumnTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use super::{from_row, with_keys};
use crate::offers::coupons::own_codes;
use crate::offers::tables::code::{Column, Entity, Model};
use crate::offers::tables::{coupon, template};
use crate::offers::templates;
use crate::{Reader, Result, ShopScope};

/// A customer's codes for one cart.
pub(crate) type Typing<'a> = (&'a Typist, &'a [TypedCode]);

pub async fn find(sql: &impl Reader, typist: &Typist, typed: &[TypedCode]) -> Result<FoundCodes> {
    let typings = [(typist, typed)];
    let mut reads = Reads::default();
    let pending = PendingCodes::read(sql, &mut reads, &typings);
    Ok(pending.sort_out(sql, &typings, &reads.run(sql).await?).await?.pop().unwrap_or_default())
}

pub(crate) struct PendingCodes {
    codes: Pending<Model>,
    coupons: Pending<coupon::Model>,
}

/// The rows that any of the typings could mean. A thousand shops may have one text, so only the carts' are read.
fn select(sql: &impl Reader, typings: &[Typing]) -> Option<Select<Entity>> {
    let typings = || typings.iter().filter(|(_, typed)| !typed.is_empty());
    let keys = sql::nonempty(typings().flat_map(|(_, typed)| *typed).flat_map(TypedCode::keys))?;
    let shops = sql::distinct(typings().flat_map(|(typist, _)| typist.shop_ids.clone()).chain([String::new()]));
    let in_shops = if sql::is_postgres(sql) {
        Expr::cust_with_values("coalesce(shop_id, '') = ANY($1)", [shops])
    } else {
        Expr::cust("coalesce(shop_id, '')").is_in(shops)
    };
    Some(with_keys(sql, keys, true).filter(in_shops))
}

impl PendingCodes {
    pub fn read(sql: &impl Reader, reads: &mut Reads, typings: &[Typing]) -> Self {
        let of_coupons =
            sql::nonempty(typings.iter().flat_map(|(_, typed)| *typed).filter_map(TypedCode::as_coupon_code));
        let coupons = reads.add(of_coupons.map(|codes| own_codes::select(sql, codes)));
        Self { codes: reads.add(select(sql, typings)), coupons }
    }

    pub async fn sort_out(
        self,
        sql: &impl Reader,
        typings: &[Typing<'_>],
        results: &Results,
    ) -> Result<Vec<FoundCodes>> {
        let coupons =
            results.rows(self.coupons)?.into_iter().map(crate::offers::coupons::from_row).collect::<Result<_>>()?;
        sort_out(sql, typings, results.rows(self.codes)?.into_iter().map(from_row).collect(), coupons).await
    }
}

/// Gives each typing what it means. Only a text that means nothing costs another read.
async fn sort_out(
    sql: &impl Reader,
    typings: &[Typing<'_>],
    records: Vec<CodeRecord>,
    coupons: Vec<CouponRecord>,
) -> Result<Vec<FoundCodes>> {
    let issuers = issuers_of(sql, typings, &records).await?;
    let (mut all, mut missed) = (vec![FoundCodes::default(); typings.len()], Vec::new());
    for (place, (typist, typed)) in typings.iter().enumerate() {
        let issuer_of = |code: &CodeRecord| code.shop_id.clone().or_else(|| issuers.get(&code.template_id).cloned());
        let exists = |code: &&CodeRecord| typist.only_shop.is_none() || issuer_of(code) == typist.only_shop;
        for typed in *typed {
            let meant = typist.means(typed, records.iter().filter(exists));
            let coupon = coupons.iter().find(|it| meant.is_empty() && typed.as_coupon_code() == it.code);
            all[place].coupons.extend(coupon.cloned());
            if meant.is_empty() && coupon.is_none() {
                missed.extend(typist.only_shop.is_none().then_some((place, typed)))
            } else {
                all[place].here.push(typed.clone())
            }
            all[place].records.extend(meant.into_iter().cloned());
        }
    }
    let Some(keys) = sql::nonempty(missed.iter().flat_map(|(_, typed)| typed.keys())) else { return Ok(all) };
    // A code that is bound to a customer is unknown to anybody else.
    let unbound = with_keys(sql, keys, true).filter(Column::CustomerId.is_null());
    let is_published =
        templates::matching(sql, &unbound, Column::TemplateId, template::Column::Draft.is_null()).await?;
    let known: Vec<String> =
        unbound.filter(is_published).select_only().column(Column::Code).distinct().into_tuple().all(sql).await?;
    for (place, typed) in missed.into_iter().filter(|(_, typed)| typed.keys().iter().any(|key| known.contains(key))) {
        all[place].elsewhere.push(typed.clone());
    }
    Ok(all)
}

/// The shops of the templates whose codes do not say, as generated ones do not. Only a shop's own key needs them.
async fn issuers_of(
    sql: &impl Reader,
    typings: &[Typing<'_>],
    codes: &[CodeRecord],
) -> Result<HashMap<TemplateId, String>> {
    let is_needed = typings.iter().any(|(typist, _)| typist.only_shop.is_some());
    let ids = codes.iter().filter(|code| is_needed && code.shop_id.is_none()).map(|code| code.template_id);
    let found = templates::find_many(sql, sql::distinct(ids)).await?;
    Ok(found.into_iter().filter_map(|(id, template)| Some((id, template.terms.shop_id?))).collect())
}

/// The code in the scope that a claim means: the shop's or the platform's or, with no shop, the oldest whose campaign has not
/// ended.
pub async fn find_to_claim(
    sql: &impl Reader,
    scope: ShopScope<'_>,
    customer_id: &str,
    typed: &TypedCode,
    shop_id: Option<&str>,
) -> Result<FoundCodes> {
    for key in typed.keys() {
        let mut codes =
            with_keys(sql, vec![key], true).filter(Column::CustomerId.is_null().or(Column::CustomerId.eq(customer_id)));
        let is_live =
            Expr::cust("live.campaign_id = templates.campaign_id AND live.draft IS NULL AND live.ended_at IS NULL");
        let mut live = Query::select();
        live.expr(Expr::cust("1"))
            .from_as("templates", "live")
            .and_where(is_live)
            .and_where(Expr::cust("live.ends_at").gt(sql.now()));
        let in_live_campaign = Expr::exists(live);
        let is_unended = templates::matching(sql, &codes, Column::TemplateId, in_live_campaign).await?;
        if let Some(id) = shop_id {
            let in_shop = template::Column::ShopId.is_null().or(template::Column::ShopId.eq(id));
            codes = codes.clone().filter(templates::matching(sql, &codes, Column::TemplateId, in_shop).await?);
        }
        let is_published =
            templates::matching(sql, &codes, Column::TemplateId, template::Column::Draft.is_null()).await?;
        let codes = templates::narrow_to(sql, scope, codes.filter(is_published), Column::TemplateId).await?;
        if let Some(row) =
            sql::by_key(sql, codes.order_by_desc(is_unended).order_by_asc(Column::Id).limit(1)).await?.pop()
        {
            return Ok(FoundCodes { records: vec![from_row(row)], here: vec![typed.clone()], ..FoundCodes::default() });
        }
    }
    Ok(FoundCodes::default())
}
