//! Sends one letter, and deletes it once it has ended.

use auth::keys::new_link;
use jobs::{Committed, Job, Next, Rules, Run};
use service_kit::Settings;
use store::Txn;
use store::identity::letters::{self, Letter, Topic};
use uuid::Uuid;

use crate::mail::server::{Delivery, Server};
use crate::mail::wording;

pub struct SendLetters {
    /// The server, and the console's address. With none, the letters that are left from when there was one are deleted.
    mail: Option<(Server, String)>,
}

#[async_trait::async_trait]
impl Job for SendLetters {
    fn rules(&self) -> Rules {
        Rules { at_once: 4, ..Rules::of(letters::JOB) }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let id: Uuid = run.subject();
        let kept_until = match letters::find(&run.db, id).await? {
            Some(letter) if letter.is_sent => return run.leave(Next::At(letter.ends_at)).await,
            Some(letter) => self.send(run, &letter).await?.then_some(letter.ends_at),
            None => None,
        };
        run.write(|txn: Txn| async move {
            match kept_until {
                Some(_) => letters::note_sent(&txn, id).await?,
                None => letters::delete(&txn, id).await?,
            }
            Ok(Next::at_or_done(kept_until))
        })
        .await
    }
}

impl SendLetters {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        Ok(Self { mail: Server::of(&settings.mail)?.zip(settings.admin.public_url().map(String::from)) })
    }

    /// False if there was nothing to send.
    async fn send(&self, run: &Run, letter: &Letter) -> anyhow::Result<bool> {
        let Some((server, console)) = &self.mail else { return Ok(false) };
        let link = if matches!(letter.topic, Topic::Invitation | Topic::ForgottenPassword) {
            let (link, token_hash) = new_link(console);
            run.db.write(|txn: Txn| async move { letters::set_link(&txn, run.subject(), token_hash).await }).await?;
            link
        } else {
            console.clone()
        };
        let Some(words) = wording::of(&run.db, letter, &link).await? else { return Ok(false) };
        let outcome = match server.send(&letter.to, words).await? {
            Delivery::Taken => "sent",
            Delivery::Refused(cause) => {
                tracing::warn!(person = %letter.to.id, cause, "a letter was refused, and is not tried again");
                "refused"
            }
        };
        metrics::counter!("letters_total", "outcome" => outcome).increment(1);
        Ok(true)
    }
}
