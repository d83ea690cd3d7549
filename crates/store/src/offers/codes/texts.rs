//! Giving a template codes whose texts a merchant has chosen. Each shop has texts of its own, and the platform's clash with
//! everyone's.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use db::sql;
use domain::id::{CodeImportId, TemplateId};
use domain::offers::code_text::Code;
use domain::offers::template::Template;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, QueryTrait};
use uuid::Uuid;

use super::with_keys;
use crate::identity::former_ids::Accounts;
use crate::offers::tables::code::{Column, Entity, Model};
use crate::offers::templates;
use crate::{Reader, Result, Txn, locks};

pub struct NewCode {
    pub code: Code,
    pub customer_id: Option<String>,
    pub max_uses: Option<i64>,
    pub expires_at: Option<DateTime<Utc>>,
    pub imported: Option<Imported>,
}

/// What has happened to a code in the system that it comes from.
#[derive(Default)]
pub struct Imported {
    pub import_id: Option<CodeImportId>,
    pub uses: i64,
    pub used_by: Option<String>,
    pub is_disabled: bool,
}

/// What stands in the way of some texts.
#[derive(Default)]
pub struct Clashes {
    /// The template that has each key, and whose campaign has not ended.
    pub taken: HashMap<String, TemplateId>,
    /// The codes of ended templates, which give way, each with its key.
    of_ended: Vec<(Uuid, String)>,
}

/// No index can say that the platform's text clashes with a shop's, so those who add texts take turns.
pub async fn lock(txn: &Txn) -> Result<()> {
    Ok(sql::lock(txn, locks::CODE_TEXTS, &[]).await?)
}

pub async fn clashes(sql: &impl Reader, template: &Template, keys: Vec<String>) -> Result<Clashes> {
    let own_shop = template.terms.shop_id.as_deref();
    let current = with_keys(sql, keys, true)
        .apply_if(own_shop, |codes, id| codes.filter(Column::ShopId.is_null().or(Column::ShopId.eq(id))));
    let rows: Vec<(Uuid, String, Uuid)> =
        current.select_only().columns([Column::Id, Column::Code, Column::TemplateId]).into_tuple().all(sql).await?;
    let mut clashes = Clashes::default();
    let Some(owner_ids) = sql::nonempty(rows.iter().map(|(.., id)| TemplateId(*id))) else { return Ok(clashes) };
    let owners = templates::find_many(sql, owner_ids).await?;
    let ended = templates::campaigns::with_dead_codes(sql, &Vec::from_iter(owners.values())).await?;
    for (id, key, owner) in rows.into_iter().filter_map(|(id, key, owner)| Some((id, key, owners.get(&owner.into())?)))
    {
        match own_shop.zip(owner.terms.shop_id.as_deref()) {
            Some((own, other)) if own != other => {}
            _ if ended.contains(&owner.id) => clashes.of_ended.push((id, key)),
            _ => drop(clashes.taken.insert(key, owner.id)),
        }
    }
    Ok(clashes)
}

/// Those of the keys that the templates had, until they were disabled or taken over.
pub(crate) async fn former_of(sql: &impl Reader, owners: &[TemplateId], keys: Vec<String>) -> Result<Vec<String>> {
    // The template is matched here and not in SQL, so that the planner can only choose the index of texts.
    let former = with_keys(sql, keys, false).select_only().columns([Column::Code, Column::TemplateId]);
    let rows: Vec<(String, Uuid)> = former.into_tuple().all(sql).await?;
    Ok(rows.into_iter().filter(|(_, id)| owners.contains(&TemplateId(*id))).map(|(key, _)| key).collect())
}

/// Under [`lock`], for codes none of which is among the `clashes` that are taken. Gives their rows.
pub(crate) async fn prepare(
    txn: &Txn,
    template: &Template,
    codes: Vec<NewCode>,
    clashes: Clashes,
) -> Result<Vec<Model>> {
    let created_at = txn.now();
    let customers =
        codes.iter().flat_map(|it| it.customer_id.iter().chain(it.imported.iter().flat_map(|it| &it.used_by)));
    let accounts = Accounts::read(txn, Vec::from_iter(customers.map(String::as_str))).await?;
    let account = |id: String| accounts.resolve(&id).to_owned();
    let row = |NewCode { code, customer_id, max_uses, expires_at, imported }| {
        let (key, Imported { import_id, uses, used_by, is_disabled }) = (code.key(), imported.unwrap_or_default());
        // An imported code that can be used several times is a shared code like any other.
        let batch_id = import_id.filter(|_| max_uses == Some(1)).map(Into::into);
        Model {
            id: txn.new_id(),
            template_id: template.id.0,
            shown_as: (code.as_str() != key).then(|| code.as_str().to_owned()),
            code: key,
            shop_id: template.terms.shop_id.clone(),
            batch_id,
            import_id: import_id.filter(|_| batch_id.is_none()).map(Into::into),
            customer_id: customer_id.map(account),
            max_uses: max_uses.filter(|_| batch_id.is_none()),
            uses: 0,
            uses_before: uses,
            used_by: used_by.map(account),
            expires_at,
            is_current: !is_disabled,
            is_taken_over: false,
            handed_from: None,
            automation_id: None,
            advocate_id: None,
            created_at,
        }
    };
    let rows: Vec<Model> = codes.into_iter().map(row).collect();
    if !clashes.of_ended.is_empty() {
        let wanted: std::collections::HashSet<&str> =
            rows.iter().filter(|row| row.is_current).map(|row| row.code.as_str()).collect();
        let ids = clashes.of_ended.iter().filter(|(_, key)| wanted.contains(key.as_str())).map(|(id, _)| *id);
        let freed = Entity::update_many().filter(sql::any_id(txn, Column::Id, ids)).filter(Column::IsCurrent.eq(true));
        freed
            .col_expr(Column::IsCurrent, Expr::val(false))
            .col_expr(Column::IsTakenOver, Expr::val(true))
            .exec(txn)
            .await?;
    }
    Ok(rows)
}
