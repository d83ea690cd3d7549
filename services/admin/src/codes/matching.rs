//! The codes of one template's campaign that match a query.

use auth::ShopAccess;
use domain::id::{CodeBatchId, CodeId, CodeImportId, TemplateId};
use domain::input::ExternalId;
use domain::offers::code_text::{CodePrefix, TypedCode};
use domain::offers::promo_code::PromoCode;
use domain::offers::template::Template;
use domain::page::{Limit, Page};
use serde::Deserialize;
use store::Database;
use store::offers::codes;
use store::offers::codes::search::Filter;
use utoipa::IntoParams;

use crate::template_lookup;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct CodeQuery {
    #[param(value_type = Option<String>)]
    pub code: Option<TypedCode>,
    /// Codes that start with this, in any case.
    #[param(value_type = Option<String>)]
    pub prefix: Option<CodePrefix>,
    /// False for shared codes alone, and true for single-use ones alone.
    pub single_use: Option<bool>,
    /// Codes that are bound to this customer.
    #[param(value_type = Option<String>)]
    pub customer_id: Option<ExternalId>,
    /// The id of a batch, or of an import.
    #[param(value_type = Option<Uuid>)]
    pub batch_id: Option<CodeBatchId>,
    #[serde(default)]
    pub limit: Limit,
    #[param(value_type = Option<Uuid>)]
    pub cursor: Option<CodeId>,
}

pub struct TemplateCodes {
    pub template: Template,
    /// How many are still to be generated.
    pub pending: i64,
    pub query: CodeQuery,
    filter: Filter,
    db: Database,
}

impl TemplateCodes {
    pub async fn find(db: &Database, caller: &ShopAccess, id: TemplateId, query: CodeQuery) -> store::Result<Self> {
        let template = template_lookup::find_own(db, caller, id).await?;
        let ids = match &query.code {
            Some(code) => Some(codes::search::ids_with_text(db, code).await?),
            None => None,
        };
        let (batch_id, single_use, prefix) = (query.batch_id, query.single_use, query.prefix.clone());
        let filter = Filter {
            owners: template.code_owners(),
            batch_id,
            import_id: None,
            ids,
            single_use,
            prefix,
            customer_id: query.customer_id.clone().map(String::from),
        };
        Ok(Self {
            template,
            pending: codes::manage::count_pending(db, &filter.owners).await?,
            query,
            filter,
            db: db.clone(),
        })
    }

    pub fn shared_of(mut self, import_id: CodeImportId) -> Self {
        self.filter.import_id = Some(import_id);
        self
    }

    pub async fn requested_page(&self) -> store::Result<Page<PromoCode>> {
        self.page(self.query.cursor, self.query.limit).await
    }

    pub async fn page(&self, cursor: Option<CodeId>, limit: Limit) -> store::Result<Page<PromoCode>> {
        let Page { data, next_cursor } = codes::search::list(&self.db, &self.filter, cursor, limit).await?;
        Ok(Page { data: codes::search::view(&self.db, data).await?, next_cursor })
    }
}
