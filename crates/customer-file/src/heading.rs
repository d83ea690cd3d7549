//! Tells headings from ids.

use crate::id;
use crate::shape::{Shape, pattern};

/// The headers that name the id column.
#[derive(Clone)]
pub(crate) struct IdHeaders(Vec<String>);

impl IdHeaders {
    pub(crate) fn new(column: Option<&str>) -> Self {
        let names = column.map_or_else(|| vec!["customer_id", "user_id", "用户ID"], |column| vec![column]);
        Self(names.into_iter().map(|name| normalized(name).collect()).collect())
    }

    /// Which of the headers the text is, if any.
    pub(crate) fn position(&self, text: &str) -> Option<usize> {
        let first = normalized(text).next()?;
        self.0.iter().position(|name| name.starts_with(first) && normalized(text).eq(name.chars()))
    }
}

/// A header without its case and spacing.
fn normalized(text: &str) -> impl Iterator<Item = char> {
    text.chars()
        .map(to_half_width)
        .filter(|&c| !id::is_invisible(c) && !matches!(c, '_' | '-' | '.' | ':' | '*'))
        .flat_map(char::to_lowercase)
}

/// Chinese keyboards type `ＩＤ` as readily as `ID`.
fn to_half_width(c: char) -> char {
    match c {
        '！'..='～' => char::from_u32(u32::from(c) - u32::from('！') + u32::from('!')).unwrap_or(c),
        _ => c,
    }
}

/// Whether the first cell of a column may be a title or a header, judged by its words and by the cells below.
pub(crate) fn may_be_heading(first: &str, below: &[&str]) -> bool {
    let most_below = |test: fn(&str) -> bool| below.iter().filter(|text| test(text)).count() * 2 > below.len();
    is_label(first)
        || (!has_digit_or_at(first) && most_below(has_digit_or_at))
        || (has_space(first) && most_below(|text| !has_space(text)))
        || breaks_pattern(first, below)
}

/// `Q3-2031` above `c1`, `c2` and `c3`, or `List2` above addresses.
fn breaks_pattern(first: &str, below: &[&str]) -> bool {
    let form = |text: &str| (Shape::of(text) != Shape::Email).then(|| pattern(text));
    // A footer says nothing of the ids.
    let forms: Vec<_> =
        below.iter().filter(|text| !has_space(text) && !is_total(text)).map(|text| form(text)).collect();
    // Names come in many patterns, so a few that share one prove nothing.
    let are_names = below.iter().all(|text| Shape::of(text) == Shape::Word) && !has_digit_or_at(first);
    forms.len() >= 3 && !are_names && forms.iter().all(|it| *it == forms[0]) && form(first) != forms[0]
}

const TOTAL_LABELS: &[&str] =
    &["total", "totals", "subtotal", "grand total", "sum", "count", "summe", "gesamt", "合计", "总计", "小计"];

/// Whether the text is the sum at the foot of a report, or labels it: `Total`, `Total:40` or `共40条`.
pub fn is_total(text: &str) -> bool {
    let label = text.split([':', '：']).next().unwrap_or(text);
    TOTAL_LABELS.iter().any(|known| label.eq_ignore_ascii_case(known))
        || text.strip_prefix('共').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

/// As [`is_total`], for the cell beside the sum, which may also say what was added up: `Total customers`.
pub(crate) fn labels_a_total(text: &str) -> bool {
    is_total(text) || text.split_once(' ').is_some_and(|(first, _)| first.eq_ignore_ascii_case("total"))
}

/// Whether the text is far more like an id than like a title.
pub(crate) fn resembles_id(text: &str) -> bool {
    has_digit_or_at(text) && !has_space(text)
}

fn has_digit_or_at(text: &str) -> bool {
    text.contains(|c: char| c.is_numeric() || c == '@')
}

fn has_space(text: &str) -> bool {
    text.contains(char::is_whitespace)
}

const LABEL_NOUNS: &[&str] = &[
    "",
    "account",
    "buyer",
    "client",
    "contact",
    "customer",
    "email",
    "household",
    "login",
    "mail",
    "member",
    "mobile",
    "phone",
    "recipient",
    "shopper",
    "subscriber",
    "user",
    "客户",
    "用户",
    "会员",
    "手机",
    "账号",
    "邮箱",
];
const LABEL_ENDINGS: &[&str] = &[
    "",
    "address",
    "code",
    "email",
    "guid",
    "id",
    "identifier",
    "key",
    "list",
    "name",
    "no",
    "number",
    "ref",
    "uid",
    "uuid",
    "号",
    "编号",
    "名",
];

/// `email`, `Members`, `Account No.`, `shopify_id`, or the `Column1` of an unnamed column.
pub(crate) fn is_label(text: &str) -> bool {
    let word: String = normalized(text).collect();
    let is_usual_name = LABEL_NOUNS
        .iter()
        .filter_map(|noun| word.strip_prefix(noun))
        .any(|rest| LABEL_ENDINGS.iter().any(|ending| matches!(rest.strip_prefix(ending), Some("" | "s"))));
    let ends_in_id = ["_id", " id", "-id", "Id", "ID"].iter().any(|ending| text.ends_with(ending));
    (is_usual_name && word.len() > 1)
        || (ends_in_id && !has_digit_or_at(text))
        || matches!(word.as_str(), "column1" | "field1")
}
