//! The console over plain HTTP, as a browser with no script would use it.

use testkit::app::{App, Client, Reply, Request};

/// A signed-in browser.
pub struct Visitor {
    site: Client,
    pub cookie: String,
    pub form_token: String,
}

pub fn form(site: &Client, path: &str, fields: &[(&str, &str)]) -> Request {
    site.anonymous().act(path).body(form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish())
}

pub fn sign_in(site: &Client, key: &str) -> Request {
    form(site, "/admin/sign-in", &[("key", key), ("time_zone", "Asia/Tokyo")])
}

pub fn between<'t>(text: &'t str, start: &str, end: char) -> &'t str {
    text.split_once(start).unwrap_or_else(|| panic!("no {start} in {text}")).1.split(end).next().unwrap()
}

#[track_caller]
pub fn assert_shows(reply: &Reply, status: u16, words: &str) {
    assert!(reply.status == status && reply.text.contains(words), "{words}: {} {}", reply.status, reply.text);
}

impl Visitor {
    pub async fn new(app: &App, key: &str) -> Self {
        Self::admitted_by(app, &sign_in(&app.admin, key).await).await
    }

    /// `reply` has started a session.
    pub async fn admitted_by(app: &App, reply: &Reply) -> Self {
        assert_eq!(reply.status, 303, "{}", words_of(reply));
        let cookie = reply.header("set-cookie").split(';').next().unwrap().to_owned();
        let mut visitor =
            Self { site: app.admin.anonymous(), cookie: format!("other=é; {cookie}"), form_token: String::new() };
        visitor.form_token =
            between(&visitor.get("/admin/templates").await.text, r#"name="form_token" value=""#, '"').to_owned();
        visitor
    }

    /// The same browser, reaching another process.
    pub fn at(&self, site: &Client) -> Self {
        Self { site: site.anonymous(), cookie: self.cookie.clone(), form_token: self.form_token.clone() }
    }

    pub fn get(&self, path: &str) -> Request {
        self.site.get(path).header("Cookie", &self.cookie)
    }

    pub fn send(&self, path: &str, fields: &[(&str, &str)]) -> Request {
        let fields = [&[("form_token", self.form_token.as_str())], fields].concat();
        form(&self.site, path, &fields).header("Cookie", &self.cookie).header("Sec-Fetch-Site", "same-origin")
    }

    /// Sends a form again, as its dialog of warnings does.
    pub fn go_ahead(&self, path: &str, fields: &[(&str, &str)], warned: &Reply) -> Request {
        let seen = unescaped(between(&warned.text, r#"name="seen_warnings" value=""#, '"'));
        self.send(path, &[fields, &[("seen_warnings", &seen)]].concat())
    }

    /// As the script sends a file.
    pub fn upload(&self, path: &str, file: impl Into<Vec<u8>>) -> Request {
        self.site
            .act(path)
            .header("Cookie", &self.cookie)
            .header("Couponry-Form-Token", &self.form_token)
            .body(file.into())
    }

    pub async fn is_signed_in(&self) -> bool {
        self.get("/admin/templates").await.status == 200
    }
}

/// What a page says, without its markup and with single spaces.
pub fn words_of(reply: &Reply) -> String {
    let text: Vec<&str> = reply.text.split('<').filter_map(|part| Some(part.split_once('>')?.1)).collect();
    unescaped(&text.join(" ")).split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn unescaped(html: &str) -> String {
    let entities = [("&#34;", "\""), ("&#39;", "'"), ("&#60;", "<"), ("&#62;", ">"), ("&#38;", "&")];
    entities.iter().fold(html.to_owned(), |text, (entity, character)| text.replace(entity, character))
}

#[track_caller]
pub fn assert_says(reply: &Reply, all: &[&str]) {
    let said = words_of(reply);
    for words in all {
        assert!(said.contains(words), "“{words}” is not in: {said}");
    }
}
