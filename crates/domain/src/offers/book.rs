//! An issuer's automatic templates, indexed so that a cart costs what its matches cost, however many others there are.

use std::hash::BuildHasher;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::input::ExternalId;
use crate::offers::tags::TagMatch;
use crate::offers::template::Template;
use crate::offers::terms::SkuSet;

/// Of automatic templates that have not ended.
pub const MAX_TEMPLATES: usize = 10_000;
/// In all of those together.
pub const MAX_SKUS: usize = 1_000_000;

pub struct BookEntry {
    pub template: Template,
    /// `None` if it lists no SKUs, or if the book has no room for them.
    pub skus: Option<Arc<SkuSet>>,
}

/// It never changes. Its next edition shares with it whatever is the same.
#[derive(Default)]
pub struct Book {
    entries: Vec<Arc<BookEntry>>,
    index: Arc<Index>,
}

/// Something that a cart must have for a template to apply.
#[derive(Clone, Copy)]
enum Clue {
    Sku,
    LineTag,
    CartTag,
}

/// It keeps hashes and no texts. Two that collide only put forward a template that pricing then turns down.
#[derive(Default)]
struct Index {
    hashers: [RandomState; 3],
    is_used: [bool; 3],
    /// Each clue's hash with the place of an entry that it leads to, in order.
    places: Vec<(u32, u32)>,
    /// Where each hash begins in `places`.
    starts: HashMap<u32, u32>,
    /// The entries that need no clue.
    for_every_cart: FixedBitSet,
}

impl Book {
    /// A template's SKUs and tags never change, so the same templates keep their index.
    pub fn next_edition(&self, entries: Vec<Arc<BookEntry>>) -> Self {
        let identity = |entry: &Arc<BookEntry>| (entry.template.id, entry.skus.is_some());
        let has_the_same = self.entries.iter().map(identity).eq(entries.iter().map(identity));
        Self { index: if has_the_same { self.index.clone() } else { Arc::new(Index::of(&entries)) }, entries }
    }

    pub fn entries(&self) -> &[Arc<BookEntry>] {
        &self.entries
    }

    /// The places, in order, of the entries that could apply to products with these SKUs and tags. It may give more.
    pub fn places_for<'p>(
        &self,
        products: impl Iterator<Item = (Option<&'p ExternalId>, &'p [ExternalId])>,
        cart_tags: &[ExternalId],
    ) -> impl Iterator<Item = usize> {
        let mut found = self.index.for_every_cart.clone();
        self.index.follow(Clue::CartTag, cart_tags, &mut found);
        for (sku, tags) in products {
            self.index.follow(Clue::Sku, sku, &mut found);
            self.index.follow(Clue::LineTag, tags, &mut found);
        }
        found.into_ones()
    }
}

impl Index {
    fn of(entries: &[Arc<BookEntry>]) -> Self {
        let mut index = Self { for_every_cart: FixedBitSet::with_capacity(entries.len()), ..Self::default() };
        for (place, BookEntry { template, skus }) in entries.iter().map(|entry| &**entry).enumerate() {
            if let Some(skus) = skus {
                index.add(Clue::Sku, skus.iter().map(|sku| &**sku), place);
            } else if let Some(tags) = one_is_needed(template.terms.line_tags.as_deref()) {
                index.add(Clue::LineTag, tags, place);
            } else if let Some(tags) = one_is_needed(template.terms.cart_tags.as_deref()) {
                index.add(Clue::CartTag, tags, place);
            } else {
                index.for_every_cart.insert(place);
            }
        }
        index.places.sort_unstable();
        index.starts = index.places.iter().enumerate().rev().map(|(start, (hash, _))| (*hash, start as u32)).collect();
        index
    }

    fn add<'t>(&mut self, clue: Clue, texts: impl Iterator<Item = &'t str>, place: usize) {
        self.is_used[clue as usize] = true;
        for text in texts {
            self.places.push((self.hash(clue, text), place as u32));
        }
    }

    fn follow<'t>(&self, clue: Clue, texts: impl IntoIterator<Item = &'t ExternalId>, found: &mut FixedBitSet) {
        for hash in
            texts.into_iter().take_while(|_| self.is_used[clue as usize]).map(|text| self.hash(clue, text.as_str()))
        {
            let Some(start) = self.starts.get(&hash) else { continue };
            let with_it = self.places[*start as usize..].iter().take_while(|(of, _)| *of == hash);
            with_it.for_each(|(_, place)| found.insert(*place as usize));
        }
    }

    fn hash(&self, clue: Clue, text: &str) -> u32 {
        self.hashers[clue as usize].hash_one(text) as u32
    }
}

/// Some tags of which whatever meets the match has at least one.
fn one_is_needed(wanted: Option<&TagMatch>) -> Option<impl Iterator<Item = &str>> {
    let wanted = wanted?;
    let tags = wanted.all.get(..1).unwrap_or(&wanted.any);
    (!tags.is_empty()).then(|| tags.iter().map(ExternalId::as_str))
}
