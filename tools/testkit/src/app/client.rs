//! An HTTP client whose replies can check themselves.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use reqwest::header::HeaderMap;
use serde_json::Value;

/// A request that meets the server's closing of an idle connection is lost, so this side gives the connection up first.
const LONGEST_IDLE: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    pub base_url: String,
    key: Option<String>,
}

/// Awaiting it sends it.
pub struct Request(reqwest::RequestBuilder);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Client {
    pub fn new(base_url: &str) -> Self {
        #[allow(deprecated, reason = "ring is the provider that the workspace links")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // With no certificates to trust, building a client does not read the system's.
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(600));
        let http = http.redirect(reqwest::redirect::Policy::none()).pool_idle_timeout(LONGEST_IDLE);
        Self { http: http.build().expect("a client"), base_url: base_url.to_owned(), key: None }
    }

    pub fn with_key(&self, key: &str) -> Self {
        Self { key: Some(key.to_owned()), ..self.clone() }
    }

    pub fn anonymous(&self) -> Self {
        Self { key: None, ..self.clone() }
    }

    pub fn request(&self, method: &str, path: &str) -> Request {
        let request = self.http.request(method.parse().expect("a method"), format!("{}{path}", self.base_url));
        Request(self.key.iter().fold(request, |request, key| request.bearer_auth(key)))
    }

    pub fn get(&self, path: &str) -> Request {
        self.request("GET", path)
    }

    pub fn post(&self, path: &str, body: Value) -> Request {
        self.request("POST", path).json(&body)
    }

    /// A POST with no body.
    pub fn act(&self, path: &str) -> Request {
        self.request("POST", path)
    }

    /// Every item of a list, page after page.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let (mut items, mut cursor) = (Vec::new(), None::<String>);
        loop {
            let request = if path.contains("limit=") { self.get(path) } else { self.get(path).query("limit", "200") };
            let page = cursor.iter().fold(request, |request, cursor| request.query("cursor", cursor)).await.is(200);
            items.extend(page["data"].as_array().expect("a list").iter().cloned());
            cursor = page["next_cursor"].as_str().map(String::from);
            if cursor.is_none() {
                return items;
            }
        }
    }
}

impl Request {
    pub fn json(self, body: &Value) -> Self {
        Self(self.0.json(body))
    }

    pub fn body(self, body: impl Into<reqwest::Body>) -> Self {
        Self(self.0.body(body))
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self(self.0.header(name, value.as_bytes()))
    }

    pub fn query(self, name: &str, value: &str) -> Self {
        Self(self.0.query(&[(name, value)]))
    }

    pub fn idempotency_key(self, key: &str) -> Self {
        self.header("Idempotency-Key", key)
    }

    /// For a server that may be gone.
    pub async fn try_send(self) -> reqwest::Result<Reply> {
        let reply = self.0.send().await?;
        Ok(Reply { status: reply.status().as_u16(), headers: reply.headers().clone(), text: reply.text().await? })
    }
}

impl IntoFuture for Request {
    type Output = Reply;
    type IntoFuture = BoxFuture<'static, Reply>;

    fn into_future(self) -> Self::IntoFuture {
        self.try_send().map(|reply| reply.expect("the server answers")).boxed()
    }
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or(Value::Null)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// A problem's code, or nothing.
    pub fn code(&self) -> String {
        self.json()["code"].as_str().filter(|_| self.status >= 400).unwrap_or_default().to_owned()
    }

    /// Checks the status, and gives the body.
    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json()
    }

    /// Checks that this is a problem with the status and code, and gives it.
    #[track_caller]
    pub fn is_problem(&self, status: u16, code: &str) -> Value {
        assert_eq!((self.status, self.code().as_str()), (status, code), "{}", self.text);
        assert_eq!(self.header("content-type"), "application/problem+json");
        self.json()
    }

    /// Checks that this refuses the request for the field.
    #[track_caller]
    pub fn is_invalid(&self, field: &str) {
        assert_eq!(self.is_problem(422, "invalid_request")["field"], field, "{}", self.text);
    }
}
