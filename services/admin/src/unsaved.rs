//! A template that is not saved, as trials, forecasts and creating take it.

use auth::ShopAccess;
use chrono::{DateTime, Utc};
use domain::Invalid;
use domain::id::TemplateId;
use domain::offers::draft::TemplateDraft;
use domain::offers::template::Template;
use service_kit::http::body::MIB;
use uuid::Uuid;

/// Room for 50,000 SKUs of 128 characters.
pub const MAX_DRAFT_BYTES: usize = 8 * MIB;
pub const DRAFT_ID: TemplateId = TemplateId(Uuid::max());

/// The template that a draft would be. `field` is where the request has the draft.
pub fn unsaved_template(
    caller: &ShopAccess,
    draft: &TemplateDraft,
    field: &str,
    replaced: Option<&Template>,
    now: DateTime<Utc>,
) -> store::Result<Template> {
    let shop_id = draft.shop_id.clone().map(String::from).or_else(|| caller.shop_id.clone());
    caller.check_owner("shop", shop_id.as_deref())?;
    let built = draft.build(DRAFT_ID, shop_id, replaced, now);
    Ok(built.map_err(|invalid| Invalid::new(format!("{field}.{}", invalid.field), invalid.reason))?)
}
