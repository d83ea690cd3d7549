//! A set of a cart's products. Each offer makes several, so those of an ordinary cart must take no allocation.

use smallvec::{SmallVec, smallvec};

const BITS: usize = u64::BITS as usize;

/// Sets that meet must have been made for the same number of products.
pub(super) struct ProductSet(SmallVec<[u64; 2]>);

impl Clone for ProductSet {
    fn clone(&self) -> Self {
        Self(SmallVec::from_slice(&self.0))
    }
}

impl ProductSet {
    pub fn none_of(products: usize) -> Self {
        Self(smallvec![0; products.div_ceil(BITS)])
    }

    pub fn with(mut self, products: impl Iterator<Item = usize>) -> Self {
        self.add(products);
        self
    }

    pub fn add(&mut self, products: impl Iterator<Item = usize>) {
        let words = &mut *self.0;
        products.for_each(|product| words[product / BITS] |= 1 << (product % BITS));
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    pub fn keep_only(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }

    pub fn remove_all(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= !other);
    }

    pub fn contains(&self, product: usize) -> bool {
        self.0[product / BITS] >> (product % BITS) & 1 == 1
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(word, other)| word & other != 0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|word| *word == 0)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The cheapest first.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let (mut words, mut word, mut end) = (self.0.iter(), 0_u64, 0);
        std::iter::from_fn(move || {
            while word == 0 {
                (word, end) = (*words.next()?, end + BITS);
            }
            let bit = word.trailing_zeros() as usize;
            word &= word - 1;
            Some(end - BITS + bit)
        })
    }
}
