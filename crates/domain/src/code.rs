//! Promo codes.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::id::{CodeBatchId, CodeId, TemplateId};
use crate::input::bounded_integer;

bounded_integer!(
    /// How many single-use codes one request may ask for.
    CodeCount, 1..=5_000_000
);

/// 4 to 64 letters, digits and hyphens. Case and surrounding space are ignored; it is kept in capitals.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Code(String);

impl Code {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Code {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        in_capitals(&text, 4).map(Self).ok_or("must be 4 to 64 letters, digits and hyphens")
    }
}

/// The start of a code. It is kept in capitals.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct CodePrefix(String);

impl CodePrefix {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for CodePrefix {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        in_capitals(&text, 1).map(Self).ok_or("must be up to 64 letters, digits and hyphens")
    }
}

fn in_capitals(text: &str, min_length: usize) -> Option<String> {
    let code = text.trim();
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    ((min_length..=64).contains(&code.len()) && code.bytes().all(is_allowed)).then(|| code.to_ascii_uppercase())
}

/// A code as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeRecord {
    pub id: CodeId,
    pub template_id: TemplateId,
    /// In capitals.
    pub code: String,
    /// Set for a single-use code, and for no other.
    pub batch_id: Option<CodeBatchId>,
    /// The customer who has used a single-use code. It only changes under its template's lock.
    pub used_by: Option<String>,
    /// Whether typing the code finds it: not once it is disabled, or another template has taken it over.
    pub is_current: bool,
    /// Whether it stopped being current because another template took it over.
    pub is_taken_over: bool,
    pub created_at: DateTime<Utc>,
}

impl CodeRecord {
    pub fn is_single_use(&self) -> bool {
        self.batch_id.is_some()
    }

    /// Whether a merchant has stopped it, as they would one that has leaked.
    pub fn is_disabled(&self) -> bool {
        !self.is_current && !self.is_taken_over
    }
}

/// What a customer typed as a code. Any text will do: a typing mistake is an unknown code, not a broken request.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(from = "String")]
pub struct TypedCode(String);

impl TypedCode {
    /// Longer than any code, so that cutting the text cannot make one of it.
    const MAX_CHARS: usize = 65;

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// `None` if no code can be written like this.
    pub fn code(&self) -> Option<Code> {
        self.0.clone().try_into().ok()
    }
}

impl From<String> for TypedCode {
    fn from(text: String) -> Self {
        let visible = |c: char| if c.is_control() || c.is_whitespace() { '\u{fffd}' } else { c.to_ascii_uppercase() };
        Self(text.trim().chars().take(Self::MAX_CHARS).map(visible).collect())
    }
}

/// No character here is easily taken for another: 0 O Q, 1 I L, 2 Z, 5 S, 8 B, G and U V are left out.
const ALPHABET: &[u8; 21] = b"34679ACDEFHJKMNPRTWXY";
const GENERATED_LENGTH: usize = 16;

/// A single-use code made of random bits. It is one of 21^16, or about 2^70.
pub fn generated_code(mut random: u128) -> String {
    let mut next = || {
        let digit = (random % ALPHABET.len() as u128) as usize;
        random /= ALPHABET.len() as u128;
        char::from(ALPHABET[digit])
    };
    (0..GENERATED_LENGTH).map(|_| next()).collect()
}
