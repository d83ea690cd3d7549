//! Backing up and restoring, with the commands that the docs give.

use std::cell::RefCell;

use futures_util::future::join_all;
use serde_json::json;
use testkit::app::{App, Backing, Tier, id_of};
use testkit::{eventually, on_both_tiers};

use crate::sample::Sample;
use crate::shell_block;

on_both_tiers!(
    a_restored_installation_is_whole_and_carries_on,
    a_failed_restore_is_not_verified_and_can_be_tried_again,
    a_backup_in_mid_sale_has_every_earlier_coupon
);

const OPERATIONS: &str = include_str!("../../../../docs/running/backups.md");

/// These backups are of one server. Citus has its own way.
async fn start(tier: Tier) -> App {
    App::start_on(Backing::without_tables(tier).await).await
}

async fn back_up(app: &App) {
    let words = if app.backing.tier == Tier::Cluster { "pg_dump" } else { "couponry backup" };
    app.backing.shell(shell_block(OPERATIONS, words)).await;
}

fn restoring(old: &Backing) -> String {
    let commands = shell_block(OPERATIONS, if old.tier == Tier::Cluster { "pg_restore" } else { "/couponry.db" });
    format!("cd '{}'\n{commands}", old.dir.path().display())
}

/// Starts a new installation from the backup of `old`.
async fn restore(old: &Backing) -> App {
    let new = Backing::without_tables(old.tier).await;
    new.shell(&restoring(old)).await;
    App::start_on(new).await
}

async fn a_restored_installation_is_whole_and_carries_on(tier: Tier) {
    let mut app = start(tier).await;
    let sample = Sample::fill(&mut app).await;

    back_up(&app).await;

    drop(app.processes);
    sample.check(&restore(&app.backing).await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn the_cache_forgets_what_a_restored_database_has() {
    let app = start(Tier::Cluster).await;
    let kept = app.admin.template(json!({"pinned": true})).await;
    back_up(&app).await;
    let forgotten = app.admin.template(json!({"pinned": true})).await;
    app.admin.change_template(&kept, "pause").await;
    app.engine.lookup_shows(&kept, "status", json!("paused")).await;
    app.engine.look_up(&forgotten).await.is(200);
    drop(app.processes);

    let mut new = Backing::without_tables(Tier::Cluster).await;
    ["REDIS__URL", "REDIS__PREFIX"].into_iter().for_each(|name| new.set(name, app.backing.get(name)));
    new.shell(&restoring(&app.backing)).await;
    let restored = App::start_on(new).await;

    assert_eq!(restored.engine.look_up(&kept).await.is(200)["status"], "active");
    restored.engine.look_up(&forgotten).await.is(404);
}

async fn a_failed_restore_is_not_verified_and_can_be_tried_again(tier: Tier) {
    let app = start(tier).await;
    app.admin.grant(&app.admin.template(json!({})).await, "ann").await.is(201);
    back_up(&app).await;
    let (new, commands) = (Backing::without_tables(tier).await, restoring(&app.backing));
    let status_of_restoring_to = async |place: &Backing| place.shell(&format!("set +e\n{commands}\necho $?")).await;
    assert!(!status_of_restoring_to(&app.backing).await.ends_with("\n0\n"), "it restored over a database");
    app.backing.shell("cp backup.* whole").await;

    for bytes in [0, 20_000] {
        app.backing.shell(&format!("head -c {bytes} whole >$(ls backup.*)")).await;
        assert_eq!(status_of_restoring_to(&new).await, "1\n");
        assert!(!new.command(&["verify"]).await.status.success());
        new.shell(r#"rm -rf "$COUPONRY_DATA_DIR""#).await;
    }

    app.backing.shell("cp whole backup.*").await;
    assert!(new.shell(&commands).await.starts_with("Templates: 1. Coupons: 1.\n"));
}

async fn a_backup_in_mid_sale_has_every_earlier_coupon(tier: Tier) {
    let app = start(tier).await;
    let id = app.admin.template(json!({"stock": null, "per_customer_limit": null})).await;
    let promised = RefCell::new(Vec::new());
    let sale = join_all((0..4).map(async |_| {
        loop {
            let coupon = app.engine.coupon(&id, "ann").await;
            promised.borrow_mut().push(coupon);
        }
    }));
    let backup = async {
        eventually("the sale", async || promised.borrow().len() > 50).await;
        let earlier = promised.take();
        back_up(&app).await;
        earlier
    };

    let earlier = tokio::select! { earlier = backup => earlier, _ = sale => unreachable!("the sale has no end") };

    drop(app.processes);
    let restored = restore(&app.backing).await;
    let kept: Vec<_> = restored.engine.wallet("ann").await.iter().map(id_of).collect();
    assert!(earlier.iter().all(|coupon| kept.contains(coupon)));
    assert_eq!(restored.admin.read_template(&id).await["issued"], kept.len());
}

#[tokio::test]
async fn a_backup_replaces_no_file_and_only_its_owner_can_read_it() {
    let backing = Backing::new(Tier::Embedded).await;
    let refusal = async |file: &str| String::from_utf8(backing.command(&["backup", file]).await.stderr).unwrap();

    backing.output(&["migrate"]).await;
    assert!(refusal("data/couponry.db").await.contains("exists already"));
    assert!(refusal("missing/new.db").await.contains("cannot write in"));
    assert_eq!(backing.shell("couponry backup new.db >/dev/null; stat -c %a new.db").await, "600\n");
}

#[tokio::test]
async fn no_command_but_migrate_makes_a_database() {
    let mut backing = Backing::new(Tier::Embedded).await;
    for url in ["", "sqlite:mistyped.db"] {
        backing.set("DATABASE__URL", url);
        for command in [&["backup", "new.db"][..], &["verify"], &["new-operator-key"], &["revoke-tokens"]] {
            let message = String::from_utf8(backing.command(command).await.stderr).unwrap();
            assert!(message.contains("there is no database at"), "{command:?}: {message}");
        }
    }
    assert_eq!(backing.shell("ls").await, "");
}

#[tokio::test]
async fn once_stopped_sqlite_is_all_in_one_file() {
    let mut app = App::start(Tier::Embedded).await;
    app.engine.claim(&app.admin.template(json!({})).await, "ann").await.is(201);

    assert!(app.processes[0].terminate().await.success());

    assert_eq!(app.backing.shell("ls data").await, "couponry.db\n");
    app.backing.output(&["new-operator-key"]).await;
    assert_eq!(app.backing.shell("ls data").await, "couponry.db\n");
    assert!(app.backing.output(&["verify"]).await.contains("Coupons: 1."));
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn an_installation_moves_from_sqlite_to_a_cluster_database_and_carries_on() {
    let mut app = App::start(Tier::Embedded).await;
    let sample = Sample::fill(&mut app).await;
    let target = Backing::without_tables(Tier::Cluster).await;
    let early = app.backing.command(&["move", "--to", target.get("DATABASE__URL")]).await;
    assert!(!early.status.success() && String::from_utf8_lossy(&early.stderr).contains("stop Couponry first"));
    assert!(app.processes[0].terminate().await.success());
    let mut old = app.backing;
    let (url, before) = (target.get("DATABASE__URL"), old.shell("sha256sum data/couponry.db").await);

    let printed = old.shell(&format!("NEW_URL='{url}'\n{}", shell_block(OPERATIONS, "couponry move"))).await;

    assert!(printed.contains("of the rows of coupons.") && printed.contains("ok       event log"), "{printed}");
    assert_eq!(old.shell("sha256sum data/couponry.db").await, before);
    let again = old.command(&["move", "--to", url]).await;
    assert!(!again.status.success() && String::from_utf8_lossy(&again.stderr).contains("the target is not empty"));
    old.set("DATABASE__URL", url);
    sample.check(&App::start_on(old).await).await;
}
