//! Backing up and restoring, with the commands that the docs give.

use std::cell::RefCell;

use futures_util::future::join_all;
use serde_json::json;
use testkit::app::{App, Backing, Tier, id_of};
use testkit::{eventually, on_both_tiers};

use crate::sample::Sample;
use crate::shell_block;

on_both_tiers!(a_restored_installation_is_whole_and_carries_on, a_backup_in_mid_sale_has_every_earlier_coupon);

const OPERATIONS: &str = include_str!("../../../../docs/operations.md");

async fn back_up(app: &App) {
    let words = if app.backing.tier == Tier::Cluster { "pg_dump" } else { "couponry backup" };
    app.backing.shell(shell_block(OPERATIONS, words)).await;
}

/// Starts a new installation from the backup of `old`.
async fn restore(old: &Backing) -> App {
    let new = Backing::new(old.tier).await;
    let commands = shell_block(OPERATIONS, if new.tier == Tier::Cluster { "pg_restore" } else { "/couponry.db" });
    new.shell(&format!("cd '{}'\n{commands}", old.dir.path().display())).await;
    App::start_on(new).await
}

async fn a_restored_installation_is_whole_and_carries_on(tier: Tier) {
    let mut app = App::start(tier).await;
    let sample = Sample::fill(&mut app).await;

    back_up(&app).await;

    drop(app.processes);
    sample.check(&restore(&app.backing).await).await;
}

async fn a_backup_in_mid_sale_has_every_earlier_coupon(tier: Tier) {
    let app = App::start(tier).await;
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
async fn a_backup_replaces_no_file_and_is_never_of_a_missing_database() {
    let backing = Backing::new(Tier::Embedded).await;
    let refusal = async |file: &str| String::from_utf8(backing.command(&["backup", file]).await.stderr).unwrap();

    assert!(refusal("new.db").await.contains("there is no database"));
    backing.output(&["migrate"]).await;
    assert!(refusal("data/couponry.db").await.contains("exists already"));
    assert!(refusal("missing/new.db").await.contains("cannot write in"));
    assert_eq!(backing.shell("couponry backup new.db >/dev/null; stat -c %a new.db").await, "600\n");
}
