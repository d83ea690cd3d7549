//! Templates that 0.2.0 replaced, which left no link but a line in the audit trail.

use sea_orm::{ConnectionTrait, Statement};
use serde_json::json;
use testkit::app::{App, Tier};
use testkit::on_both_tiers;
use uuid::Uuid;

use super::Fixture;
use crate::campaigns::replace;

on_both_tiers!(a_replaced_template_joins_its_successor_and_its_codes_stay_dead);

async fn a_replaced_template_joins_its_successor_and_its_codes_stay_dead(tier: Tier) {
    let backing = Fixture::named("0.2.0", tier).load().await;
    let sql = backing.sql().await;
    let owner_of = |code: &str| format!("(SELECT template_id FROM codes WHERE code = '{code}')");
    let both = Statement::from_string(
        sql.get_database_backend(),
        format!("SELECT {}, {}", owner_of("WELCOME"), owner_of("HERS")),
    );
    let (old, new): (Uuid, Uuid) = sql.query_one_raw(both).await.unwrap().unwrap().try_get_many_by_index().unwrap();
    let replacing = format!(
        "UPDATE templates SET ended_at = created_at WHERE id = {0}; \
         UPDATE audit_records SET action = 'template.ended', details = '{{\"replaced_by\":\"{new}\"}}' \
         WHERE action = 'template.created' AND template_id = {0}",
        owner_of("WELCOME")
    );
    sql.execute_unprepared(&replacing).await.unwrap();

    let (app, new) = (App::start_on(backing).await, new.to_string());

    assert_eq!(app.admin.read_template(&new).await["campaign_id"], old.to_string());
    app.engine.claim(&new, "Zoë 山田").await.is_problem(409, "customer_limit_reached");
    app.engine.claim_code("WELCOME", "newcomer").await.is_problem(409, "template_ended");
    app.verify().await;
    let newest = replace(&app.admin, &new, json!({})).await.is(201);
    app.engine.claim_code("WELCOME", "newcomer").await.is_problem(409, "template_ended");
    assert_eq!(app.engine.claim_code("ÇOK10", "newcomer").await.is(201)["template_id"], newest["id"]);
    app.verify().await;
}
