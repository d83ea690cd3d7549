//! Which shop's job of one kind is next, so that no shop's backlog keeps the others waiting.

use std::collections::HashMap;

/// `None` is the platform.
type Shop = Option<String>;

#[derive(Default)]
pub(crate) struct Turns {
    /// Only shops that exist get here, so this needs no other bound.
    shops: HashMap<Shop, Share>,
    running: usize,
    turns_so_far: u64,
}

/// In the order of precedence: the lowest goes first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Share {
    running: usize,
    last_turn: u64,
}

impl Turns {
    pub fn running(&self) -> usize {
        self.running
    }

    /// Begins the turn of the shop that has the fewest running, or else that has waited longest, and gives its first place.
    pub fn begin_next<'a>(&mut self, waiting: impl Iterator<Item = &'a Shop>) -> Option<usize> {
        let share_of = |(_, shop): &(usize, &Shop)| self.shops.get(*shop).copied().unwrap_or_default();
        let (place, shop) = waiting.enumerate().min_by_key(share_of)?;
        (self.running, self.turns_so_far) = (self.running + 1, self.turns_so_far + 1);
        let share = self.shops.entry(shop.clone()).or_default();
        *share = Share { running: share.running + 1, last_turn: self.turns_so_far };
        Some(place)
    }

    pub fn end(&mut self, shop: &Shop) {
        if let Some(share) = self.shops.get_mut(shop) {
            (share.running, self.running) = (share.running - 1, self.running - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order_of(shops: &str, each_ends_first: bool) -> String {
        let (mut turns, mut waiting) = (Turns::default(), Vec::from_iter(shops.chars().map(|it| Some(it.to_string()))));
        let mut order = String::new();
        while let Some(place) = turns.begin_next(waiting.iter()) {
            let shop = waiting.remove(place);
            if each_ends_first {
                turns.end(&shop);
            }
            order.extend(shop);
        }
        order
    }

    #[test]
    fn a_shop_with_a_backlog_takes_turns_with_those_that_came_later() {
        assert_eq!(order_of("aaaabbc", true), "abcabaa");
        assert_eq!(order_of("aaaabbc", false), "abcabaa");
    }
}
