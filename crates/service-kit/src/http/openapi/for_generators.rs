//! Rewrites a derived document into one from which generators make good clients: every object has a name, none is built of
//! parts, and a reply's enums admit the values that a later release may add.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

const PREFIX: &str = "#/components/schemas/";

type Schemas = Map<String, Value>;

pub(super) fn rewrite(document: &mut Value) {
    let Value::Object(mut schemas) = document["components"]["schemas"].take() else { return };
    name_pages(&mut schemas);
    for name in Vec::from_iter(schemas.keys().cloned()) {
        schemas.insert(name.clone(), flattened(&schemas[&name], &schemas));
        name_variants(&name, &mut schemas);
    }
    let mut schemas = Value::Object(schemas);
    [&mut schemas, &mut document["paths"]].into_iter().for_each(|part| visit(part, &mut tidy));
    let Value::Object(mut schemas) = schemas else { return };

    let operations = document["paths"]
        .as_object()
        .into_iter()
        .flat_map(Map::values)
        .filter_map(Value::as_object)
        .flat_map(Map::values);
    let in_replies = reachable(operations.map(|operation| &operation["responses"]), &schemas);
    open_enums(&mut schemas, &in_replies);
    let used = reachable([&document["paths"]].into_iter(), &schemas);
    schemas.retain(|name, _| used.contains(name));
    document["components"]["schemas"] = schemas.into();
}

fn reference(name: &str) -> Value {
    json!({"$ref": format!("{PREFIX}{name}")})
}

fn target(schema: &Value) -> Option<&str> {
    schema.get("$ref")?.as_str()?.strip_prefix(PREFIX)
}

/// Inner values come first, so that what `act` adds is not visited.
fn visit(value: &mut Value, act: &mut impl FnMut(&mut Value)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| visit(item, act)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| visit(field, act));
            act(value);
        }
        _ => {}
    }
}

/// `Page_Shop`, with a copy of a shop inside, becomes `ShopPage`, which refers to `Shop`.
fn name_pages(schemas: &mut Schemas) {
    for item_name in Vec::from_iter(schemas.keys().filter_map(|name| name.strip_prefix("Page_").map(String::from))) {
        let mut page = schemas.remove(&format!("Page_{item_name}")).unwrap_or_default();
        let item = &mut page["properties"]["data"]["items"];
        if item["type"] != "string" {
            schemas.entry(&item_name).or_insert(std::mem::replace(item, reference(&item_name)));
        }
        schemas.insert(format!("{item_name}Page"), page);
    }
}

/// One object in place of `allOf`. The fields of a part that may be null are optional.
fn flattened(schema: &Value, schemas: &Schemas) -> Value {
    let Some(parts) = schema["allOf"].as_array() else { return schema.clone() };
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for part in parts {
        let optional =
            part["oneOf"].as_array().and_then(|choices| choices.iter().find(|choice| choice["type"] != "null"));
        let part = optional.unwrap_or(part);
        let part = flattened(target(part).and_then(|name| schemas.get(name)).unwrap_or(part), schemas);
        properties.extend(part["properties"].as_object().cloned().unwrap_or_default());
        required.extend(part["required"].as_array().filter(|_| optional.is_none()).cloned().unwrap_or_default());
    }
    let mut whole = json!({"type": "object", "properties": properties, "required": required});
    schema.get("description").into_iter().for_each(|text| whole["description"] = text.clone());
    whole
}

/// The `amount_off` of a discount becomes `AmountOff`. The last variant stands for those that a later release may add.
fn name_variants(name: &str, schemas: &mut Schemas) {
    let tag_of = |variant: &Value| variant["properties"]["type"]["enum"][0].as_str().map(String::from);
    let Some(variants) =
        schemas[name]["oneOf"].as_array().filter(|all| all.iter().all(|it| tag_of(it).is_some())).cloned()
    else {
        return;
    };
    let (mut references, mut tags) = (Vec::new(), Vec::new());
    for (mut variant, tag) in variants.into_iter().filter_map(|variant| tag_of(&variant).map(|tag| (variant, tag))) {
        let variant_name: String = tag.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        variant["properties"]["type"] = json!({"type": "string", "const": tag});
        references.push(reference(&variant_name));
        schemas.insert(variant_name, variant);
        tags.push(tag);
    }
    let later = json!({
        "type": "object", "description": "A kind that a later release has added. No request may have one.", "required": ["type"],
        "properties": {"type": {"type": "string", "not": {"enum": tags}}},
    });
    references.push(reference(&format!("Unknown{name}")));
    schemas.insert(format!("Unknown{name}"), later);
    schemas[name]["oneOf"] = references.into();
}

fn tidy(value: &mut Value) {
    if let Some(item_name) = target(value).and_then(|name| name.strip_prefix("Page_")) {
        *value = reference(&format!("{item_name}Page"));
    }
    // A generator takes an object that lists no field for one that may have none.
    if value["type"] == "object" && value.get("properties").is_none() {
        value["additionalProperties"] = true.into();
    }
    // A generated client would send each default, which changes a field that was meant to be left alone.
    if let Some(fields) = value
        .as_object_mut()
        .filter(|fields| fields.contains_key("type") || fields.contains_key("$ref") || fields.contains_key("oneOf"))
    {
        fields.remove("default");
    }
    if value["required"] == true && value["content"].get("text/csv").is_some() {
        value["content"] = json!({"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}});
    }
}

fn reachable<'v>(roots: impl Iterator<Item = &'v Value>, schemas: &'v Schemas) -> BTreeSet<String> {
    let (mut names, mut left) = (BTreeSet::new(), Vec::from_iter(roots));
    while let Some(value) = left.pop() {
        left.extend(target(value).filter(|name| names.insert((*name).to_owned())).and_then(|name| schemas.get(name)));
        left.extend(value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(Map::values)));
    }
    names
}

fn open_enums(schemas: &mut Schemas, in_replies: &BTreeSet<String>) {
    let enums: BTreeSet<String> =
        schemas.iter().filter(|(_, schema)| schema["enum"].is_array()).map(|(name, _)| name.clone()).collect();
    let mut open = |value: &mut Value| {
        if let Some(known) = target(value).filter(|name| enums.contains(*name)).map(reference) {
            value.as_object_mut().into_iter().for_each(|fields| drop(fields.remove("$ref")));
            value["anyOf"] = json!([known, {"type": "string"}]);
        }
    };
    schemas.iter_mut().filter(|(name, _)| in_replies.contains(*name)).for_each(|(_, schema)| visit(schema, &mut open));
}
