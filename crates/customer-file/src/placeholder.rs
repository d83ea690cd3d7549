//! What programs and people write in a cell that has no value.

const WORDS: &[&str] = &[
    "blank",
    "empty",
    "false",
    "missing",
    "n.a",
    "n/a",
    "na",
    "nan",
    "nat",
    "nil",
    "none",
    "null",
    "tbd",
    "true",
    "undefined",
    "unknown",
    "无",
    "空",
    "空白",
];

pub(crate) fn is_placeholder(text: &str) -> bool {
    if text.starts_with('#') {
        return is_formula_error(text);
    }
    if text.bytes().any(|byte| byte.is_ascii_digit()) {
        // LibreOffice's formula errors.
        return text.starts_with("Err:5");
    }
    // This takes the brackets off `(null)` and `<NA>`, and leaves nothing of `-` or `?`.
    let word = text.trim_matches(|c: char| c.is_ascii_punctuation() || matches!(c, '‐'..='―' | '−' | '…' | ' '));
    word.is_empty() || text == r"\N" || WORDS.iter().any(|known| word.eq_ignore_ascii_case(known))
}

/// `#N/A`, `#NV`, `#ДЕЛ/0!` and their like in every language, and the `####` of a narrow column; but not `#1001`.
fn is_formula_error(text: &str) -> bool {
    !text.trim_end_matches("/0!").contains(|c: char| c.is_lowercase() || c.is_numeric())
}
