//! The form of generated codes.

use crate::Invalid;
use crate::input::bounded_integer;
use crate::offers::code_text::CodePrefix;

/// No character here is easily taken for another: 0 O Q, 1 I L, 2 Z, 5 S, 8 B, G and U V are left out.
pub(super) const ALPHABET: &[u8; 21] = b"34679ACDEFHJKMNPRTWXY";
const MAX_PREFIX_CHARS: usize = 32;
const GUESSES_FOR_A_HIT: i128 = 1_000_000;

bounded_integer!(
    /// How many single-use codes one request may ask for.
    CodeCount, 1..=5_000_000
);
bounded_integer!(
    /// The random characters of a generated code, which come after its prefix.
    CodeLength, 1..=32
);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodePattern {
    pub prefix: String,
    pub length: i64,
}

impl Default for CodePattern {
    /// One of 21^16, or about 2^70.
    fn default() -> Self {
        Self { prefix: String::new(), length: 16 }
    }
}

impl CodePattern {
    pub fn new(prefix: Option<&CodePrefix>, length: Option<CodeLength>) -> Result<Self, Invalid> {
        let prefix = prefix.map(CodePrefix::as_str).unwrap_or_default().to_owned();
        if prefix.contains('-') {
            Err(Invalid::new("prefix", "must have no hyphen, so that customers can type the code in groups"))
        } else if prefix.chars().count() > MAX_PREFIX_CHARS {
            Err(Invalid::new("prefix", format!("must have at most {MAX_PREFIX_CHARS} characters")))
        } else {
            Ok(Self { prefix, length: length.map_or(Self::default().length, CodeLength::get) })
        }
    }

    /// `codes` counts all that have this pattern, since a guess may hit any of them.
    pub fn check_hard_to_guess(&self, codes: i64) -> Result<(), Invalid> {
        let shortest = i64::from((i128::from(codes) * GUESSES_FOR_A_HIT - 1).ilog(ALPHABET.len() as i128) + 1);
        if self.length >= shortest {
            return Ok(());
        }
        let reason = format!(
            "must be at least {shortest}, or a guess would hit one of {codes} codes more often than once in a million"
        );
        Err(Invalid::new("length", reason))
    }

    /// `below` gives a random number that is less than its argument.
    pub fn generate(&self, mut below: impl FnMut(usize) -> usize) -> String {
        self.prefix.chars().chain((0..self.length).map(|_| char::from(ALPHABET[below(ALPHABET.len())]))).collect()
    }
}
