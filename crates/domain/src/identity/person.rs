//! The people who sign in to the console as themselves, and their roles.

use chrono::{DateTime, Utc};
use email_address::{EmailAddress, Options};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Invalid;
use crate::id::PersonId;

/// What a person may do, for the platform or for their shop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PersonRole {
    /// Everything, including people and keys.
    Owner,
    /// Templates, codes, files and locations.
    Marketer,
    /// Finding customers, and granting and revoking one coupon at a time.
    Support,
    /// Reading and exporting.
    Viewer,
    /// The Counter page of one shop, and nothing else.
    Cashier,
}

impl PersonRole {
    pub fn check_shop(self, shop_id: Option<&str>) -> Result<(), Invalid> {
        match (self, shop_id) {
            (Self::Cashier, None) => Err(Invalid::new("shop_id", "must be given for a cashier")),
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PersonStatus {
    /// They have not chosen a password yet.
    Invited,
    Active,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Person {
    #[schema(value_type = Uuid)]
    pub id: PersonId,
    pub email: String,
    pub name: Option<String>,
    pub role: PersonRole,
    /// Null for the platform's own people.
    pub shop_id: Option<String>,
    pub status: PersonStatus,
    /// Whether signing in also takes a code from an authenticator app.
    pub has_totp: bool,
    /// Null unless they have a one-time link that still works.
    pub link_expires_at: Option<DateTime<Utc>>,
    pub last_signed_in_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
}

/// Who somebody is, or was before they were removed.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct NamedPerson {
    #[schema(value_type = Uuid)]
    pub id: PersonId,
    pub email: String,
    pub name: Option<String>,
}

/// An email address. It is kept in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, format = Email)]
pub struct Email(String);

impl Email {
    const MAX_BYTES: usize = 254;
    const EXAMPLE: &str = "must be an email address, such as name@example.com";

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// For a new person. Signing in does not ask this, since an earlier version stored addresses that fail it.
    pub fn check_well_formed(&self) -> Result<(), Invalid> {
        let parsed = EmailAddress::parse_with_options(&self.0, Options::default().without_display_text());
        parsed.map(drop).map_err(|_| Invalid::new("email", Self::EXAMPLE))
    }
}

impl TryFrom<String> for Email {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let text = text.to_lowercase();
        let is_part =
            |part: &str| !part.is_empty() && !part.contains(|c: char| c == '@' || c.is_whitespace() || c.is_control());
        if text.len() > Self::MAX_BYTES {
            Err(format!("must have at most {} bytes", Self::MAX_BYTES))
        } else if text.split_once('@').is_some_and(|(name, domain)| is_part(name) && is_part(domain)) {
            Ok(Self(text))
        } else {
            Err(Self::EXAMPLE.to_owned())
        }
    }
}

/// A password that somebody has chosen. It has no `Debug`, so that it cannot be logged.
pub struct NewPassword(String);

impl NewPassword {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for NewPassword {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if (12..=256).contains(&text.chars().count()) { Ok(Self(text)) } else { Err("must have 12 to 256 characters") }
    }
}
