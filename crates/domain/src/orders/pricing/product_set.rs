//! A set of a cart's products. Each offer makes several, so those of an ordinary cart must take no allocation.

const BITS: usize = u64::BITS as usize;

/// Sets that meet must have been made for the same number of products.
#[derive(Clone)]
pub(super) struct ProductSet {
    first: u64,
    /// Kept apart, since a list that may be inline costs a test at every use.
    rest: Option<Box<[u64]>>,
}

impl ProductSet {
    pub fn none_of(products: usize) -> Self {
        Self { first: 0, rest: (products > BITS).then(|| vec![0; (products - 1) / BITS].into()) }
    }

    pub fn with(mut self, products: impl Iterator<Item = usize>) -> Self {
        self.add(products);
        self
    }

    pub fn add(&mut self, products: impl Iterator<Item = usize>) {
        for product in products {
            let word = match &mut self.rest {
                Some(rest) if product >= BITS => &mut rest[product / BITS - 1],
                _ => &mut self.first,
            };
            *word |= 1 << (product % BITS);
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        self.combine(other, |own, other| own | other);
    }

    pub fn keep_only(&mut self, other: &Self) {
        self.combine(other, |own, other| own & other);
    }

    pub fn remove_all(&mut self, other: &Self) {
        self.combine(other, |own, other| own & !other);
    }

    fn combine(&mut self, other: &Self, word: impl Fn(u64, u64) -> u64) {
        self.first = word(self.first, other.first);
        if let Some(rest) = &mut self.rest {
            rest.iter_mut().zip(other.rest()).for_each(|(own, other)| *own = word(*own, *other));
        }
    }

    fn rest(&self) -> &[u64] {
        self.rest.as_deref().unwrap_or_default()
    }

    pub fn contains(&self, product: usize) -> bool {
        let word = if product < BITS { self.first } else { self.rest()[product / BITS - 1] };
        word >> (product % BITS) & 1 == 1
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.first & other.first != 0 || self.rest().iter().zip(other.rest()).any(|(word, other)| word & other != 0)
    }

    pub fn is_empty(&self) -> bool {
        self.first == 0 && self.rest().iter().all(|word| *word == 0)
    }

    pub fn len(&self) -> usize {
        self.rest().iter().fold(self.first.count_ones(), |count, word| count + word.count_ones()) as usize
    }

    /// The cheapest first.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        let (mut words, mut word, mut start) = (self.rest().iter(), self.first, 0);
        std::iter::from_fn(move || {
            while word == 0 {
                (word, start) = (*words.next()?, start + BITS);
            }
            let bit = word.trailing_zeros() as usize;
            word &= word - 1;
            Some(start + bit)
        })
    }
}
