//! A record of the audit trail: who changed what.

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::id::{AuditRecordId, KeyId, TemplateId};
use crate::identity::person::NamedPerson;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct AuditRecord {
    #[schema(value_type = Uuid)]
    pub id: AuditRecordId,
    /// `<resource>.<past tense>`, such as `template.paused`.
    pub action: String,
    pub resource_id: String,
    /// The template that the resource is, or belongs to.
    #[schema(value_type = Option<Uuid>)]
    pub template_id: Option<TemplateId>,
    /// The shop whose resource changed.
    pub shop_id: Option<String>,
    /// The key that made the change or, if `person` is set, that person. All zeros for the command line.
    #[schema(value_type = Uuid)]
    pub key_id: KeyId,
    /// That key's name, if it has one.
    pub key_name: Option<String>,
    /// The person who made the change, unless a key did.
    pub person: Option<NamedPerson>,
    /// The role that the key or the person had at the time.
    pub role: String,
    /// What was asked for.
    #[schema(value_type = Object)]
    pub details: Box<RawValue>,
    pub created_at: DateTime<Utc>,
}
