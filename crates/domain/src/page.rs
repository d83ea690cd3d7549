//! Lists, paged by key.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// How many items a page holds: 1 to 200, and 50 by default.
#[derive(Clone, Copy, Debug, Deserialize, ToSchema)]
#[serde(try_from = "i64")]
#[schema(value_type = u8, minimum = 1, maximum = 200)]
pub struct Limit(usize);

impl Limit {
    pub const MAX: Self = Self(200);
    /// Exports are streamed, so their pages can be larger than a reply's.
    pub const EXPORT: Self = Self(2000);
    /// The most of each kind that a customer's data lists.
    pub const CUSTOMER_DATA: Self = Self(5000);

    pub const fn get(self) -> usize {
        self.0
    }

    /// Never less than one.
    pub fn at_most(self, count: usize) -> Self {
        Self(count.clamp(1, self.0))
    }

    /// One more than the page holds: the extra row shows that there is a next page.
    pub fn rows_to_fetch(self) -> u64 {
        self.0 as u64 + 1
    }
}

impl Default for Limit {
    fn default() -> Self {
        Self(50)
    }
}

impl TryFrom<i64> for Limit {
    type Error = String;

    fn try_from(limit: i64) -> Result<Self, String> {
        match usize::try_from(limit) {
            Ok(limit) if (1..=Self::MAX.0).contains(&limit) => Ok(Self(limit)),
            _ => Err(format!("must be from 1 to {}", Self::MAX.0)),
        }
    }
}

/// The query of a list that has no filters.
#[derive(Debug, Default, Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    #[serde(default)]
    pub limit: Limit,
    pub cursor: Option<uuid::Uuid>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Page<T> {
    pub data: Vec<T>,
    /// Send it as `cursor` for the next page; null on the last one.
    pub next_cursor: Option<String>,
}

impl<T> Page<T> {
    /// Makes a page of up to [`Limit::rows_to_fetch`] rows.
    pub fn new<Cursor: ToString>(mut rows: Vec<T>, limit: Limit, cursor: impl Fn(&T) -> Cursor) -> Self {
        let more = rows.len() > limit.0;
        rows.truncate(limit.0);
        Self { next_cursor: rows.last().filter(|_| more).map(|last| cursor(last).to_string()), data: rows }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { data: self.data.into_iter().map(convert).collect(), next_cursor: self.next_cursor }
    }

    /// The page as an export takes it: its lines and, if there is more, the cursor to fetch with next.
    pub fn for_export<Key, Line>(
        self,
        key: impl Fn(&T) -> Key,
        line: impl FnMut(T) -> Line,
    ) -> (Vec<Line>, Option<Option<Key>>) {
        let next = self.next_cursor.map(|_| self.data.last().map(key));
        (self.data.into_iter().map(line).collect(), next)
    }

    pub fn try_map<U, E>(self, convert: impl FnMut(T) -> Result<U, E>) -> Result<Page<U>, E> {
        Ok(Page { data: self.data.into_iter().map(convert).collect::<Result<_, _>>()?, next_cursor: self.next_cursor })
    }
}
