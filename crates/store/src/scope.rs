//! Whose rows a query may see.

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, QueryFilter};

/// Every query for a merchant takes one, so that it cannot be written without saying whose rows it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShopScope<'a> {
    /// The operator's view: every shop, and the platform.
    Everything,
    Only(&'a str),
}

impl<'a> ShopScope<'a> {
    /// That of somebody who belongs to this shop, or else to the platform.
    pub fn of(shop_id: Option<&'a str>) -> Self {
        shop_id.map_or(Self::Everything, Self::Only)
    }

    pub fn shop_id(self) -> Option<&'a str> {
        match self {
            Self::Everything => None,
            Self::Only(shop_id) => Some(shop_id),
        }
    }

    /// Narrows a query, given the column that names its rows' shop.
    pub(crate) fn narrow<Query: QueryFilter>(self, query: Query, shop_column: impl ColumnTrait) -> Query {
        self.condition(shop_column).into_iter().fold(query, QueryFilter::filter)
    }

    pub(crate) fn condition(self, shop_column: impl ColumnTrait) -> Option<Expr> {
        self.shop_id().map(|shop_id| shop_column.eq(shop_id))
    }
}
