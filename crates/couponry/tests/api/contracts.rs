//! `contracts/` holds what programs are written against, so that no change to it can pass unseen.

use std::path::Path;

use testkit::app::{App, Tier};

/// Compares with a file in `contracts/`, or rewrites that if `COUPONRY_TEST_UPDATE` is set.
pub fn assert_matches_contract(name: &str, current: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../contracts").join(name);
    if std::env::var_os("COUPONRY_TEST_UPDATE").is_some() {
        std::fs::write(&path, format!("{}\n", current.trim_end())).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap().trim_end() == current.trim_end(),
        "contracts/{name} is out of date: run this with COUPONRY_TEST_UPDATE=1, and check that the diff only adds"
    );
}

#[tokio::test]
async fn the_openapi_documents_are_the_recorded_ones_and_the_reference_shows_all_of_them() {
    let app = App::start(Tier::Embedded).await;
    for (name, service) in [("admin", &app.admin), ("engine", &app.engine)] {
        let reply = service.get("/openapi.json").await;
        assert_matches_contract(&format!("{name}.openapi.json"), &reply.text);

        let page = app.admin.anonymous().get(&format!("/admin/reference/{name}")).await.text;
        for path in reply.json()["paths"].as_object().unwrap().keys() {
            assert!(page.contains(&format!("<code>{path}</code>")), "{path}");
        }
        for target in page.split("href=\"#").skip(1).filter_map(|rest| rest.split('"').next()) {
            assert!(page.contains(&format!("id=\"{target}\"")), "{target}");
        }
    }
}
