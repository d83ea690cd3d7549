//! The text of a code: what a merchant may choose, and what a customer's typing finds.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use utoipa::ToSchema;

const MAX_CHARS: usize = 64;
const SIGNS: &str = "-_.%!&+@#$'";

/// 2 to 64 letters, marks and digits of any script, and `- _ . % ! & + @ # $ '`. It is kept in capitals.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Code(String);

impl Code {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn key(&self) -> String {
        key_of(&self.0)
    }
}

impl TryFrom<String> for Code {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let code = Some(in_capitals(&text)).filter(|code| is_code(code, 2) && is_code(&key_of(code), 2));
        code.map(Self).ok_or("must be 2 to 64 letters and digits, with no space and no sign but - _ . % ! & + @ # $ '")
    }
}

/// The start of a code, in the form in which codes are compared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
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
        let prefix = Some(key_of(&in_capitals(&text))).filter(|prefix| is_code(prefix, 1));
        prefix
            .map(Self)
            .ok_or("must be up to 64 letters and digits, with no space and no sign but - _ . % ! & + @ # $ '")
    }
}

/// What a customer typed as a code. Any text will do: a typing mistake is an unknown code, not a broken request.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(from = "String")]
pub struct TypedCode(String);

impl TypedCode {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The keys to look for: the text as it is and, only if that finds nothing, without its hyphens and spaces.
    pub fn keys(&self) -> Vec<String> {
        let mut keys = vec![key_of(&self.0), key_of(&self.0.replace(['-', ' '], ""))];
        keys.dedup();
        keys.retain(|key| is_code(key, 2));
        keys
    }
}

impl From<String> for TypedCode {
    fn from(text: String) -> Self {
        Self(in_capitals(&text))
    }
}

/// What two codes share if they are the same. A code of version 0.1.0 is its own key.
fn key_of(capitals: &str) -> String {
    capitals.replace('İ', "I").replace('\'', "")
}

fn is_code(capitals: &str, min_chars: usize) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || is_combining_mark(c) || SIGNS.contains(c);
    (min_chars..=MAX_CHARS).contains(&capitals.chars().count()) && capitals.chars().all(is_allowed)
}

fn in_capitals(text: &str) -> String {
    /// Room for the longest code with a space after each character.
    const MAX_TYPED_CHARS: usize = 2 * MAX_CHARS;
    if text.len() <= MAX_TYPED_CHARS && text.bytes().all(|byte| byte.is_ascii_graphic()) {
        return text.to_ascii_uppercase();
    }
    let visible =
        || text.trim_matches(|c: char| c.is_whitespace() || is_zero_width(c)).chars().filter(|c| !is_zero_width(*c));
    // Text that is cut is marked, so that the cutting cannot make a code of it.
    let kept =
        visible().take(MAX_TYPED_CHARS).chain(visible().nth(MAX_TYPED_CHARS).map(|_| char::REPLACEMENT_CHARACTER));
    // Going through small letters gives one form to those that have two capitals, such as ẞ and SS.
    kept.nfkc().map(plain_form).flat_map(char::to_lowercase).flat_map(char::to_uppercase).nfkc().collect()
}

fn is_zero_width(c: char) -> bool {
    matches!(
        c,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
    )
}

fn plain_form(c: char) -> char {
    match c {
        '\u{58a}'
        | '\u{5be}'
        | '\u{1806}'
        | '\u{2010}'..='\u{2015}'
        | '\u{2043}'
        | '\u{2212}'
        | '\u{2e17}'
        | '\u{2e1a}'
        | '\u{2e3a}'
        | '\u{2e3b}'
        | '\u{2e40}'
        | '\u{301c}'
        | '\u{3030}'
        | '\u{30a0}' => '-',
        '\u{2018}' | '\u{2019}' | '\u{2032}' => '\'',
        _ if c.is_whitespace() => ' ',
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    }
}
