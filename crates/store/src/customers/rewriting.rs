//! Going through a column a page at a time, to replace the ids of many customers wherever it names them.

use aho_corasick::AhoCorasick;
use db::sql;
use domain::page::Limit;
use sea_orm::{
    ColumnTrait, DbErr, EntityTrait, ExprTrait, IdenStatic, Iterable, ModelTrait, PrimaryKeyToColumn, QueryFilter,
    QueryOrder, QuerySelect, QueryTrait,
};
use sea_query::{Expr, Value};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::mentions::{self, Replacement};
use crate::files::tables::{code_import, distribution};
use crate::{Database, Result, Txn, packing, paging};

/// What a worker locks while it serves a part of a file.
#[derive(Clone, Copy)]
pub(super) enum Owner {
    Distribution(Uuid),
    Import(Uuid),
}

/// A place in a table, in the order of its key.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Place {
    after: Option<Vec<Value>>,
    /// How many rows the page before had.
    last_page: Option<usize>,
}

pub(super) struct Rewriter<'a> {
    db: &'a Database,
    replacements: Vec<Replacement>,
    ids: AhoCorasick,
}

/// Gives what a text becomes, if that differs. It is only given the customers whose ids are somewhere in the text.
type Rewrite = fn(&str, &[&Replacement]) -> serde_json::Result<Option<String>>;

impl<'a> Rewriter<'a> {
    pub fn new(db: &'a Database, replacements: Vec<Replacement>) -> Result<Self> {
        let ids = AhoCorasick::new(replacements.iter().map(Replacement::as_in_json));
        Ok(Self { db, replacements, ids: ids.map_err(|error| DbErr::Custom(error.to_string()))? })
    }

    pub async fn in_documents<E: EntityTrait>(&self, columns: &[E::Column], from: Place) -> Result<Option<Place>> {
        self.rewrite_page::<E>(columns, from, mentions::in_document, |_| None).await
    }

    pub async fn in_parts_of_files<E: EntityTrait>(
        &self,
        column: E::Column,
        from: Place,
        owner: fn(&E::Model) -> Owner,
    ) -> Result<Option<Place>> {
        self.rewrite_page::<E>(&[column], from, mentions::in_document, |row| Some(owner(row))).await
    }

    pub async fn blank_texts<E: EntityTrait>(&self, column: E::Column, from: Place) -> Result<Option<Place>> {
        self.rewrite_page::<E>(&[column], from, |_, _| Ok(Some(String::new())), |_| None).await
    }

    /// Gives the place of the next page, if there may be one. The read is short and outside any transaction, and each row
    /// that changes gets a transaction of its own.
    async fn rewrite_page<E: EntityTrait>(
        &self,
        columns: &[E::Column],
        Place { after, last_page }: Place,
        rewrite: Rewrite,
        owner: impl Fn(&E::Model) -> Option<Owner>,
    ) -> Result<Option<Place>> {
        let keys: Vec<E::Column> = E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column).collect();
        let key = || Expr::tuple(keys.iter().map(|column| column.into_expr()));
        let key_of = |row: &E::Model| Vec::from_iter(keys.iter().map(|column| row.get(*column)));
        let tuple = |values: Vec<Value>| Expr::tuple(values.into_iter().map(Expr::val));
        let rest = E::find().apply_if(after, |rows, after| rows.filter(key().gt(tuple(after))));
        let in_order = keys.iter().fold(rest, |rows, column| rows.order_by_asc(*column));
        let bytes =
            Vec::from_iter(columns.iter().map(|it| format!("coalesce(octet_length({}), 0)", it.as_str()))).join(" + ");
        let most = Limit::EXPORT.at_most(last_page.unwrap_or(Limit::MAX.get()).saturating_mul(2));
        let limit = paging::limit_by_size(self.db, in_order.clone(), &bytes, most).await?.get();
        let page = in_order.limit(limit as u64).all(self.db).await?;
        for (row, &column) in page.iter().flat_map(|row| std::iter::repeat(row).zip(columns)) {
            if self.rewritten(row.get(column), rewrite)?.is_some() {
                let (this_row, owner) = (&key().eq(tuple(key_of(row))), owner(row));
                let write = |txn| async move { self.rewrite_row::<E>(&txn, column, rewrite, this_row, owner).await };
                self.db.write(write).await?;
            }
        }
        let next = |last| Place { after: Some(key_of(last)), last_page: Some(limit) };
        Ok(page.last().filter(|_| page.len() == limit).map(next))
    }

    /// A column of bytes holds packed text.
    fn rewritten(&self, value: Value, rewrite: Rewrite) -> Result<Option<Value>> {
        Ok(match value {
            Value::String(Some(text)) => self.rewritten_text(&text, rewrite)?.map(Value::from),
            Value::Bytes(Some(packed)) => {
                let rewritten = self.rewritten_text(&packing::unpack(&packed)?, rewrite)?;
                rewritten.as_deref().map(packing::pack).transpose()?.map(Value::from)
            }
            _ => None,
        })
    }

    fn rewritten_text(&self, text: &str, rewrite: Rewrite) -> Result<Option<String>> {
        let places = self.ids.find_overlapping_iter(text).map(|found| found.pattern().as_usize());
        let Some(places) = sql::nonempty(places) else { return Ok(None) };
        Ok(rewrite(text, &Vec::from_iter(places.into_iter().map(|place| &self.replacements[place])))?)
    }

    async fn rewrite_row<E: EntityTrait>(
        &self,
        txn: &Txn,
        column: E::Column,
        rewrite: Rewrite,
        this_row: &Expr,
        owner: Option<Owner>,
    ) -> Result<()> {
        match owner {
            Some(Owner::Distribution(id)) => {
                drop(sql::for_writing(distribution::Entity::find_by_id(id)).one(txn).await?)
            }
            Some(Owner::Import(id)) => drop(sql::for_writing(code_import::Entity::find_by_id(id)).one(txn).await?),
            None => {}
        }
        if let Some(row) = sql::for_writing(E::find().filter(this_row.clone())).one(txn).await?
            && let Some(rewritten) = self.rewritten(row.get(column), rewrite)?
        {
            E::update_many().col_expr(column, Expr::val(rewritten)).filter(this_row.clone()).exec(txn).await?;
        }
        Ok(())
    }
}
