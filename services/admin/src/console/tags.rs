//! Tags as they are typed: on one line, with commas between them.

use domain::input::{ExternalId, List};
use domain::offers::tags::{TagMatch, Tags};

use super::form::{Form, text};

pub fn read(value: &str) -> Result<Tags, String> {
    read_list(value, "tag")
}

/// `noun` is what each is called.
pub fn read_list<const MAX: usize>(value: &str, noun: &str) -> Result<List<ExternalId, MAX>, String> {
    let typed = value.split(',').map(str::trim).filter(|item| !item.is_empty()).take(MAX + 1);
    let items: Vec<ExternalId> =
        typed.map(|item| text(item).map_err(|reason| format!("A {noun} {reason}."))).collect::<Result<_, _>>()?;
    if items.len() > MAX { Err(format!("Give {MAX} {noun}s at most.")) } else { Ok(List(items)) }
}

pub fn show(tags: &[ExternalId]) -> String {
    tags.iter().map(ExternalId::as_str).collect::<Vec<_>>().join(", ")
}

/// From the fields `{prefix}_any`, `{prefix}_all` and `{prefix}_none`.
pub fn read_match(form: &mut Form, prefix: &str) -> Option<TagMatch> {
    let [any, all, none] =
        ["any", "all", "none"].map(|list| form.optional(&format!("{prefix}_{list}"), read).unwrap_or_default());
    Some(TagMatch { any, all, none }).filter(|wanted| !wanted.asks_nothing())
}

pub fn show_match(form: &mut Form, prefix: &str, wanted: &TagMatch) {
    for (list, tags) in [("any", &wanted.any), ("all", &wanted.all), ("none", &wanted.none)] {
        form.set(&format!("{prefix}_{list}"), show(tags));
    }
}
