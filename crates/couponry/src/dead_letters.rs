//! `couponry dead-letters …`

use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::Subcommand;
use events::{DeadLetter, DeadLetters, Kafka};
use serde_json::json;
use service_kit::Settings;

#[derive(Subcommand)]
pub enum DeadLetterCommand {
    /// Print those that have not been replayed or discarded, as a line of JSON each
    List {
        /// Include the others, for as long as Kafka keeps them
        #[arg(long)]
        all: bool,
    },
    /// Send them to their topics again; one that still fails comes back as a new dead letter
    Replay {
        /// Only these, which then stay in the list
        #[arg(value_name = "PARTITION:OFFSET")]
        positions: Vec<String>,
    },
    /// Empty the list without replaying anything
    Discard,
}

impl DeadLetterCommand {
    pub async fn run(self, settings: &Settings) -> anyhow::Result<ExitCode> {
        let kafka = Kafka::open(&settings.kafka)?
            .context("kafka.brokers is not set; without Kafka there are no dead letters")?;
        match self {
            Self::List { all } => list(DeadLetters::open(kafka, all)?).await?,
            Self::Replay { positions } if positions.is_empty() => {
                handle_all(DeadLetters::open(kafka, false)?, true).await?
            }
            Self::Replay { positions } => replay_some(DeadLetters::open(kafka, true)?, positions).await?,
            Self::Discard => handle_all(DeadLetters::open(kafka, false)?, false).await?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn list(mut letters: DeadLetters) -> anyhow::Result<()> {
    while let Some(letter) = letters.next().await? {
        crate::print(&describe(&letter))?;
    }
    Ok(())
}

/// As JSON, so that nothing in a message can act on the terminal.
fn describe(letter: &DeadLetter) -> String {
    let line = json!({
        "position": letter.position(),
        "time": letter.time(),
        "topic": letter.topic(),
        "reason": letter.reason(),
        "payload": String::from_utf8_lossy(letter.payload()),
    });
    format!("{line}\n")
}

async fn handle_all(mut letters: DeadLetters, replay: bool) -> anyhow::Result<()> {
    let mut count = 0;
    while let Some(letter) = letters.next().await? {
        ensure!(
            !replay || letters.replay(&letter).await?,
            "{count} replayed, but the topic of {} will not take it",
            letter.position()
        );
        letters.mark_handled(&letter)?;
        count += 1;
    }
    Ok(crate::print(&format!("{count} {}\n", if replay { "replayed" } else { "discarded" }))?)
}

async fn replay_some(mut letters: DeadLetters, mut positions: Vec<String>) -> anyhow::Result<()> {
    let asked = positions.len();
    while let Some(letter) = letters.next().await? {
        if positions.contains(&letter.position()) && letters.replay(&letter).await? {
            positions.retain(|position| *position != letter.position());
        }
    }
    crate::print(&format!("{} replayed\n", asked - positions.len()))?;
    ensure!(positions.is_empty(), "there is nothing to replay at {}", positions.join(", "));
    Ok(())
}
