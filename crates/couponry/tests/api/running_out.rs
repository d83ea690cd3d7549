//! A machine that runs out of disk, or of open files.

use serde_json::json;
use testkit::app::{App, Backing, Tier, template_body};
use testkit::eventually;

use crate::distributions::file_of;
use crate::failover_cluster::readiness_becomes;
use crate::send_all;

#[tokio::test]
#[ignore = "needs a mount namespace: run scripts/test"]
async fn a_full_disk_is_named_makes_the_process_unready_and_loses_nothing() {
    let mut backing = Backing::new(Tier::Embedded).await;
    backing.launch_through(
        r#"mkdir "$COUPONRY_DATA_DIR" && export TMPDIR="$COUPONRY_DATA_DIR"
           exec unshare --map-root-user --mount sh -ec 'mount -t tmpfs -o size=16m none "$TMPDIR"; exec "$@"' sh "$@""#,
    );
    let app = App::start_on(backing).await;
    let id = app.admin.template(json!({})).await;
    app.engine.claim(&id, "ann").await.is(201);
    let filler = format!("/proc/{}/root{}/filler", app.processes[0].pid(), app.backing.get("DATA_DIR"));

    assert_eq!(std::fs::write(&filler, vec![1; 16 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);

    let create = || app.admin.post("/admin/v1/templates", template_body(json!({})));
    let refused = eventually("a refusal", async || Some(create().await).filter(|reply| reply.status != 201)).await;
    for reply in [refused, app.admin.upload(&id, file_of(1000)).await] {
        assert!(reply.is_problem(503, "unavailable")["detail"].as_str().unwrap().contains("is full"), "{reply:?}");
    }
    readiness_becomes(&app, 503).await;
    std::fs::remove_file(filler).unwrap();
    app.engine.claim(&id, "bob").await.is(201);
    readiness_becomes(&app, 200).await;
    assert_eq!(app.admin.read_template(&id).await["issued"], 2);
}

#[tokio::test]
async fn more_connections_than_there_are_files_leave_the_database_its_own() {
    let mut backing = Backing::new(Tier::Embedded).await;
    backing.launch_through(r#"ulimit -n 256 && exec "$@""#);
    let app = App::start_on(backing).await;
    let id = app.admin.template(json!({"stock": null})).await;

    let claims = (0..400).map(|number| app.engine.claim(&id, &number.to_string()).header("Connection", "close"));
    let wallets = (0..400).map(|_| app.engine.get("/v1/customers/ann/coupons").header("Connection", "close"));
    let replies = send_all(claims.zip(wallets).flat_map(<[_; 2]>::from), 500).await;

    replies.iter().for_each(|reply| assert!(reply.status < 300, "{reply:?}"));
    let log = app.processes[0].log();
    assert!(log.contains("limit on open files is low") && !log.contains("Too many open files"), "{log}");
}
