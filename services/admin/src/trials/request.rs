//! What is to be tried.

use domain::id::TemplateId;
use domain::input::{List, Time};
use domain::offers::code_text::TypedCode;
use domain::offers::draft::TemplateDraft;
use domain::orders::cart::Cart;
use serde::Deserialize;
use utoipa::ToSchema;

pub const MAX_CODES: usize = 20;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    pub cart: Cart,
    /// Now, when left out. Stocks and budgets are as they are now, whatever this is.
    pub at: Option<Time>,
    /// The codes that the customer types. A code that is for one customer is taken to be theirs.
    #[serde(default)]
    #[schema(value_type = Vec<String>, max_items = 20)]
    pub codes: List<TypedCode, MAX_CODES>,
    /// The templates of which the customer has a coupon, and drafts, which are tried as if they were published.
    #[serde(default)]
    #[schema(value_type = Vec<Uuid>, max_items = 200)]
    pub template_ids: List<TemplateId, 200>,
    /// A template that is not saved. In the reply, its id is all `f`s.
    pub draft: Option<TemplateDraft>,
    /// The template that `draft` would replace, which is then left out.
    #[schema(value_type = Option<Uuid>)]
    pub replaces: Option<TemplateId>,
}
