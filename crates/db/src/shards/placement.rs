//! How tables are spread over the workers.

use std::collections::BTreeSet;

pub struct Sharding {
    pub placed: &'static [Placed],
    /// Statements that end each write. One must be an `INSERT … SELECT` of no rows into a placed table.
    ///
    /// Citus does not count the coordinator's own tables among a transaction's servers. If one worker has changed, it commits there
    /// first and in one phase, and a failure then would keep half. An insert from a query always gets two phases.
    pub before_commit: &'static str,
}

/// A table that is spread over the workers.
pub struct Placed {
    pub table: &'static str,
    /// Its hash chooses a row's shard. Tables whose columns have one type keep equal values on one worker.
    pub column: &'static str,
    /// The unique keys that lack the column, and so must gain it.
    pub widened_keys: &'static [WidenedKey],
    /// The foreign keys that would lead from a worker to the coordinator.
    pub dropped_keys: &'static [&'static str],
}

pub struct WidenedKey {
    pub name: &'static str,
    pub sql: &'static str,
}

impl Sharding {
    pub fn of(&self, table: &str) -> Option<&'static Placed> {
        self.placed.iter().find(|placed| placed.table == table)
    }

    /// The placed tables that a statement names, each once. Values are bound, so no user's text is among its words.
    pub(super) fn named_in(&self, statement: &str) -> BTreeSet<&'static str> {
        let words = statement.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        words.filter_map(|word| self.of(word)).map(|placed| placed.table).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn placed(table: &'static str) -> Placed {
        Placed { table, column: "id", widened_keys: &[], dropped_keys: &[] }
    }

    #[test]
    fn a_table_is_named_by_a_whole_word() {
        const PLACED: [Placed; 4] = [placed("codes"), placed("coupons"), placed("likes"), placed("redemption_coupons")];
        let statement = r#"SELECT "codes"."id" FROM "codes", like_counts JOIN redemption_coupons ON coupons_left"#;

        let named = Sharding { placed: &PLACED, before_commit: "" }.named_in(statement);

        assert_eq!(Vec::from_iter(named), ["codes", "redemption_coupons"]);
    }
}
