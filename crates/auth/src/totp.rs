//! The six-digit codes of authenticator apps (RFC 6238).

use chrono::{DateTime, Utc};
use totp_rs::{Builder, Secret, Totp};

const SECRET_BYTES: usize = 20;

pub struct TotpSecret(Secret);

impl TotpSecret {
    pub fn random() -> Self {
        Self(rand::random::<[u8; SECRET_BYTES]>().into())
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }

    pub fn from_base32(text: &str) -> Option<Self> {
        Secret::try_from_base32(text).ok().filter(|secret| secret.as_bytes().len() == SECRET_BYTES).map(Self)
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// What somebody types into an app that cannot scan.
    pub fn to_base32(&self) -> String {
        self.0.to_base32()
    }

    /// What the QR code holds.
    pub fn url_for(&self, email: &str) -> Option<String> {
        // The URL has a colon between the issuer and the account.
        let builder = self.builder().with_issuer(Some("Couponry")).with_account_name(email.replace(':', "_"));
        builder.build().ok()?.to_url().ok()
    }

    /// The time step that the code belongs to, if that is the present one or next to it, and later than `last_step`.
    pub fn accepted_step(&self, code: &str, now: DateTime<Utc>, last_step: i64) -> Option<i64> {
        let totp: Totp = self.builder().build_noncompliant();
        // Apps show the digits in two groups.
        let step = totp.check(&code.replace(' ', ""), now.timestamp().try_into().ok()?)?;
        step.try_into().ok().filter(|step| *step > last_step)
    }

    fn builder(&self) -> Builder {
        Builder::new().with_secret(self.0.clone()).with_skew(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rfcs_code_works_once_and_only_near_its_time() {
        let secret = TotpSecret::from_bytes(b"12345678901234567890");
        let step =
            |seconds, last| secret.accepted_step("287 082", DateTime::from_timestamp_secs(seconds).unwrap(), last);
        assert_eq!([step(59, 0), step(89, 0), step(90, 0), step(59, 1)], [Some(1), Some(1), None, None]);
    }
}
