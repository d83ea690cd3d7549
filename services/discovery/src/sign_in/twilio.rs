//! Twilio's Messages API, of the version 2010-04-01.

use anyhow::{Context, anyhow, ensure};
use reqwest::{Client, RequestBuilder, Response, Url};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use service_kit::settings::DiscoverySettings;

use crate::engine_proxy::web_url;

const CODE: &str = "{code}";
/// As long as a code lasts. Twilio would otherwise keep a text in its queue for ten hours.
const VALIDITY_SECONDS: &str = "300";
/// The number is not valid, has opted out, or is no mobile's.
const ERRORS_OF_A_NUMBER: [u32; 3] = [21211, 21610, 21614];

pub struct Twilio {
    url: Url,
    user: String,
    secret: SecretString,
    /// The field that names the sender, and its value.
    sender: (&'static str, String),
    text: String,
}

pub enum Refusal {
    OfNumber,
    Other { cause: anyhow::Error, was_not_sent: bool },
}

impl Twilio {
    pub fn of(settings: &DiscoverySettings) -> anyhow::Result<Option<Self>> {
        let (account, secret, from) =
            match (&settings.twilio_account_sid, &settings.twilio_secret, &settings.twilio_from) {
                (None, None, None) => return Ok(None),
                (Some(account), Some(secret), Some(from)) => (account, secret, from),
                _ => anyhow::bail!("Twilio needs all of discovery.twilio_account_sid, twilio_secret and twilio_from"),
            };
        ensure!(is_sid("AC", account), "discovery.twilio_account_sid must be AC and then 32 hexadecimal digits");
        ensure!(settings.sign_in_text.contains(CODE), "discovery.sign_in_text must have {CODE} in it");
        let base = web_url(&settings.twilio_url).context("discovery.twilio_url")?;
        Ok(Some(Self {
            url: base.join(&format!("/2010-04-01/Accounts/{account}/Messages.json"))?,
            user: settings.twilio_key_sid.as_ref().unwrap_or(account).clone(),
            secret: secret.clone(),
            sender: (if is_sid("MG", from) { "MessagingServiceSid" } else { "From" }, from.clone()),
            text: settings.sign_in_text.replace("{name}", &settings.name),
        }))
    }

    pub fn request(&self, client: &Client, phone: &str, code: &str) -> RequestBuilder {
        let (text, (sender_field, sender)) = (self.text.replace(CODE, code), &self.sender);
        let fields = [("To", phone), (sender_field, sender), ("Body", &text), ("ValidityPeriod", VALIDITY_SECONDS)];
        client.post(self.url.clone()).basic_auth(&self.user, Some(self.secret.expose_secret())).form(&fields)
    }

    /// Only the error's number is read, since its message may quote the customer's.
    pub async fn read_refusal(reply: Response) -> Refusal {
        #[derive(Deserialize)]
        struct Body {
            code: u32,
        }
        let status = reply.status();
        let cause = match reply.json().await {
            Ok(Body { code }) if ERRORS_OF_A_NUMBER.contains(&code) => return Refusal::OfNumber,
            Ok(Body { code }) => anyhow!("it answered {status}, with its error {code}"),
            Err(_) => anyhow!("it answered {status}"),
        };
        Refusal::Other { cause, was_not_sent: status.is_client_error() }
    }
}

fn is_sid(kind: &str, text: &str) -> bool {
    text.strip_prefix(kind).is_some_and(|digits| digits.len() == 32 && digits.bytes().all(|it| it.is_ascii_hexdigit()))
}
