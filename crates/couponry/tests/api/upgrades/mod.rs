//! Migrations, and the databases that each version has written, which every later one must open whole.

mod background_work;
mod distribution_lists;
mod earlier_processes;
mod keyed_requests;
mod later_documents;
mod live_holds;
mod migrating_cluster;
mod replacements;
mod under_way_cluster;

use std::path::{Path, PathBuf};

use sea_orm::{ConnectionTrait, DatabaseConnection, Statement};
use testkit::app::{App, Backing, Tier};
use testkit::on_both_tiers;

use crate::sample::Sample;

on_both_tiers!(
    the_database_of_every_version_opens_whole,
    an_earlier_check_in_reward_is_among_its_customers_rewards,
    an_upgraded_schema_is_the_same_as_a_new_one,
    migrate_applies_what_is_missing_and_refuses_a_later_versions
);

/// It has a folder for each version. One whose name goes on after the version has that version's unfinished work.
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// Only recent versions of psql know `\restrict`.
const DUMP: &str = r#"pg_dump --no-owner --no-privileges "$COUPONRY_DATABASE__URL" | sed '/^\\\(un\)\?restrict/d'"#;

const UP_TO_DATE: &str = "The database is up to date.\n";

struct Fixture {
    tier: Tier,
    database: PathBuf,
    sample: PathBuf,
}

impl Fixture {
    fn new(folder: &Path, tier: Tier) -> Self {
        let database = folder.join(if tier == Tier::Cluster { "postgres.sql" } else { "sqlite.db" });
        Self { tier, sample: database.with_extension("json"), database }
    }

    fn named(name: &str, tier: Tier) -> Self {
        Self::new(&Path::new(FIXTURES).join(name), tier)
    }

    fn all(tier: Tier) -> impl Iterator<Item = Self> {
        let folders = std::fs::read_dir(FIXTURES).unwrap().map(|folder| folder.unwrap().path());
        folders.map(move |folder| Self::new(&folder, tier)).filter(|fixture| fixture.database.exists())
    }

    fn is_of_unfinished_work(&self) -> bool {
        self.database.parent().unwrap().file_name().unwrap().to_string_lossy().contains('-')
    }

    async fn record(&self) {
        let mut app = App::start(self.tier).await;
        let (sample, file) = (Sample::fill(&mut app).await, self.database.display());
        std::fs::create_dir_all(self.database.parent().unwrap()).unwrap();
        if self.tier == Tier::Cluster {
            app.backing.shell(&format!("{DUMP} >'{file}'")).await;
        } else {
            app.backing.output(&["backup", &file.to_string()]).await;
        }
        std::fs::write(&self.sample, serde_json::to_string_pretty(&sample).unwrap() + "\n").unwrap();
    }

    async fn load(&self) -> Backing {
        Backing::restored(self.tier, &self.database).await
    }
}

async fn the_database_of_every_version_opens_whole(tier: Tier) {
    let current = Fixture::named(env!("CARGO_PKG_VERSION"), tier);
    if !current.database.exists() {
        assert!(std::env::var_os("COUPONRY_TEST_UPDATE").is_some(), "record this version with COUPONRY_TEST_UPDATE=1");
        current.record().await;
    }

    for fixture in Fixture::all(tier).filter(|fixture| !fixture.is_of_unfinished_work()) {
        let sample: Sample = serde_json::from_slice(&std::fs::read(&fixture.sample).unwrap()).unwrap();
        sample.check(&App::start_on(fixture.load().await).await).await;
    }
}

async fn an_earlier_check_in_reward_is_among_its_customers_rewards(tier: Tier) {
    let app = App::start_on(Fixture::named("0.2.0", tier).load().await).await;
    let ivy = app.admin.get("/admin/v1/customers/ivy").await.is(200);
    assert!(
        ivy["rewards"][0]["status"] == "granted" && ivy["rewards"][0]["coupon_id"] == ivy["coupons"][0]["id"],
        "{ivy}"
    );
}

/// An edit of a migration would reach new installations and no old one.
async fn an_upgraded_schema_is_the_same_as_a_new_one(tier: Tier) {
    let schema = async |backing: Backing| -> Vec<String> {
        backing.output(&["migrate"]).await;
        if tier == Tier::Cluster {
            let dump = backing.shell(&DUMP.replace("pg_dump", "pg_dump --schema-only")).await;
            return dump.lines().map(String::from).collect();
        }
        let sql = backing.sql().await;
        let query = "SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite%' ORDER BY name";
        texts(&sql, query).await
    };
    let new = schema(Backing::without_tables(tier).await).await;
    assert!(new.iter().any(|text| text.contains("terms text NOT NULL")));

    for fixture in Fixture::all(tier) {
        assert_eq!(schema(fixture.load().await).await, new, "{}", fixture.database.display());
    }
}

async fn migrate_applies_what_is_missing_and_refuses_a_later_versions(tier: Tier) {
    let backing = Backing::without_tables(tier).await;

    let created = backing.output(&["migrate"]).await;
    assert!(created.starts_with("Applied 0001_templates_and_coupons.\n") && created.ends_with(UP_TO_DATE), "{created}");
    assert_eq!(backing.output(&["migrate"]).await, UP_TO_DATE);

    let earlier = database_of("0.2.0", tier).await;
    assert_refuses(&earlier, &["verify"], "run couponry migrate").await;
    assert!(earlier.output(&["migrate"]).await.starts_with("Applied 0033_current_orders.\n"));
    earlier.output(&["verify"]).await;

    let later = "INSERT INTO seaql_migrations (version, applied_at) VALUES ('9999_later', 0)";
    backing.sql().await.execute_unprepared(later).await.unwrap();
    for command in ["migrate", "serve", "verify"] {
        assert_refuses(&backing, &[command], "a later version has applied 9999_later").await;
    }
}

async fn database_of(version: &str, tier: Tier) -> Backing {
    Fixture::named(version, tier).load().await
}

/// The first column of each row that a query gives.
async fn texts(sql: &DatabaseConnection, query: &str) -> Vec<String> {
    let rows = sql.query_all_raw(Statement::from_string(sql.get_database_backend(), query)).await.unwrap();
    rows.iter().map(|row| row.try_get_by_index(0).unwrap()).collect()
}

/// Runs `couponry`, and checks that it fails with the words.
pub async fn assert_refuses(backing: &Backing, arguments: &[&str], words: &str) {
    let output = backing.command(arguments).await;
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && message.contains(words), "{arguments:?}: {message}");
}
