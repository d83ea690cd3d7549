//! An issuer's automatic templates, indexed so that a cart costs what its matches cost, however many others there are.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use foldhash::fast::RandomState;

use crate::input::ExternalId;
use crate::offers::skus::Skus;
use crate::offers::tags::TagMatch;
use crate::offers::template::Template;
use crate::offers::wording::for_customers;

/// Of automatic templates that have not ended.
pub const MAX_TEMPLATES: usize = 10_000;
/// In all of those together.
pub const MAX_SKUS: usize = 1_000_000;

pub struct BookEntry {
    pub template: Template,
    /// `None` if it lists no SKUs, or if the book has no room for them.
    pub skus: Option<Arc<Skus>>,
    summary: OnceLock<Box<str>>,
}

impl BookEntry {
    pub fn new(template: Template, skus: Option<Arc<Skus>>) -> Self {
        Self { template, skus, summary: OnceLock::new() }
    }

    /// For a badge.
    pub fn summary(&self) -> &str {
        self.summary.get_or_init(|| for_customers::summary(&self.template.terms).into())
    }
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

    /// `None` for the platform's.
    pub fn issuer(&self) -> Option<&str> {
        self.entries.first()?.template.terms.shop_id.as_deref()
    }

    #[inline]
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
        for (place, entry) in entries.iter().enumerate() {
            let cart_tags = entry.template.terms.cart_tags.as_deref();
            match clues_among_products(entry).or_else(|| one_is_needed(Clue::CartTag, cart_tags)) {
                Some(clues) => clues.into_iter().for_each(|(clue, text)| index.add(clue, text, place)),
                None => index.for_every_cart.insert(place),
            }
        }
        index.places.sort_unstable();
        index.starts = index.places.iter().enumerate().rev().map(|(start, (hash, _))| (*hash, start as u32)).collect();
        index
    }

    fn add(&mut self, clue: Clue, text: &str, place: usize) {
        self.is_used[clue as usize] = true;
        self.places.push((self.hash(clue, text), place as u32));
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

type Clues<'t> = Vec<(Clue, &'t str)>;

/// A cart has one of these if the template applies to it, and also if it is told what it is missing.
fn clues_among_products(BookEntry { template, skus, .. }: &BookEntry) -> Option<Clues<'_>> {
    let terms = &template.terms;
    let listed = skus.as_ref().map(|skus| Vec::from_iter(skus.iter().map(|sku| (Clue::Sku, sku))));
    let of_parts = || {
        let parts = terms.sets.as_ref()?.parts.as_ref()?.iter().map(|part| {
            let listed = part.skus.as_ref().map(|skus| skus.iter().map(|sku| (Clue::Sku, sku.as_str())).collect());
            listed.or_else(|| one_is_needed(Clue::LineTag, part.tags.as_ref()))
        });
        parts.collect::<Option<Vec<_>>>().map(|all| all.concat())
    };
    let own = listed.or_else(|| one_is_needed(Clue::LineTag, terms.line_tags.as_deref())).or_else(of_parts)?;
    match terms.buy_tags() {
        Some(wanted) => Some([own, one_is_needed(Clue::LineTag, Some(wanted))?].concat()),
        None if terms.is_gift() => None,
        None => Some(own),
    }
}

/// Some tags of which whatever meets the match has at least one.
fn one_is_needed(clue: Clue, wanted: Option<&TagMatch>) -> Option<Clues<'_>> {
    let wanted = wanted?;
    let tags = wanted.all.get(..1).unwrap_or(&wanted.any);
    (!tags.is_empty()).then(|| tags.iter().map(|tag| (clue, tag.as_str())).collect())
}
