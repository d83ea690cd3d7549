//! Every kind of job, each in a file of its own.

mod add_up_experiments;
mod add_up_results;
mod advance_distributions;
mod announce_expiring_coupons;
mod announce_starts_and_ends;
mod clear_ended_holds;
mod clear_idempotency_records;
mod clear_old_events;
mod clear_old_forecasts;
mod deliver_webhooks;
mod erase_customers;
mod extend_coupons;
mod follow_orders;
mod generate_codes;
mod grant_rewards;
mod import_codes;
mod resume_waiting_grants;
mod revoke_coupons_of_codes;
mod run_forecasts;
mod send_events_to_kafka;
mod send_letters;
mod settle_merges;
mod tidy_sign_ins;
mod write_notices;

use std::num::NonZeroU16;
use std::sync::Arc;

use catalog::Catalog;
use chrono::TimeDelta;
use events::Kafka;
use jobs::Job;
use service_kit::Settings;

pub fn all(settings: &Settings, catalog: &Catalog, kafka: Option<&Kafka>) -> anyhow::Result<Vec<Arc<dyn Job>>> {
    let days = |days: NonZeroU16| TimeDelta::days(days.get().into());
    let mut all: Vec<Arc<dyn Job>> = vec![
        Arc::new(add_up_experiments::AddUpExperiments),
        Arc::new(add_up_results::AddUpResults),
        Arc::new(advance_distributions::AdvanceDistributions { catalog: catalog.clone(), kafka: kafka.cloned() }),
        Arc::new(announce_expiring_coupons::AnnounceExpiringCoupons),
        Arc::new(announce_starts_and_ends::AnnounceStartsAndEnds),
        Arc::new(clear_ended_holds::ClearEndedHolds { retention: days(settings.holds.retention_days) }),
        Arc::new(clear_idempotency_records::ClearIdempotencyRecords),
        Arc::new(clear_old_events::ClearOldEvents { retention: days(settings.events.retention_days) }),
        Arc::new(clear_old_forecasts::ClearOldForecasts),
        Arc::new(deliver_webhooks::DeliverWebhooks::new(settings)?),
        Arc::new(erase_customers::EraseCustomers),
        Arc::new(erase_customers::EraseOneCustomer),
        Arc::new(extend_coupons::ExtendCoupons),
        Arc::new(follow_orders::FollowOrders),
        Arc::new(generate_codes::GenerateCodes),
        Arc::new(grant_rewards::GrantRewards),
        Arc::new(import_codes::ImportCodes),
        Arc::new(resume_waiting_grants::ResumeWaitingGrants),
        Arc::new(revoke_coupons_of_codes::RevokeCouponsOfCodes),
        Arc::new(run_forecasts::RunForecasts),
        Arc::new(send_letters::SendLetters::new(settings)?),
        Arc::new(settle_merges::SettleMerges),
        Arc::new(tidy_sign_ins::TidySignIns),
        Arc::new(write_notices::WriteNotices { has_mail: settings.mail.url.is_some() }),
    ];
    if let Some(kafka) = kafka {
        all.push(Arc::new(send_events_to_kafka::SendEventsToKafka(kafka.clone())));
    }
    Ok(all)
}
