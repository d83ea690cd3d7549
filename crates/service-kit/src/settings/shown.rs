//! The settings in force, written so that they can be pasted into a bug report.

use secrecy::{ExposeSecret, SecretString};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Settings;

const HIDDEN: &str = "(hidden)";

impl Settings {
    /// One line of TOML for each setting.
    pub fn shown(&self) -> serde_json::Result<String> {
        Ok(lines("", &serde_json::to_value(self)?))
    }
}

fn lines(name: &str, value: &Value) -> String {
    match value {
        Value::Object(section) => {
            section.iter().map(|(key, value)| lines(format!("{name}.{key}").trim_start_matches('.'), value)).collect()
        }
        Value::Null => format!("# {name} is not set\n"),
        _ => format!("{name} = {value}\n"),
    }
}

pub(super) fn secret<S: Serializer>(secret: &Option<SecretString>, to: S) -> Result<S::Ok, S::Error> {
    secret.as_ref().map(|_| HIDDEN).serialize(to)
}

pub(super) fn secrets<S: Serializer>(secrets: &super::Properties, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(secrets.keys().map(|name| (name, HIDDEN)))
}

pub(super) fn url<S: Serializer>(url: &Option<SecretString>, to: S) -> Result<S::Ok, S::Error> {
    url.as_ref().map(|url| without_credentials(url.expose_secret())).serialize(to)
}

/// Not by parsing: a password with an unescaped `/` or `#` parses as the host or the path, and would be shown.
fn without_credentials(url: &str) -> String {
    let (address, query) = url.split_once('?').map_or((url, None), |(address, query)| (address, Some(query)));
    let Some((scheme, rest)) = address.split_once("://").filter(|_| !query.is_some_and(|query| query.contains('@')))
    else {
        return HIDDEN.to_owned();
    };
    let place = rest.rsplit_once('@').map_or(rest.to_owned(), |(_, place)| format!("{HIDDEN}@{place}"));
    format!("{scheme}://{place}{}", query.map(|_| format!("?{HIDDEN}")).unwrap_or_default())
}
