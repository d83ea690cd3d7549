//! Finding the codes that customers type.

use std::collections::HashMap;

use db::sql;
use domain::id::TemplateId;
use domain::offers::code::{CodeRecord, FoundCodes, Typist};
use domain::offers::code_text::TypedCode;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use super::{from_row, with_keys};
use crate::offers::tables::code::{Column, Entity, Model};
use crate::offers::tables::template;
use crate::offers::templates;
use crate::{Reader, Result, ShopScope};

/// A customer's codes for one cart.
pub(crate) type Typing<'a> = (&'a Typist, &'a [TypedCode]);

pub async fn find(sql: &impl Reader, typist: &Typist, typed: &[TypedCode]) -> Result<FoundCodes> {
    let typings = [(typist, typed)];
    let Some(select) = select(sql, &typings) else { return Ok(FoundCodes::default()) };
    Ok(sort_out(sql, &typings, sql::by_key(sql, select).await?).await?.pop().unwrap_or_default())
}

/// The rows that any of the typings could mean. A thousand shops may have one text, so only the carts' are read.
pub(crate) fn select(sql: &impl Reader, typings: &[Typing]) -> Option<Select<Entity>> {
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

/// Gives each typing what it means among the rows of [`select`]. Only a text that means nothing costs another read.
pub(crate) async fn sort_out(sql: &impl Reader, typings: &[Typing<'_>], rows: Vec<Model>) -> Result<Vec<FoundCodes>> {
    let records: Vec<CodeRecord> = rows.into_iter().map(from_row).collect();
    let issuers = issuers_of(sql, typings, &records).await?;
    let (mut all, mut missed) = (vec![FoundCodes::default(); typings.len()], Vec::new());
    for (place, (typist, typed)) in typings.iter().enumerate() {
        let issuer_of = |code: &CodeRecord| code.shop_id.clone().or_else(|| issuers.get(&code.template_id).cloned());
        let exists = |code: &&CodeRecord| typist.only_shop.is_none() || issuer_of(code) == typist.only_shop;
        for typed in *typed {
            let meant = typist.means(typed, records.iter().filter(exists));
            if meant.is_empty() {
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
    let known: Vec<String> = unbound.select_only().column(Column::Code).distinct().into_tuple().all(sql).await?;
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

/// The code in the scope that a claim means: the shop's or the platform's or, with no shop, the oldest whose template has not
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
        let is_unended = templates::matching(sql, &codes, Column::TemplateId, templates::unended_at(sql.now())).await?;
        if let Some(id) = shop_id {
            let in_shop = template::Column::ShopId.is_null().or(template::Column::ShopId.eq(id));
            codes = codes.clone().filter(templates::matching(sql, &codes, Column::TemplateId, in_shop).await?);
        }
        let codes = templates::narrow_to(sql, scope, codes, Column::TemplateId).await?;
        if let Some(row) =
            sql::by_key(sql, codes.order_by_desc(is_unended).order_by_asc(Column::Id).limit(1)).await?.pop()
        {
            return Ok(FoundCodes { records: vec![from_row(row)], here: vec![typed.clone()], elsewhere: Vec::new() });
        }
    }
    Ok(FoundCodes::default())
}
