//! `contracts/` holds what programs are written against, so that no change to it can pass unseen.

use std::error::Error;
use std::path::{Path, PathBuf};

use jsonschema::{Retrieve, Uri, Validator};
use serde_json::Value;
use testkit::app::{App, Tier, WITH_DISCOVERY};

use crate::routes::all_pages;

fn path_of(contract: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../contracts").join(contract)
}

pub fn read_contract(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(path_of(name)).unwrap()).unwrap()
}

/// The schemas refer to each other by their files' names.
struct Siblings;

impl Retrieve for Siblings {
    fn retrieve(&self, uri: &Uri<String>) -> Result<Value, Box<dyn Error + Send + Sync>> {
        Ok(read_contract(uri.path().as_str().trim_start_matches('/')))
    }
}

pub fn validator(schema: &str) -> Validator {
    let options = jsonschema::options().with_base_uri(format!("file:///{schema}")).with_retriever(Siblings);
    options.should_validate_formats(true).build(&read_contract(schema)).unwrap()
}

/// Compares with a file of the repository, or rewrites that if `COUPONRY_TEST_UPDATE` is set.
fn assert_matches_record(name: &str, current: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name);
    if std::env::var_os("COUPONRY_TEST_UPDATE").is_some() {
        std::fs::write(&path, format!("{}\n", current.trim_end())).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap().trim_end() == current.trim_end(),
        "{name} is out of date: run this with COUPONRY_TEST_UPDATE=1, and check that the diff only adds"
    );
}

#[test]
fn the_consoles_pages_and_who_may_open_them_are_the_recorded_ones() {
    let heading =
        "# Each page, and the access type of its handler. Tests record this when COUPONRY_TEST_UPDATE is set.\n";
    let lines =
        all_pages().into_iter().map(|page| format!("{:<4} {:<40} {}\n", page.method, page.pattern, page.access));

    assert_matches_record("services/admin/src/pages.txt", &(heading.to_owned() + &String::from_iter(lines)));
}

#[tokio::test]
async fn the_openapi_documents_are_the_recorded_ones_and_the_reference_shows_all_of_them() {
    let app = App::start_with(Tier::Embedded, &[WITH_DISCOVERY]).await;
    for (name, service) in [("admin", &app.admin), ("engine", &app.engine), ("discovery", &app.discovery())] {
        assert_matches_record(&format!("contracts/{name}.openapi.json"), &service.get("/openapi.json").await.text);
    }
    // The reference is built from the recorded documents, so after an update it needs another build.
    for (name, service) in [("admin", &app.admin), ("engine", &app.engine), ("discovery", &app.discovery())] {
        let reply = service.get("/openapi.json").await;
        let page = app.admin.anonymous().get(&format!("/admin/reference/{name}")).await.text;
        for path in reply.json()["paths"].as_object().unwrap().keys() {
            assert!(page.contains(&format!("<code>{path}</code>")), "{path}");
        }
        for target in page.split("href=\"#").skip(1).filter_map(|rest| rest.split('"').next()) {
            assert!(page.contains(&format!("id=\"{target}\"")), "{target}");
        }
    }
}

#[tokio::test]
async fn every_reference_in_the_openapi_documents_resolves() {
    let app = App::start_with(Tier::Embedded, &[WITH_DISCOVERY]).await;
    for service in [&app.admin, &app.engine, &app.discovery()] {
        let reply = service.get("/openapi.json").await;
        let document = reply.is(200);
        let references: Vec<_> =
            reply.text.split("\"$ref\": \"#").skip(1).filter_map(|rest| rest.split('"').next()).collect();
        let dangling: Vec<_> = references.iter().filter(|pointer| document.pointer(pointer).is_none()).collect();
        assert!(references.len() > 10 && dangling.is_empty(), "{dangling:?}");
    }
}
