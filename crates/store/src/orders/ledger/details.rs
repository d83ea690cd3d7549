//! What a person needs beside an entry's ids. It is read from the entry's order, so that the ledger need not store it.

use std::collections::HashMap;

use domain::orders::ledger::{EntryKind, LedgerEntry};
use domain::orders::past::EarlierOrder;
use uuid::Uuid;

use crate::orders::redemptions::codes::codes_used;
use crate::orders::redemptions::past::{ORDERS_PER_READ, confirmed_among};
use crate::{Reader, Result};

#[derive(Clone, Default)]
pub struct Details {
    pub sku: Option<String>,
    pub code: Option<String>,
}

/// In the order of the entries.
pub async fn of(sql: &impl Reader, entries: &[LedgerEntry]) -> Result<Vec<Details>> {
    let (mut places, mut details) = (HashMap::<Uuid, Vec<usize>>::new(), vec![Details::default(); entries.len()]);
    for (place, entry) in entries.iter().enumerate() {
        places.entry(entry.redemption_id.0).or_default().push(place);
    }
    for ids in Vec::from_iter(places.keys().copied()).chunks(ORDERS_PER_READ) {
        let codes = codes_used(sql, ids).await?;
        for (id, order) in confirmed_among(sql, ids).await? {
            let skus_after = |count| {
                HashMap::<_, _>::from_iter(order.after(count).0.lines.iter().map(|it| (it.id.as_str(), &it.sku)))
            };
            let skus = Vec::from_iter((0..=order.earlier.len() as i64).map(skus_after));
            for &place in places.get(&id).into_iter().flatten() {
                let LedgerEntry { line_id, template_id, kind, occurred_at, amount, .. } = &entries[place];
                // What an amendment adds is on a line of its own cart, and what it takes away on one of the cart before.
                let is_over = |it: &&EarlierOrder| it.until < *occurred_at || (it.until == *occurred_at && *amount > 0);
                let skus =
                    &skus[order.earlier.iter().filter(is_over).filter(|_| *kind != EntryKind::Confirmation).count()];
                details[place] = Details {
                    sku: skus.get(line_id.as_str()).and_then(|sku| sku.as_ref()).map(ToString::to_string),
                    code: codes.get(&(id, *template_id)).map(|code| code.code.clone()),
                };
            }
        }
    }
    Ok(details)
}
