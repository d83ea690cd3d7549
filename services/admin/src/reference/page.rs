use std::collections::BTreeMap;

use actix_web::web::{Data, Path, ServiceConfig};
use actix_web::{HttpRequest, get};
use askama::Template;
use serde_json::Value;
use service_kit::Problem;

use super::guide::{self, RouteGuide};
use super::json::{entries, items, text};
use super::schema::{Field, Kind, Schemas};
use crate::addresses::Addresses;
use crate::console::frame::{Frame, Html};

static ADMIN: &str = include_str!("../../../../contracts/admin.openapi.json");
static ENGINE: &str = include_str!("../../../../contracts/engine.openapi.json");
static DISCOVERY: &str = include_str!("../../../../contracts/discovery.openapi.json");

pub fn routes(config: &mut ServiceConfig) {
    config.service(show);
}

#[derive(Template)]
#[template(path = "reference/page.html")]
struct ReferencePage<'a> {
    frame: &'a Frame,
    title: &'a str,
    description: &'a str,
    base_url: String,
    guides: &'a [RouteGuide],
    groups: BTreeMap<&'a str, Vec<(Operation<'a>, &'a RouteGuide)>>,
    objects: Vec<(&'a str, &'a str, Vec<Field<'a>>)>,
}

struct Operation<'a> {
    id: &'a str,
    method: String,
    path: &'a str,
    summary: &'a str,
    description: &'a str,
    parameters: Vec<Field<'a>>,
    body: Vec<Field<'a>>,
    /// Those of a body that is a file.
    media_types: Vec<&'a str>,
    replies: Vec<(&'a str, &'a str, Vec<Kind<'a>>)>,
}

/// Open to all, as the documents themselves are: those who integrate a checkout have no key that signs in.
#[get("/reference/{service}")]
async fn show(frame: Frame, service: Path<String>, addresses: Data<Addresses>, request: HttpRequest) -> Html {
    let (json, base_url) = match service.as_str() {
        "admin" => (ADMIN, addresses.admin(&request)),
        "engine" => (ENGINE, addresses.engine(&request)),
        "discovery" => (DISCOVERY, addresses.discovery(&request)),
        _ => return Err(Problem::not_found("API")),
    };
    let document: &Value = &serde_json::from_str(json).map_err(Problem::internal)?;
    let schemas = Schemas(&document["components"]["schemas"]);
    // An example may need an id that a route of another service gives.
    let guides = &guide::read_all(&[ADMIN, ENGINE, DISCOVERY]).map_err(Problem::internal)?;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (path, methods) in entries(&document["paths"]) {
        for (method, details) in entries(methods) {
            let operation = operation(schemas, method, path, details);
            let route = format!("{} {path}", operation.method);
            let guide = guides.iter().find(|guide| guide.route == route);
            let guide = guide.ok_or_else(|| Problem::internal(format!("no guide was read for {route}")))?;
            groups.entry(text(&details["tags"][0])).or_default().push((operation, guide));
        }
    }
    let objects = entries(schemas.0).map(|(name, schema)| (name, text(&schema["description"]), schemas.fields(schema)));
    frame.render(ReferencePage {
        frame: &frame,
        title: text(&document["info"]["title"]),
        description: text(&document["info"]["description"]),
        base_url,
        guides,
        groups,
        objects: objects.filter(|(_, _, fields)| !fields.is_empty()).collect(),
    })
}

fn operation<'a>(schemas: Schemas<'a>, method: &str, path: &'a str, details: &'a Value) -> Operation<'a> {
    let parameter = |parameter: &'a Value| Field {
        name: text(&parameter["name"]),
        badge: text(&parameter["in"]),
        is_required: parameter["required"] == true,
        kind: schemas.kind(&parameter["schema"]),
        description: text(&parameter["description"]),
    };
    let reply = |(status, reply): (&'a str, &'a Value)| {
        let kind = |(media_type, content): (&str, &'a Value)| {
            if media_type.ends_with("json") { schemas.kind(&content["schema"]) } else { Kind::plain(media_type) }
        };
        (status, text(&reply["description"]), entries(&reply["content"]).map(kind).collect())
    };
    let content = &details["requestBody"]["content"];
    Operation {
        id: text(&details["operationId"]),
        method: method.to_uppercase(),
        path,
        summary: text(&details["summary"]),
        description: text(&details["description"]),
        parameters: items(&details["parameters"]).map(parameter).collect(),
        body: schemas.fields(&content["application/json"]["schema"]),
        media_types: entries(content).map(|(name, _)| name).filter(|name| *name != "application/json").collect(),
        replies: entries(&details["responses"]).map(reply).collect(),
    }
}
