//! The deployment files and the docs name only what exists, and the docs leave nothing out.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::json;
use testkit::app::{App, Backing, Tier, WITH_DISCOVERY};
use testkit::eventually;

const ALERTS: &str = include_str!("../../../../deploy/prometheus/alerts.yml");
const DASHBOARD: &str = include_str!("../../../../deploy/grafana/couponry.json");
const CONFIGURATION: &str = include_str!("../../../../docs/reference/configuration.md");
const RUNBOOK: &str = include_str!("../../../../docs/running/runbook.md");

/// The text of a file, or of all that a folder has.
fn text_of(path: &Path) -> String {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| text_of(&entry.unwrap().path()) + "\n").collect(),
        Err(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned(),
    }
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
}

#[tokio::test]
async fn every_variable_that_is_named_is_a_setting_and_every_setting_is_documented() {
    let settings = crate::settings::names(&Backing::new(Tier::Embedded).await).await;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let text =
        ["Dockerfile", "docker-compose.yml", "deploy", "README.md", "docs"].map(|name| text_of(&root.join(name)));

    let named = text.iter().flat_map(|text| words(text)).filter_map(|word| word.strip_prefix("COUPONRY_"));
    let mut named: BTreeSet<_> = named.map(|name| name.to_lowercase().replace("__", ".")).collect();
    // The others belong to the command line, to the tests and to librdkafka.
    named.retain(|name| !["config", "key", "url"].contains(&name.as_str()));
    named.retain(|name| !name.starts_with("test_") && !name.starts_with("kafka.properties."));

    assert!(named.contains("ops.listen") && named.contains("log.format"));
    for name in &named {
        assert!(settings.contains(name), "{name} is no setting");
    }
    for setting in settings {
        assert!(CONFIGURATION.contains(&format!("`{setting}`")), "{setting} is not documented");
    }
}

#[test]
fn the_runbook_has_an_entry_for_each_alert_and_no_other() {
    let alerts: Vec<_> = ALERTS.split("- alert: ").skip(1).map(|rule| (words(rule).next().unwrap(), rule)).collect();
    let entries: Vec<_> = RUNBOOK.lines().filter_map(|line| line.strip_prefix("## ")).collect();

    assert_eq!(alerts.iter().map(|(name, _)| *name).collect::<Vec<_>>(), entries);
    for (name, rule) in alerts {
        assert!(rule.contains(&format!("runbook: docs/running/runbook.md#{}\n", name.to_lowercase())), "{name}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn a_cluster_serves_every_metric_that_is_queried_and_documents_every_one_it_serves_with_kafka() {
    let app = App::start_with(Tier::Cluster, &[WITH_DISCOVERY]).await;
    app.engine.claim(&app.admin.template(json!({})).await, "ann").await.is(201);
    app.engine.request("INVENTED", "/v1/invented").await.is(404);
    let queries = [ALERTS, DASHBOARD].concat();
    let mut before_selectors: Vec<_> = queries.split("{job=").collect();
    before_selectors.pop();
    let queried: BTreeSet<_> = before_selectors.into_iter().filter_map(|text| words(text).next_back()).collect();

    let served = eventually(&format!("all of {queried:?}"), async || {
        let mut served = String::new();
        for process in &app.processes {
            served += &process.client("ops").get("/metrics").await.text;
        }
        let names: BTreeSet<_> = served.lines().filter_map(|line| words(line).next()).collect();
        names.is_superset(&queried).then_some(served)
    })
    .await;

    assert!(queried.len() > 15 && !served.to_lowercase().contains("invented") && !served.contains("/ann/"));
    for name in served.lines().filter_map(|line| words(line.strip_prefix("# TYPE ")?).next()) {
        assert!(CONFIGURATION.contains(&format!("`{name}`")), "{name} is not documented");
    }
}
