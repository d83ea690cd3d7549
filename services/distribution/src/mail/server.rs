//! The operator's SMTP server.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use email_encoding::headers::rfc2047;
use email_encoding::headers::writer::EmailWriter;
use lettre::message::Mailbox;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use secrecy::ExposeSecret;
use service_kit::settings::MailSettings;
use store::identity::people::Account;
use url::Url;

use super::wording::Words;

const TIMEOUT: Duration = Duration::from_secs(30);

pub struct Server {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
}

pub enum Delivery {
    Taken,
    /// Another try would not help.
    Refused(String),
}

impl Server {
    pub fn of(MailSettings { url, from }: &MailSettings) -> anyhow::Result<Option<Self>> {
        let Some((url, from)) = url.as_ref().zip(from.as_ref()) else { return Ok(None) };
        let url = with_tls_by_default(url.expose_secret()).context("mail.url")?;
        // The library's error may quote the URL, with its password.
        let builder = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str());
        let transport = builder.map_err(|_| anyhow!("mail.url must be like smtp://user:password@host:587"))?.build();
        let from = from.parse().context("mail.from must be like Offers <offers@example.com>")?;
        Ok(Some(Self { transport, from }))
    }

    pub async fn send(&self, to: &Account, Words { subject, text }: Words) -> anyhow::Result<Delivery> {
        let Ok(address) = to.email.parse() else { return Ok(Delivery::Refused("the address is not valid".into())) };
        let envelope = Message::builder().from(self.from.clone()).to(Mailbox::new(None, address)).message_id(None);
        let message = envelope.raw_header(subject_header(subject)?).header(ContentType::TEXT_PLAIN).body(text)?;
        let sent = tokio::time::timeout(TIMEOUT, self.transport.send(message)).await;
        match sent.map_err(|_| anyhow!("mail.url gave no answer in {} seconds", TIMEOUT.as_secs()))? {
            Ok(_) => Ok(Delivery::Taken),
            Err(error) if error.is_permanent() && blames_the_mailbox(&error.to_string()) => {
                Ok(Delivery::Refused(error.to_string()))
            }
            Err(error) => Err(error).context("mail.url"),
        }
    }
}

/// By the codes of RFC 3463. Any other refusal may be the operator's to mend, and so is tried again.
fn blames_the_mailbox(reply: &str) -> bool {
    const OF_THE_MAILBOX: [&str; 8] = ["5.1.0", "5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10", "5.2.1", "5.2.2"];
    // Postfix gives the first of those for an unknown sender too.
    reply.split_whitespace().any(|word| OF_THE_MAILBOX.contains(&word)) && !reply.contains("Sender address")
}

/// The library leaves ASCII as it is, so a name that only looks encoded, as `=?utf-8?q?=0A?=` does, would be decoded by its reader.
fn subject_header(text: String) -> anyhow::Result<HeaderValue> {
    let (name, mut encoded) = (HeaderName::new_from_ascii_str("Subject"), String::new());
    if !text.contains("=?") {
        return Ok(HeaderValue::new(name, text));
    }
    rfc2047::encode(&text, &mut EmailWriter::new(&mut encoded, "Subject: ".len(), 0, false))?;
    Ok(HeaderValue::dangerous_new_pre_encoded(name, text, encoded))
}

/// Links are secrets, and the library would send them, and the password, in the clear unless it was told not to.
fn with_tls_by_default(url: &str) -> anyhow::Result<Url> {
    let mut url = Url::parse(url)?;
    ensure!(matches!(url.scheme(), "smtp" | "smtps"), "must begin smtp:// or smtps://");
    match (url.scheme(), url.query()) {
        ("smtps", None) => {}
        ("smtp", None | Some("tls=required")) => url.set_query(Some("tls=required")),
        ("smtp", Some("tls=none")) => url.set_query(None),
        _ => anyhow::bail!("takes no parameter but tls=none, after smtp://"),
    }
    Ok(url)
}

#[test]
fn only_a_refusal_of_the_mailbox_is_final() {
    assert!(blames_the_mailbox("permanent error (550): 5.1.1 <pat@example.com>: Recipient address rejected"));
    for reply in [
        "permanent error (553): 5.7.1 <offers@example.com>: Sender address rejected: not owned by user",
        "permanent error (550): 5.1.0 <offers@example.com>: Sender address rejected: User unknown",
        "permanent error (553): 5.1.8 Domain of sender does not exist",
        "permanent error (550): relay not permitted",
    ] {
        assert!(!blames_the_mailbox(reply), "{reply}");
    }
}
