//! The real binaries of version 0.1.0 beside this version's, on one PostgreSQL, one Redis and one Kafka.

use serde_json::{Value, json};
use testkit::app::{Backing, Reply, Tier, cart};
use testkit::eventually;

use super::assert_refuses;
use super::fleet::Fleet;
use super::fleet::Version::{Current, Released};
use super::keyed_requests::every_term;
use super::traffic::{finish_under_load, under_load};
use super::under_way::UnderWay;
use crate::{count, count_status, send_all};

/// The released version first, since it is the one that has made the database.
async fn start_both(backing: &Backing) -> (Fleet, Fleet) {
    (Fleet::start(backing, Released).await, Fleet::start(backing, Current).await)
}

#[tokio::test]
#[ignore = "needs the released binaries: run scripts/build-released, then scripts/test"]
async fn this_version_carries_on_what_the_released_one_began() {
    let backing = Backing::without_tables(Tier::Cluster).await;
    let mut old = Fleet::start(&backing, Released).await;
    let work = UnderWay::begin(&mut old, &backing).await;
    work.keyed.assert_cover(&old).await;

    work.carry_on(&Fleet::start(&backing, Current).await, &backing).await;
}

#[tokio::test]
#[ignore = "needs the released binaries: run scripts/build-released, then scripts/test"]
async fn the_released_version_restarts_and_carries_on_what_this_one_began() {
    let backing = Backing::without_tables(Tier::Cluster).await;
    drop(backing.spawn(&Released.program(&backing, "couponry-engine")).await);
    let mut new = Fleet::start(&backing, Current).await;
    let work = UnderWay::begin(&mut new, &backing).await;
    drop(new);

    work.carry_on(&Fleet::start(&backing, Released).await, &backing).await;

    backing.shell(&format!("'{}' verify", Released.program(&backing, "couponry"))).await;
}

#[tokio::test]
#[ignore = "needs the released binaries: run scripts/build-released, then scripts/test"]
async fn the_upgrade_runs_under_load_and_its_finish_shuts_the_released_version_out() {
    let backing = Backing::without_tables(Tier::Cluster).await;
    let old = Fleet::start(&backing, Released).await;

    let new = under_load(&old, Fleet::start(&backing, Current)).await;

    assert_refuses(&backing, &["migrate", "--finish"], "a version before 0.2.0 seems to be running").await;
    drop(old);
    finish_under_load(&new, &backing).await;
    let refusal = backing.try_spawn_with(&Released.program(&backing, "couponry-engine"), &[], &[]).await.err().unwrap();
    assert!(refusal.contains("a later version has applied upgrade_to_0.2.0"), "{refusal}");
}

#[tokio::test]
#[ignore = "needs the released binaries: run scripts/build-released, then scripts/test"]
async fn each_version_reads_the_templates_that_the_other_writes_and_caches() {
    let backing = Backing::without_tables(Tier::Cluster).await;
    let ((old, new), sql) = (start_both(&backing).await, backing.sql().await);
    let patch =
        json!({"name": "Nouvel été", "description": "", "claimable": true, "ends_at": "2999-12-31T23:59:59.999999Z"});

    for (writer, reader) in [(&old, &new), (&new, &old)] {
        for terms in [json!({}), every_term(json!({"pinned": false}))] {
            let id = writer.admin.template(terms).await;
            assert_shows_the_same(&reader.admin.read_template(&id).await, &writer.admin.read_template(&id).await);

            eventually("the sweep", async || count(&sql, "SELECT count(*) FROM cache_marks").await == 0).await;
            let (cached, loads) =
                (writer.engine.look_up(&id).await.is(200), reader.engine_process.template_loads().await);
            assert_shows_the_same(&reader.engine.look_up(&id).await.is(200), &cached);
            assert_eq!(reader.engine_process.template_loads().await, loads, "it did not read the copy in Redis");

            // Each changes a template that the other has made, and must reach the other's copy in memory.
            let patched =
                reader.admin.request("PATCH", &format!("/admin/v1/templates/{id}")).json(&patch).await.is(200);
            assert_shows_the_same(&writer.admin.read_template(&id).await, &patched);
            writer.engine.lookup_shows(&id, "name", patch["name"].clone()).await;
            assert_shows_the_same(
                &writer.admin.change_template(&id, "pause").await,
                &reader.admin.read_template(&id).await,
            );
            reader.engine.lookup_shows(&id, "status", json!("paused")).await;
        }
    }
}

/// This version's replies may have more fields.
#[track_caller]
fn assert_shows_the_same(one: &Value, other: &Value) {
    let (fewer, more) =
        if one.as_object().unwrap().len() <= other.as_object().unwrap().len() { (one, other) } else { (other, one) };
    crate::sample::assert_still_has(fewer, more, "the template");
}

#[tokio::test]
#[ignore = "needs the released binaries: run scripts/build-released, then scripts/test"]
async fn both_versions_race_for_one_code_and_take_no_more_than_there_is() {
    let backing = Backing::without_tables(Tier::Cluster).await;
    let (old, new) = start_both(&backing).await;
    let engines = [&old.engine, &new.engine];
    let limits =
        [("STOCK", json!({"stock": 15}), "sold_out"), ("BUDGET", json!({"budget": 15 * 500}), "budget_exhausted")];

    for (code, terms, refusal) in limits {
        let template = old.admin.template(terms).await;
        new.admin.create_code(&template, code).await.is(201);
        let hold = |n: usize| engines[n % 2].hold(&format!("{code}{n}"), &format!("c{n}"), json!({"codes": [code]}));

        let replies = send_all((0..40).map(hold), 8).await;

        assert_eq!(count_status(&replies, 201), 15);
        assert_eq!(replies.iter().filter(|reply| reply.code() == refusal).count(), 25);
        let held = replies.iter().enumerate().filter(|(_, reply)| reply.status == 201);
        let confirmations = send_all(held.map(|(n, reply)| engines[1 - n % 2].confirm(&reply.json())), 8).await;
        assert_eq!(count_status(&confirmations, 200), 15);
        assert_eq!(new.admin.read_template(&template).await["issued"], 15);
    }
    backing.output(&["verify"]).await;
}

#[tokio::test]
#[ignore = "needs the released binaries: run scripts/build-released, then scripts/test"]
async fn both_versions_race_for_one_order_and_it_has_one_outcome() {
    let backing = Backing::without_tables(Tier::Cluster).await;
    let (old, new) = start_both(&backing).await;
    let engines = [&old.engine, &new.engine];
    let template = old.admin.template(json!({"budget": 100_000})).await;
    new.admin.create_code(&template, "RACE").await.is(201);

    for round in 0..8 {
        let order = &format!("order{round}");
        let request = |n: usize| json!({"codes": ["RACE"], "cart": cart(json!([{"unit_price": 1000 + n}]))});
        let holds = send_all((0..6).map(|n| engines[n % 2].hold(order, order, request(n))), 6).await;
        holds.iter().for_each(|reply| drop(reply.is(201)));
        let mut live = new.engine.list(&format!("/v1/redemptions?order_id={order}")).await;
        live.retain(|redemption| redemption["status"] != "replaced");
        assert_eq!(live.len(), 1, "{live:?}");

        let (one, other) = (engines[round % 2], engines[1 - round % 2]);
        let ends = send_all([one.confirm(&live[0]), other.release(&live[0])], 2).await;
        let codes = ends.iter().map(Reply::code).collect::<Vec<_>>();
        assert!(codes == ["", "order_already_confirmed"] || codes == ["hold_released", ""], "{ends:?}");

        let paid = &format!("paid{round}");
        let twins = send_all(engines.map(|engine| engine.hold(paid, paid, request(0)).idempotency_key(paid)), 2).await;
        assert_eq!(twins[0].is(201), twins[1].is(201));
        let twins = send_all(engines.map(|engine| engine.confirm(&twins[0].json())), 2).await;
        assert_eq!(twins[0].is(200)["confirmed_at"], twins[1].is(200)["confirmed_at"]);
        let refund = |n: usize| engines[n].refund(&twins[0].json(), json!({"refund_id": n.to_string()}));
        let refunds = send_all([0, 1].map(refund), 2).await;
        assert_eq!((count_status(&refunds, 201), count_status(&refunds, 409)), (1, 1), "{refunds:?}");
    }
    backing.output(&["verify"]).await;
}
