//! JSON schemas as rows of a table. Objects are linked by name, and everything else is described in full where it is used.

use serde_json::Value;

use super::json::{entries, items, text};

/// A document's named schemas.
#[derive(Clone, Copy)]
pub struct Schemas<'a>(pub &'a Value);

pub struct Field<'a> {
    pub name: &'a str,
    /// Where a parameter goes, or which of an object's forms has the field.
    pub badge: &'a str,
    pub is_required: bool,
    pub kind: Kind<'a>,
    pub description: &'a str,
}

/// Reads as `before`, a link to `object`, and `after`.
#[derive(Default)]
pub struct Kind<'a> {
    pub before: String,
    pub object: Option<&'a str>,
    pub after: String,
}

impl Kind<'_> {
    pub fn plain(words: impl Into<String>) -> Self {
        Self { before: words.into(), ..Self::default() }
    }
}

impl<'a> Schemas<'a> {
    pub fn fields(self, schema: &'a Value) -> Vec<Field<'a>> {
        let schema = self.resolve(schema).1;
        let field = |(name, property): (&'a str, &'a Value)| Field {
            name,
            badge: text(&schema["properties"]["type"]["const"]),
            is_required: items(&schema["required"]).any(|required| required == name),
            kind: self.kind(property),
            description: self.description(property),
        };
        let parts = items(&schema["allOf"]).chain(items(&schema["oneOf"])).flat_map(|part| self.fields(part));
        let mut own: Vec<_> = entries(&schema["properties"]).map(field).collect();
        own.sort_by_key(|field| !field.is_required);
        parts.chain(own).collect()
    }

    pub fn kind(self, schema: &'a Value) -> Kind<'a> {
        // An enum in a reply is described by the values that it has today.
        let (name, schema) = self.resolve(schema["anyOf"].get(0).unwrap_or(schema));
        let types: Vec<&str> = items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str).collect();
        let mut kind = if name.is_some() && !self.fields(schema).is_empty() {
            Kind { object: name, ..Kind::default() }
        } else if let Some(inner) = nullable(schema) {
            self.kind(inner)
        } else if types.contains(&"array") {
            let item = self.kind(&schema["items"]);
            Kind { before: format!("list of {}", item.before), ..item }
        } else if name == Some("ErrorCode") {
            Kind::plain("the code of a refusal")
        } else if let Some(only) = schema["const"].as_str() {
            Kind::plain(format!("`{only}`"))
        } else if schema["enum"].is_array() {
            Kind::plain(items(&schema["enum"]).map(|value| format!("`{}`", text(value))).collect::<Vec<_>>().join(", "))
        } else {
            let format = schema["format"].as_str().filter(|_| types.contains(&"string"));
            Kind::plain(format!("{}{}", format.or(types.first().copied()).unwrap_or("object"), bounds(schema)))
        };
        if types.contains(&"null") || nullable(schema).is_some() {
            kind.after += ", or null";
        }
        kind
    }

    fn description(self, schema: &'a Value) -> &'a str {
        let inner = nullable(schema).or(schema["anyOf"].get(0)).unwrap_or(schema);
        [schema, inner, self.resolve(inner).1]
            .iter()
            .find_map(|schema| schema["description"].as_str())
            .unwrap_or_default()
    }

    fn resolve(self, schema: &'a Value) -> (Option<&'a str>, &'a Value) {
        let name = schema["$ref"].as_str().and_then(|pointer| pointer.rsplit('/').next());
        (name, name.map_or(schema, |name| &self.0[name]))
    }
}

/// The other half of "this or null".
fn nullable(schema: &Value) -> Option<&Value> {
    let is_null = |choice: &&Value| choice["type"] == "null";
    items(&schema["oneOf"]).find(is_null).and(items(&schema["oneOf"]).find(|choice| !is_null(choice)))
}

fn bounds(schema: &Value) -> String {
    let pair = |low: &str, high: &str| schema[low].as_i64().zip(schema[high].as_i64());
    match (pair("minLength", "maxLength"), pair("minimum", "maximum")) {
        (Some((low, high)), _) => format!(", {low} to {high} characters"),
        (_, Some((low, domain::input::MAX_SAFE_INTEGER))) => format!(", {low} or more"),
        (_, Some((low, high))) => format!(", {low} to {high}"),
        _ => String::new(),
    }
}
