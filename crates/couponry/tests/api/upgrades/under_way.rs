//! The work that one version has under way when another takes over.

use sea_orm::{ConnectionTrait, TransactionTrait};
use serde::{Deserialize, Serialize};
use serde_json::json;
use testkit::app::{Backing, id_of};
use testkit::eventually;

use super::fleet::Fleet;
use super::keyed_requests::KeyedRequests;
use super::live_holds::{HeldWith, LiveHolds};
use crate::count;

const ROWS_PER_CHUNK: usize = 4000;

#[derive(Serialize, Deserialize)]
pub struct UnderWay {
    pub keyed: KeyedRequests,
    half_done_file: String,
    holds: [LiveHolds; 2],
}

impl UnderWay {
    /// It kills the fleet's distribution service, so the later events stay in the outbox.
    pub async fn begin(fleet: &mut Fleet, backing: &Backing) -> Self {
        let keyed = KeyedRequests::send(fleet).await;
        let half_done_file = serve_half_a_file(fleet, backing).await;
        let with_code = LiveHolds::place(fleet, HeldWith::SharedCode).await;
        let holds = [with_code, LiveHolds::place(fleet, HeldWith::CouponWithBudget).await];
        assert!(count(&backing.sql().await, "SELECT count(*) FROM outbox").await > 0);
        Self { keyed, half_done_file, holds }
    }

    pub async fn carry_on(&self, fleet: &Fleet, backing: &Backing) {
        self.keyed.retry(fleet, backing).await;
        for holds in &self.holds {
            holds.end(fleet, backing).await;
        }

        let file = fleet.admin.distribution_once(&self.half_done_file, "completed").await;
        assert_eq!(json!([file["granted"], file["skipped"], file["rejected"]]), json!([10, ROWS_PER_CHUNK - 4, 0]));
        let report = fleet.admin.get(&format!("/admin/v1/distributions/{}/report", self.half_done_file)).await.text;
        assert_eq!(report.lines().filter(|line| line.ends_with(",duplicate_row")).count(), ROWS_PER_CHUNK - 4);

        let (sql, events) = (backing.sql().await, backing.topic("events.v1").await);
        eventually("an empty outbox", async || count(&sql, "SELECT count(*) FROM outbox").await == 0).await;
        for id in self.holds.iter().map(LiveHolds::id_of_one) {
            events
                .await_records(1, |event| event.payload.contains("redemption.held") && event.json()["subject"] == id)
                .await;
        }
        assert!(backing.topic("dead-letters.v1").await.read().await.is_empty());
        backing.output(&["verify"]).await;
    }
}

/// The file has two chunks, each with five new customers. The rest are repeats, which keeps a dump of it small.
async fn serve_half_a_file(fleet: &mut Fleet, backing: &Backing) -> String {
    let (admin, sql) = (&fleet.admin, backing.sql().await);
    let template = admin.template(json!({})).await;
    let rows: String = (0..ROWS_PER_CHUNK).map(|row| format!("c{}\n", row % 5)).collect();
    admin.change_template(&template, "pause").await;
    let file = id_of(&admin.upload(&template, rows + "d0\nd1\nd2\nd3\nd4\nc0\n").await.is(202));

    let blocker = sql.begin().await.unwrap();
    let second_chunk =
        format!("SELECT FROM distribution_chunks WHERE distribution_id = '{file}' AND number = 1 FOR UPDATE");
    assert_eq!(blocker.execute_unprepared(&second_chunk).await.unwrap().rows_affected(), 1);
    admin.change_template(&template, "resume").await;
    eventually("the first chunk", async || admin.read_template(&template).await["issued"] == 5).await;
    fleet.distribution_process = None;
    blocker.rollback().await.unwrap();

    // As the sweeper would after a while, in case the message for the next step has died with the process.
    sql.execute_unprepared(&format!("UPDATE distributions SET due_at = created_at WHERE id = '{file}'")).await.unwrap();
    assert_eq!(admin.distribution_once(&file, "running").await["granted"], 5);
    file
}
