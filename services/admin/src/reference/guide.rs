//! What `service_kit::route` adds to an OpenAPI operation: who may call it, an example, and its refusals.

use std::collections::BTreeMap;

use domain::Refusal;
use serde::Deserialize;
use service_kit::Problem;

#[derive(Deserialize)]
pub struct RouteGuide {
    /// The method and the path's pattern.
    #[serde(skip)]
    pub route: String,
    /// Empty for a route that anyone may call.
    #[serde(default, rename = "x-callers")]
    callers: Vec<String>,
    #[serde(default, rename = "x-example")]
    example: Example,
    #[serde(default, rename = "x-refusals")]
    refusals: Vec<String>,
}

#[derive(Default, Deserialize)]
struct Example {
    id: Option<String>,
    query: Option<String>,
    body: Option<String>,
    /// The shell variable in which other examples expect the id that this one gets.
    gives: Option<String>,
}

pub fn read_all(documents: &[&str]) -> serde_json::Result<Vec<RouteGuide>> {
    #[derive(Deserialize)]
    struct Document {
        paths: BTreeMap<String, BTreeMap<String, RouteGuide>>,
    }
    let mut guides = Vec::new();
    for document in documents {
        for (path, methods) in serde_json::from_str::<Document>(document)?.paths {
            let named = |(method, guide): (String, _)| RouteGuide {
                route: format!("{} {path}", method.to_uppercase()),
                ..guide
            };
            guides.extend(methods.into_iter().map(named));
        }
    }
    Ok(guides)
}

impl RouteGuide {
    pub fn callers(&self) -> String {
        let describe = |caller: &String| match caller.as_str() {
            "token" => "the customer's own token".to_owned(),
            "session" => "the token that signing in gave".to_owned(),
            "operator" => "an `operator` key".to_owned(),
            role => format!("a `{role}` key"),
        };
        match self.callers.iter().map(describe).collect::<Vec<_>>() {
            callers if callers.is_empty() => "Anyone may call it, with no key.".to_owned(),
            callers => format!("Call it with {}.", callers.join(" or ")),
        }
    }

    /// `base_url` must hold nothing that a shell would act on.
    pub fn example(&self, base_url: &str) -> String {
        let (method, pattern) = self.route.split_once(' ').unwrap_or_default();
        let path = pattern.replace("{id}", self.example.id.as_deref().unwrap_or_default());
        let path =
            path.replace("{shop_id}", "$SHOP").replace("{template_id}", "$TEMPLATE").replace("{coupon_id}", "$COUPON");
        let query = self.example.query.as_ref().map(|query| format!("?{query}")).unwrap_or_default();
        let mut lines = vec![format!(r#"curl -X {method} "{base_url}{path}{query}""#)];
        let secret = self.callers.first().map(|caller| if caller == "session" { "TOKEN" } else { "KEY" });
        lines.extend(secret.map(|secret| format!(r#"-H "Authorization: Bearer ${secret}""#)));
        let outside_quotes =
            |body: String, name: &str| body.replace(&format!("\"${name}\""), &format!("\"'\"${name}\"'\""));
        let body = self.example.body.clone().map(|body| variables(&body.clone()).fold(body, outside_quotes));
        lines.extend(body.map(|body| format!("--data-binary '{body}'")));
        lines.join(" \\\n  ")
    }

    /// Each variable that the example reads, with the route that gives its value.
    pub fn needs<'g>(&self, all: &'g [Self]) -> Vec<(&'g str, &'g str)> {
        let Example { id, query, body, .. } = &self.example;
        let used: Vec<&str> = [id, query, body].into_iter().flatten().flat_map(|text| variables(text)).collect();
        let given = all.iter().filter_map(|guide| Some((guide.example.gives.as_deref()?, guide.route.as_str())));
        given.filter(|(name, _)| used.contains(name)).collect()
    }

    /// Each code, with its meaning.
    pub fn refusals(&self) -> Result<Vec<(&str, String)>, Problem> {
        let explained =
            |code| Ok((code, meaning(code).ok_or_else(|| Problem::internal(format!("no refusal is called {code}")))?));
        self.refusals.iter().map(String::as_str).map(explained).collect()
    }
}

fn variables(text: &str) -> impl Iterator<Item = &str> {
    text.split('$').skip(1).filter_map(|rest| rest.split(|c: char| !c.is_ascii_uppercase() && c != '_').next())
}

fn meaning(code: &str) -> Option<String> {
    match code {
        "invalid_file" => Some("The file cannot be read, and `detail` says why.".to_owned()),
        "cursor_expired" => Some("The events after this cursor are no longer kept.".to_owned()),
        "rate_limited" => Some("The caller is over a rate limit that the operator has set.".to_owned()),
        "wrong_code" => Some("The code is wrong, used, replaced or too old, or has had five wrong tries.".to_owned()),
        "too_many_guesses" => Some("Too many of this customer's codes were unknown.".to_owned()),
        _ => match serde_json::from_value::<Refusal>(code.into()) {
            Ok(refusal) if !code.ends_with("_not_found") => Some(refusal.to_string()),
            _ => Some(Problem::not_found(code.strip_suffix("_not_found")?).detail().to_owned()),
        },
    }
}
