//! Tags as they are typed: on one line, with commas between them.

use domain::input::{ExternalId, List};
use domain::offers::tags::{MAX_TAGS, TagMatch, Tags};

use super::form::{Form, text};

pub fn read(value: &str) -> Result<Tags, String> {
    let typed = value.split(',').map(str::trim).filter(|tag| !tag.is_empty()).take(MAX_TAGS + 1);
    let tags: Vec<ExternalId> =
        typed.map(|tag| text(tag).map_err(|reason| format!("A tag {reason}."))).collect::<Result<_, _>>()?;
    if tags.len() > MAX_TAGS { Err(format!("Give {MAX_TAGS} tags at most.")) } else { Ok(List(tags)) }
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
