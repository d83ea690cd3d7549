//! The query that finds both coupons and redemptions.

use auth::ShopAccess;
use domain::id::{CodeId, TemplateId};
use domain::input::{ExternalId, Time};
use domain::offers::code::CodeRecord;
use domain::offers::code_text::TypedCode;
use domain::page::Limit;
use serde::Deserialize;
use store::Database;
use store::identity::former_ids;
use store::offers::codes;
use store::orders::coupon_search::Filter;
use utoipa::IntoParams;
use uuid::Uuid;

#[derive(Clone, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Search {
    #[param(value_type = Option<String>)]
    pub customer_id: Option<ExternalId>,
    #[param(value_type = Option<Uuid>)]
    pub template_id: Option<TemplateId>,
    /// Whether or not the code is disabled by now.
    #[param(value_type = Option<String>)]
    pub code: Option<TypedCode>,
    #[param(value_type = Option<Uuid>)]
    pub code_id: Option<CodeId>,
    #[param(value_type = Option<String>)]
    pub order_id: Option<ExternalId>,
    /// Those that were created at this time or later.
    #[param(value_type = Option<DateTime<Utc>>)]
    pub from: Option<Time>,
    /// Those that were created before this time.
    #[param(value_type = Option<DateTime<Utc>>)]
    pub to: Option<Time>,
    #[serde(default)]
    pub limit: Limit,
    pub cursor: Option<Uuid>,
}

impl Search {
    pub(super) async fn filter(&self, db: &Database, caller: &ShopAccess) -> store::Result<Filter<'_>> {
        Ok(Filter {
            customer_id: match &self.customer_id {
                Some(id) => Some(former_ids::account_of(db, id.as_str()).await?),
                None => None,
            },
            order_id: self.order_id.as_ref().map(ExternalId::as_str),
            template_id: self.template_id,
            codes: self.codes(db, caller).await?,
            from: self.from.map(Time::get),
            to: self.to.map(Time::get),
        })
    }

    /// The codes to search by, if any were asked for. A shop finds only its own, so that it cannot try others' here.
    pub async fn codes(&self, db: &Database, caller: &ShopAccess) -> store::Result<Option<Vec<CodeRecord>>> {
        let mut ids = match (&self.code, self.code_id) {
            (None, None) => return Ok(None),
            (None, Some(id)) => vec![id],
            (Some(code), _) => codes::search::ids_with_text(db, code).await?,
        };
        ids.retain(|id| self.code_id.is_none_or(|wanted| wanted == *id));
        Ok(Some(codes::search::in_scope(db, caller.scope(), &ids).await?))
    }
}
