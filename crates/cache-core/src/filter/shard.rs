//! One shard, laid out as in Redis: `BF1`, then watermark, bits and hashes as 15, 12 and 2 digits, then the bits.

use super::Fingerprint;

pub(super) const HEADER_BYTES: usize = 32;

/// The largest watermark that fits its field.
pub(super) const LAST_WATERMARK_MS: u64 = 999_999_999_999_999;

/// How many bytes of a shard are counted to estimate how full it is.
pub(super) const SAMPLE_BYTES: usize = 64 << 10;

/// What the filter says of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// No filter covers the key, or its shard is missing.
    Undecided,
    /// Born behind the watermark with its bits unset: it does not exist, and never will.
    Excluded,
    /// Born past the watermark with its bits unset: probably unknown, but possibly just created.
    RecentAndUnset,
    /// Its bits are set, and it was born past the watermark.
    RecentAndSet,
    /// Its bits are set, and it was born behind the watermark: if the source lacks it now, it always will.
    SealedAndSet,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub bits: u64,
    pub hashes: u32,
}

impl Size {
    pub fn bytes(self) -> u64 {
        HEADER_BYTES as u64 + self.bits.div_ceil(8)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Header {
    pub watermark_ms: u64,
    pub size: Size,
}

impl Header {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let digits = str::from_utf8(bytes.get(..HEADER_BYTES)?).ok()?.strip_prefix("BF1")?;
        let size = Size { bits: digits.get(15..27)?.parse().ok()?, hashes: digits.get(27..)?.parse().ok()? };
        (size.bits > 0).then_some(Self { watermark_ms: digits.get(..15)?.parse().ok()?, size })
    }

    fn text(self) -> String {
        format!("BF1{:015}{:012}{:02}", self.watermark_ms, self.size.bits, self.size.hashes)
    }
}

pub(crate) struct Shard {
    header: Header,
    /// Header and bits, ready to be written to Redis.
    bytes: Vec<u8>,
}

impl Shard {
    /// The caller must insert every key born up to the watermark before anyone consults the shard.
    pub fn empty(header: Header) -> Self {
        let mut bytes = header.text().into_bytes();
        bytes.resize(header.size.bytes() as usize, 0);
        Self { header, bytes }
    }

    pub fn parse(bytes: Vec<u8>) -> Option<Self> {
        let header = Header::parse(&bytes)?;
        (bytes.len() as u64 == header.size.bytes()).then_some(Self { header, bytes })
    }

    pub fn header(&self) -> Header {
        self.header
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn insert(&mut self, fingerprint: Fingerprint) {
        for (byte, mask) in bytes_and_masks(fingerprint, self.header.size) {
            self.bytes[byte] |= mask;
        }
    }

    pub fn raise_watermark(&mut self, watermark_ms: u64) {
        self.header.watermark_ms = self.header.watermark_ms.max(watermark_ms);
        self.bytes[..HEADER_BYTES].copy_from_slice(self.header.text().as_bytes());
    }

    pub fn judge(&self, fingerprint: Fingerprint, born_ms: u64) -> Verdict {
        let is_set = bytes_and_masks(fingerprint, self.header.size).all(|(byte, mask)| self.bytes[byte] & mask != 0);
        match (is_set, born_ms <= self.header.watermark_ms) {
            (true, true) => Verdict::SealedAndSet,
            (true, false) => Verdict::RecentAndSet,
            (false, true) => Verdict::Excluded,
            (false, false) => Verdict::RecentAndUnset,
        }
    }

    pub fn ones_in_sample(&self) -> u64 {
        self.bytes[HEADER_BYTES..].iter().take(SAMPLE_BYTES).map(|byte| u64::from(byte.count_ones())).sum()
    }
}

/// Redis numbers a byte's bits from the most significant.
fn bytes_and_masks(fingerprint: Fingerprint, size: Size) -> impl Iterator<Item = (usize, u8)> {
    fingerprint.positions(size.bits, size.hashes).map(|bit| (HEADER_BYTES + (bit / 8) as usize, 0x80 >> (bit % 8)))
}
