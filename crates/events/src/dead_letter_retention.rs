//! Keeps a dead letter until an operator has handled it, and not much longer.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use rdkafka::admin::{AlterConfig, ConfigEntry, ConfigSource, ResourceSpecifier};
use rdkafka::consumer::Consumer;
use rdkafka::{Offset, TopicPartitionList};
use service_kit::Host;
use service_kit::repeat::Backlog;

use crate::dead_letters::{ANSWER_TIMEOUT, operators_consumer, partitions_of};
use crate::kafka::{Kafka, Topic, admin_options};

const PAUSE: Duration = Duration::from_secs(3600);
const RETENTION: &str = "retention.ms";
const NOT_DESCRIBED: &str = "Kafka did not describe the topic of dead letters";

pub(crate) fn start(host: &mut Host, kafka: &Kafka) {
    host.repeat("keep_dead_letters", PAUSE, kafka.clone(), |kafka| async move {
        kafka.topics_exist().await;
        keep_for_ever(&kafka).await?;
        delete_handled(&kafka).await.map(|()| Backlog::Cleared)
    });
}

/// A retention that the operator has given the topic stays.
async fn keep_for_ever(kafka: &Kafka) -> anyhow::Result<()> {
    let name = kafka.topic_name(Topic::DeadLetters);
    let described = kafka.admin().describe_configs(&[ResourceSpecifier::Topic(&name)], &admin_options()).await?;
    let own = own_settings(described.into_iter().next().context(NOT_DESCRIBED)??.entries)?;
    if own.iter().any(|entry| entry.name == RETENTION) {
        return Ok(());
    }
    // This call resets every setting that it does not repeat.
    let kept = own.iter().filter_map(|entry| Some((entry.name.as_str(), entry.value.as_deref()?)));
    let change = AlterConfig::new(ResourceSpecifier::Topic(&name)).set(RETENTION, "-1");
    let change = kept.fold(change, |change, (name, value)| change.set(name, value));
    for outcome in kafka.admin().alter_configs([&change], &admin_options()).await? {
        outcome.map_err(|(_, error)| anyhow!("cannot set {RETENTION} of {name}: {error}"))?;
    }
    Ok(())
}

/// The client library drops the broker's error, such as that it has not yet heard of a new topic, and gives no settings.
fn own_settings(mut all: Vec<ConfigEntry>) -> anyhow::Result<Vec<ConfigEntry>> {
    ensure!(!all.is_empty(), NOT_DESCRIBED);
    all.retain(|entry| entry.source == ConfigSource::DynamicTopic);
    Ok(all)
}

/// Kafka forgets an idle group's offsets after a week, and the letters that they had passed would then come back.
async fn delete_handled(kafka: &Kafka) -> anyhow::Result<()> {
    let (name, for_thread) = (kafka.topic_name(Topic::DeadLetters), kafka.clone());
    let read_offsets = move || {
        let (consumer, mut partitions, mut handled) =
            (operators_consumer(&for_thread)?, TopicPartitionList::new(), TopicPartitionList::new());
        partitions_of(&consumer, &name)?.into_iter().for_each(|id| _ = partitions.add_partition(&name, id));
        for partition in consumer.committed_offsets(partitions, ANSWER_TIMEOUT)?.elements() {
            if let Offset::Offset(_) = partition.offset() {
                handled.add_partition_offset(&name, partition.partition(), partition.offset())?;
            }
        }
        anyhow::Ok(handled)
    };
    let handled = tokio::task::spawn_blocking(read_offsets).await??;
    if handled.count() > 0 {
        let deleted = kafka.admin().delete_records(&handled, &admin_options()).await?;
        deleted.elements().iter().try_for_each(|partition| partition.error())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_that_failed_is_not_taken_for_a_topic_without_settings() {
        let by_default = ConfigEntry {
            name: RETENTION.to_owned(),
            value: Some("604800000".to_owned()),
            source: ConfigSource::Default,
            is_read_only: false,
            is_default: true,
            is_sensitive: false,
        };

        assert_eq!(own_settings(vec![by_default]).unwrap(), []);
        assert_eq!(own_settings(Vec::new()).unwrap_err().to_string(), NOT_DESCRIBED);
    }
}
